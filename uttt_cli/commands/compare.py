"""`uttt compare`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Json, OwnGame, WorkerCount
from uttt_cli.output import ProgressBar, console, print_json


def command(
    runs: Annotated[
        list[str],
        typer.Argument(metavar="[LABEL=]RUN...", help="Runs, or folders that hold runs."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for the figure and the table. Default: a new one in runs/."),
    ] = None,
    games: Annotated[int, typer.Option(help="Games for each checkpoint's rating.")] = 100,
    points: Annotated[int, typer.Option(help="The most checkpoints to rate in a run.")] = 8,
    simulations: Annotated[
        int | None, typer.Option(help="For networks. Default: 32, but none for train-ppo's.")
    ] = None,
    module: Annotated[
        list[str] | None,
        typer.Option(metavar="PACKAGE.FILE.NAME", help="A run's own module. May be repeated."),
    ] = None,
    game: OwnGame = None,
    workers: WorkerCount = None,
    as_json: Json = False,
) -> None:
    """Draw the learning curves of runs, in Elo, with the mean over seeds."""
    from trainers.comparison.compare import compare
    from trainers.comparison.report import FIGURES, TABLE, summary
    from trainers.comparison.report import as_json as as_object
    from trainers.core.folder import new_folder
    from uttt_env.user_code import importable

    with contextlib.ExitStack() as stack:
        out = out or stack.enter_context(new_folder("compare"))
        if module:
            stack.enter_context(importable())
        groups = compare(
            list(runs),
            out,
            games=games,
            points=points,
            simulations=simulations,
            modules=module or (),
            game=game,
            workers=workers,
            progress=stack.enter_context(ProgressBar("checkpoints")),
        )
    if as_json:
        print_json(as_object(groups) | {"out": str(out)})
    else:
        files = f"The curves are in {out}: {', '.join(FIGURES.values())} and {TABLE}."
        console().print("\n\n".join([files, *summary(groups)]))
