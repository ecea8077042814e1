"""`uttt dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Game, Json, Rules, Seed, WorkerCount
from uttt_cli.output import ProgressBar, console, print_json


def command(
    source: Annotated[str, typer.Argument(help="A policy, a run's folder, or a file of records.")],
    out: Annotated[Path, typer.Option(help="The new file, such as games.npz.")],
    games: Annotated[
        int | None, typer.Option(help="Default: 1,000 for a policy, or all that are stored.")
    ] = None,
    seed: Seed = 0,
    opening_plies: Annotated[
        int | None, typer.Option(help="Random moves before each game. Default for uttt: 4.")
    ] = None,
    workers: WorkerCount = None,
    rules: Rules = "standard",
    game: Game = "uttt",
    as_json: Json = False,
) -> None:
    """Write positions with their policies, values and outcomes to a file that NumPy opens."""
    from trainers.datasets import write_dataset

    with ProgressBar("positions") as show:
        positions = write_dataset(
            source,
            out,
            games,
            seed=seed,
            game=game,
            rules=rules,
            opening_plies=opening_plies,
            workers=workers,
            progress=show,
        )
    if as_json:
        print_json({"positions": positions, "out": str(out), "bytes": out.stat().st_size})
    else:
        console().print(f"Wrote {positions:,} positions to {out}.")
