"""`uttt replay`."""

import contextlib
import itertools
from typing import Annotated

import typer

from uttt_cli.options import Json, Numbering, Rules, time_option
from uttt_cli.output import console, print_json


def command(
    file: Annotated[str, typer.Argument(help="A file of games, or a list of moves in quotes.")],
    url: Annotated[str, typer.Option(help="The backend's address.")] = "ws://localhost:8765",
    pace: Annotated[float, time_option("--pace", help="Seconds between moves.")] = 0.5,
    first: Annotated[int, typer.Option(min=1, max=10**12, help="The game to start from.")] = 1,
    games: Annotated[
        int | None, typer.Option(min=1, max=10**12, help="How many to show. Default: all.")
    ] = None,
    rules: Rules = "standard",
    numbering: Numbering = None,
    timeout: Annotated[
        float, time_option("--timeout", help="Seconds to wait for the backend.")
    ] = 60,
    as_json: Json = False,
) -> None:
    """Play saved games on the backend, to watch them in a browser."""
    from uttt_cli.games import GameSource
    from uttt_env.bridge.client.mirror import Mirror
    from uttt_env.errors import Failure, InputError

    source = GameSource(file, rules=rules, numbering=numbering)
    records = enumerate(source.records(), 1)
    chosen = itertools.islice(records, first - 1, games and first - 1 + games)
    shown, remarks = 0, []
    with contextlib.closing(Mirror(url, pace, timeout)) as mirror:
        for number, record in chosen:
            try:
                remark = mirror.replay(record)
            except (InputError, Failure) as error:
                raise type(error)(f"{source}, game {number}: {error}") from None
            shown += 1
            remarks += [{"game": number, "remark": remark}] if remark else []
            outcome = remark or f"the backend agrees with all {len(record.actions)} moves"
            console(stderr=as_json).print(f"game {number}: {outcome}")
    if not shown:
        raise InputError(f"{source} holds no game" + (f" number {first}" if first > 1 else "s"))
    if as_json:
        print_json({"games": shown, "remarks": remarks})
