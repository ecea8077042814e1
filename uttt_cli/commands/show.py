"""`uttt show`."""

import io
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.common import Game, Rules


def command(
    position: Annotated[str, typer.Argument(help="In quotes, since it holds semicolons.")],
    png: Annotated[
        Path | None,
        typer.Option("--png", "--out", help="Write a picture to this new file instead."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the picture if it exists.")
    ] = False,
    rules: Rules = "standard",
    game: Game = "uttt",
) -> None:
    """Draw a position, as text or as a PNG."""
    from PIL import Image

    from uttt_cli.terminal import draw
    from uttt_env.errors import InputError
    from uttt_env.files import check_new_file, write_atomically
    from uttt_env.games import board_class, state_class

    if png is None:
        draw(state_class(game).from_notation(position, rules))
        return
    picture = Image.fromarray(board_class(game).from_notation(position, rules).render_image())
    if png.suffix.lower() != ".png":
        raise InputError(f"{png}: the picture is a PNG, so its name must end in .png")
    if png.exists() and not force:
        raise InputError(f"{png} already exists; add --force to replace it")
    check_new_file(png, may_exist=force)
    data = io.BytesIO()
    picture.save(data, "PNG")
    write_atomically(png, data.getvalue())
