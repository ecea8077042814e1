"""`uttt evaluate`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Json, Rules, Seed, time_option
from uttt_cli.output import ProgressBar, console, print_json


def command(
    policy: Annotated[str, typer.Argument(help="Such as az or mcts:simulations=800.")],
    url: Annotated[
        str | None, typer.Option(help="The backend's ws:// address. Default: a built-in server.")
    ] = None,
    opponent: Annotated[
        str | None,
        typer.Option(help="A policy for the other seat. Default: whoever is there, or random."),
    ] = None,
    games: Annotated[int, typer.Option(help="How many games to finish.")] = 10,
    seed: Seed = 0,
    rules: Rules = "backend",
    opening: Annotated[
        int | None,
        typer.Option(
            "--opening-plies",
            help="Random moves at the start of each game. Default: 4 if both seats are ours.",
        ),
    ] = None,
    timeout: Annotated[
        float, time_option("--timeout", help="Seconds to wait for an opponent or a move.")
    ] = 60,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the games. Default: a new one in runs/.")
    ] = None,
    tensorboard: Annotated[
        bool, typer.Option("--tensorboard", help="Log to TensorBoard in that folder too.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Play a policy through the WebSocket backend, and report how it does."""
    from trainers.backend import Report, evaluate
    from trainers.core.folder import new_folder

    latest: Report | None = None

    def follow(report: Report) -> None:
        nonlocal latest
        latest, score = report, report.total
        description = str(score) if score.games else f"seated, against {report.opponent}"
        show(score.games, games, description)

    try:
        with (
            contextlib.nullcontext(out) if out else new_folder("evaluate") as folder,
            ProgressBar() as show,
        ):
            evaluate(
                policy,
                url,
                opponent,
                games,
                seed=seed,
                rules=rules,
                opening=opening,
                timeout=timeout,
                out=folder,
                tensorboard=tensorboard,
                progress=follow,
            )
    finally:  # a failure or Ctrl-C still reports the games that were finished
        if latest is not None and latest.games_file:
            print_json(latest.as_json()) if as_json else console().print(str(latest))
