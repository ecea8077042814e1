"""`uttt show`."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uttt_cli.options import Game, GameNumber, Numbering, Ply, Rules
from uttt_cli.output import console

if TYPE_CHECKING:
    from uttt_env.games.state import GameState


def command(
    position: Annotated[str, typer.Argument(help="A position or moves in quotes, or a file.")],
    game_number: GameNumber = None,
    ply: Ply = None,
    png: Annotated[
        Path | None,
        typer.Option(help="Write a picture to this new file instead."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the picture if it exists.")
    ] = False,
    numbering: Numbering = None,
    rules: Rules = "standard",
    game: Game = "uttt",
) -> None:
    """Draw a position, as text or as a PNG, or list the games in a file."""
    from uttt_cli.games import GameSource, position_at, summary
    from uttt_cli.terminal import draw

    source = GameSource(position, game, rules, numbering)
    if (game_number, ply, png) == (None, None, None):
        records = source.records()
        head = list(itertools.islice(records, 2))
        if len(head) > 1:
            for number, record in enumerate(itertools.chain(head, records), 1):
                console().print(f"Game {number}: {summary(record)}")
            return
    record = source.chosen(game_number)
    state, last_action = position_at(record, ply)
    if png:
        _write_picture(state, last_action, png, force)
        return
    if record.actions or record.players:
        console().print(f"Game {game_number or 1}: {summary(record)}")
    draw(state, last_action)


def _write_picture(state: "GameState", last_action: int | None, png: Path, force: bool) -> None:
    from uttt_env.errors import InputError
    from uttt_env.files import OutputFile
    from uttt_env.games import as_board

    picture = as_board(state).render_png(last_action)
    if png.suffix.lower() != ".png":
        raise InputError(f"{png}: the picture is a PNG, so its name must end in .png")
    if png.exists() and not force:
        raise InputError(f"{png} already exists; add --force to replace it")
    OutputFile(png, may_exist=force).write(picture)
