"""`uttt tournament`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Game, Json, RulesOrEngines, Seed, WorkerCount
from uttt_cli.output import ProgressBar, print_json

GAMES, CLASS_GAMES, SPRT_GAMES, SPRT_ELO = 100, 10, 20_000, (0.0, 20.0)


def command(
    policies: Annotated[
        list[str],
        typer.Argument(
            metavar="POLICY POLICY...",
            help="Such as az, mcts:simulations=800, a .py file, or a folder of hand-ins.",
        ),
    ],
    games: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10**9,
            help="Games a match. Default: 100; 10 with hand-ins; 20,000 with --sprt.",
        ),
    ] = None,
    seed: Seed = 0,
    workers: WorkerCount = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A folder for records, CSV files and a plot. Run again to go on."),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Play new or changed players into the folder.")
    ] = False,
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
    openings: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Positions or games to start from, or `even` for ours."),
    ] = None,
    opening_plies: Annotated[
        int | None,
        typer.Option(min=0, max=40, help="Moves before each pair. Default for uttt: 4 random."),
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
    from trainers.core.folder import new_folder
    from trainers.evaluation.hand_ins import HandIn, with_hand_ins
    from trainers.evaluation.statistics import Sprt
    from trainers.tournament import Plan, Standings, report, run_tournament
    from trainers.tournament.folder import games_a_match
    from trainers.workers import open_workers

    test = Sprt(*(sprt_elo or SPRT_ELO)) if sprt or sprt_elo else None
    timeout = None if move_timeout is None else parse(Seconds, move_timeout, "--move-timeout")
    field = with_hand_ins(policies)
    is_class = any(isinstance(each, HandIn) for each in field)
    games = games or (games_a_match(out) if update and out else None)
    games = games or (SPRT_GAMES if test else CLASS_GAMES if is_class else GAMES)
    plan = Plan(field, games, seed, game, rules, opening_plies, timeout, test, gauntlet, openings)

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
        with contextlib.ExitStack() as stack:
            if is_class and not (out or update):  # for the logs
                out = stack.enter_context(new_folder("tournament"))
            pool = stack.enter_context(open_workers(backend, workers, address))
            show = stack.enter_context(ProgressBar())
            run_tournament(plan, pool, out, follow, update)
    except KeyboardInterrupt:
        was_interrupted = True

    if standings:
        if json:
            print_json(report.as_json(standings) | {"out": out and str(out)})
        elif standings.games:
            print(report.as_text(standings))
            if is_class:
                print(f"The results are in {out}, and what each player printed is in its logs/.")
    if was_interrupted:
        advice = f" Run the same command with --out {out} to go on." if out else ""
        print(f"Interrupted.{advice}", file=sys.stderr)
        raise KeyboardInterrupt
