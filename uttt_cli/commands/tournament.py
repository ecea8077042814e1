"""`uttt tournament`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Game, Json, RulesOrEngines, Seed, WorkerCount
from uttt_cli.output import ProgressBar, print_json

GAMES, SPRT_GAMES, SPRT_ELO = 100, 20_000, (0.0, 20.0)


def command(
    policies: Annotated[
        list[str],
        typer.Argument(
            metavar="POLICY POLICY...",
            help="Such as az or mcts:simulations=800. Ratings are relative to the last one.",
        ),
    ],
    games: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, help="Games a match. Default: 100; up to 20,000 with --sprt."
        ),
    ] = None,
    seed: Seed = 0,
    workers: WorkerCount = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for records, CSV files and a plot. Run again to go on."),
    ] = None,
    gauntlet: Annotated[
        bool, typer.Option("--gauntlet", help="Play only the first policy against each other one.")
    ] = False,
    sprt: Annotated[bool, typer.Option("--sprt", help="Stop a match once it is decided.")] = False,
    sprt_elo: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH", help="The two leads that --sprt tells apart. Default: 0 20."
        ),
    ] = None,
    move_timeout: Annotated[
        str | None, typer.Option(metavar="TIME", help="A slower move forfeits: 2, 100ms, 1m.")
    ] = None,
    opening_plies: Annotated[
        int | None,
        typer.Option(min=0, max=40, help="Random moves before each pair. Default for uttt: 4."),
    ] = None,
    backend: Annotated[str, typer.Option(help="Where the games run: threads or ray.")] = "threads",
    address: Annotated[
        str | None, typer.Option(help="A Ray cluster. Default: a new local one.")
    ] = None,
    rules: RulesOrEngines = None,
    game: Game = "uttt",
    json: Json = False,
) -> None:
    """Play a match or a round robin, and rate the players."""
    from algorithms.options import Seconds, parse
    from trainers.evaluation.statistics import Sprt
    from trainers.tournament import Plan, Standings, report, run_tournament
    from trainers.workers import open_workers

    test = Sprt(*(sprt_elo or SPRT_ELO)) if sprt or sprt_elo else None
    timeout = None if move_timeout is None else parse(Seconds, move_timeout, "--move-timeout")
    games = games or (SPRT_GAMES if test else GAMES)
    plan = Plan(policies, games, seed, game, rules, opening_plies, timeout, test, gauntlet)

    standings: Standings | None = None
    named, was_interrupted = set[str](), False

    def follow(so_far: Standings) -> None:
        nonlocal standings
        standings = so_far
        show(so_far.games, so_far.games + so_far.games_left, report.running_score(so_far))
        for name, player in zip(plan.names, so_far.players, strict=True):
            if player.forfeits and name not in named:
                named.add(name)
                show.console.print(f"{name} forfeits a game: {player.first_forfeit}")

    try:
        with open_workers(backend, workers, address) as pool, ProgressBar() as show:
            run_tournament(plan, pool, out, follow)
    except KeyboardInterrupt:
        was_interrupted = True

    if standings:
        if json:
            print_json(report.as_json(standings))
        elif standings.games:
            print(report.as_text(standings))
    if was_interrupted:
        advice = " Run the same command to go on." if out else ""
        print(f"Interrupted.{advice}", file=sys.stderr)
        raise KeyboardInterrupt
