"""`uttt tournament`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uttt_cli.common import Game, Json, RulesOrEngines, Seed, WorkerCount, print_json, progress_bar

if TYPE_CHECKING:
    from rich.progress import Progress

    from trainers.tournament import Standings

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
    from trainers.matches.sprt import Sprt
    from trainers.tournament import Plan, report, run_tournament
    from trainers.workers import open_workers

    test = Sprt(*(sprt_elo or SPRT_ELO)) if sprt or sprt_elo else None
    timeout = None if move_timeout is None else parse(Seconds, move_timeout, "--move-timeout")
    games = games or (SPRT_GAMES if test else GAMES)
    plan = Plan(policies, games, seed, game, rules, opening_plies, timeout, test, gauntlet)

    watcher, was_interrupted = _Watcher(progress_bar()), False
    try:
        with open_workers(backend, workers, address) as pool, contextlib.closing(watcher):
            run_tournament(plan, pool, out, watcher.show)
    except KeyboardInterrupt:
        was_interrupted = True

    if standings := watcher.standings:
        if json:
            print_json(report.as_json(standings))
        elif standings.games:
            print(report.as_text(standings))
    if was_interrupted:
        advice = " Run the same command to go on." if out else ""
        print(f"Interrupted.{advice}", file=sys.stderr)
        raise KeyboardInterrupt


class _Watcher:
    """Keeps the progress bar up to date, and names each player at its first forfeit."""

    def __init__(self, bar: "Progress") -> None:
        self.standings: Standings | None = None
        self._bar = bar
        self._named: set[str] = set()

    def show(self, standings: "Standings") -> None:
        from trainers.tournament.report import running_score

        if self.standings is None:
            self.standings = standings
            self._task = self._bar.add_task("", completed=standings.games)
            self._bar.start()
        total, score = standings.games + standings.games_left, running_score(standings)
        self._bar.update(self._task, completed=standings.games, total=total, description=score)
        for name, player in zip(standings.plan.names, standings.players, strict=True):
            if player.forfeits and name not in self._named:
                self._named.add(name)
                self._bar.console.print(f"{name} forfeits a game: {player.first_forfeit}")

    def close(self) -> None:
        if self.standings:
            self._bar.stop()
