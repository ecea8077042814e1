"""`uttt compare`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.common import Json, WorkerCount, console, following, print_json


def command(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Runs, or folders that hold runs.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for curves.png and curves.csv. Default: a new one in runs/."),
    ] = None,
    games: Annotated[int, typer.Option(help="Games for each checkpoint's rating.")] = 100,
    points: Annotated[int, typer.Option(help="The most checkpoints to rate in a run.")] = 8,
    simulations: Annotated[
        int | None, typer.Option(help="For networks. Default: 32 for train-az's, else none.")
    ] = None,
    module: Annotated[
        list[str] | None,
        typer.Option(metavar="PACKAGE.FILE.NAME", help="A run's own module. May be repeated."),
    ] = None,
    workers: WorkerCount = None,
    as_json: Json = False,
) -> None:
    """Draw the learning curves of runs, in Elo, with the mean over seeds."""
    from algorithms.user_code import importable
    from trainers.comparison.compare import compare
    from trainers.comparison.folder import FIGURE, TABLE
    from trainers.comparison.folder import as_json as as_object
    from trainers.runs.naming import new_folder

    with contextlib.ExitStack() as stack:
        out = out or stack.enter_context(new_folder("compare"))
        if module:
            stack.enter_context(importable())
        groups = compare(
            runs,
            out,
            games=games,
            points=points,
            simulations=simulations,
            modules=module or (),
            workers=workers,
            watch=stack.enter_context(following("checkpoints")),
        )
    if as_json:
        print_json(as_object(groups) | {"out": str(out)})
        return
    lines = ["  Elo    95% interval  Seeds       Games  Group"]
    for group in sorted(groups, key=lambda group: -group.points[-1].elo):
        end = group.points[-1]
        interval, seeds = f"{end.low:z.0f} to {end.high:z.0f}", len(group.runs)
        lines.append(
            f"{end.elo:z5.0f}  {interval:>14}  {seeds:5}  {end.games:10,.0f}  {group.name}"
        )
    console().print("\n".join([*lines, f"The curves are in {out / FIGURE} and {out / TABLE}."]))
