"""What the benchmarks share: interleaved timing, the OpenSpiel baseline, and matches."""

import csv
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from trainers.evaluation.ladder import rate
from trainers.evaluation.openings import OPENING_PLIES, read_openings
from trainers.evaluation.play import play_match
from trainers.evaluation.players import Player
from trainers.workers import Workers
from uttt_env import State
from uttt_env.games import state_class

ROOT = Path(__file__).parents[2]
POSITIONS, EXAMPLES = ROOT / "tests" / "data" / "positions", ROOT / "docs" / "examples"
SEARCH_SIZE = 50_000  # simulations in a timed search
EQUAL_TIME = "seconds=0.01"
AZ = f"az:{EQUAL_TIME}"
AZ_V1 = f"{AZ},checkpoint=packaged-v1,contempt=0"  # the baseline for networks and searches


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str

    def __str__(self) -> str:
        return f"{self.what}: {self.measured}"


def python(*arguments: str | Path, cwd: str | Path = ROOT, **variables: str) -> str:
    """What a new Python prints. It imports this checkout, wherever it runs."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


def positions(name: str) -> dict[State, dict[str, str]]:
    """The rows of one of the tables of reference positions."""
    with (POSITIONS / f"{name}.tsv").open() as file:
        return {
            State.from_notation(row["position"], row.get("rules", "standard")): row
            for row in csv.DictReader(file, delimiter="\t")
        }


def rates(
    *jobs: Callable[[], float], repeats: int = 5, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """Each job's median work a second, over interleaved runs. A job returns the work it did."""
    samples: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats):
        for job, taken in zip(jobs, samples, strict=True):
            started = clock()
            work = job()
            taken.append(work / (clock() - started))
    return [statistics.median(taken) for taken in samples]


def ratio(what: str, ours: float, baseline: float) -> Figure:
    return Figure(what, f"{ours / baseline:.2f}× ({ours:,.0f} against {baseline:,.0f})")


def memory(field: str, process: int | str = "self") -> int:
    """Linux's count of a process's bytes: "VmRSS" for now, or "VmHWM" for the peak.

    Unlike `ru_maxrss`, a child's peak does not start at its parent's.
    """
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(status.partition(f"{field}:")[2].split()[0])


def open_spiel_search(name: str = "ultimate_tic_tac_toe") -> float:
    """One search by OpenSpiel's C++ MCTS from the start position. Returns its simulations."""
    import pyspiel

    game = pyspiel.load_game(name)
    rollouts = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, rollouts, 1.414, SEARCH_SIZE, 1000, False, 0, False)
    bot.step(game.new_initial_state())
    return SEARCH_SIZE


def match(
    first: str,
    second: str | Player,
    games: int,
    rules: str = "standard",
    game: str = "uttt",
    at_once: int | None = None,
    even: bool = False,
) -> Figure:
    """The first policy's score over paired openings, random or `even`, with its 95% interval."""
    start = state_class(game)(rules)
    ours = Player.of(first, game=game)
    theirs = Player.of(second, game=game) if isinstance(second, str) else second
    openings = read_openings("even", start) if even else OPENING_PLIES
    with Workers(at_once) as workers:
        score = play_match(ours, theirs, start, games, 0, workers, openings)
    what = f"{first} against {theirs.name}" + ("" if rules == "standard" else f", {rules}")
    return Figure(what, f"{score}, {score.elo:+.0f} Elo")


def rating(policy: str, games: int = 400, seed: int = 0, workers: int | None = None) -> str:
    rated = rate(policy, games, seed, workers=workers)
    elo = f"{rated.elo:.0f} Elo ({rated.low:.0f} to {rated.high:.0f})"
    return f"{elo} in {games:,} games, accuracy {rated.accuracy:.1%}"
