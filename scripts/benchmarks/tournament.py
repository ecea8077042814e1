"""How well a tournament uses the cores, and how it grows with its games."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

from algorithms.search import uct
from scripts.benchmarks.harness import ROOT, Figure
from trainers.tournament import Plan, run_tournament
from trainers.workers import Workers

SEARCHERS = ("heuristic:simulations=800", "mcts:simulations=800")
REPORT_PEAK = """
from scripts.benchmarks.harness import memory
from uttt_cli.main import main
try:
    main()
finally:
    print(memory("VmHWM") // 1024, flush=True)
"""
FEW_GAMES = 1000


@contextlib.contextmanager
def timed_searches() -> Iterator[list[float]]:
    """The CPU time of each call of the search kernel, which leaves out all waiting and Python."""
    search, seconds = uct.search, []

    def timed(*arguments: Any) -> None:
        started = time.thread_time()
        search(*arguments)
        seconds.append(time.thread_time() - started)

    with mock.patch.object(uct, "search", timed):
        yield seconds


def use_of_cores(games: int = 1000) -> Figure:
    with Workers(2) as workers:
        run_tournament(Plan(SEARCHERS, games=1), workers)  # loads the kernels
        with timed_searches() as seconds:
            started = time.perf_counter()
            run_tournament(Plan(SEARCHERS, games), workers)
            elapsed = time.perf_counter() - started
    share = sum(seconds) / (2 * elapsed)
    what = f"both cores' time spent searching, {games:,} games of heuristic against mcts"
    return Figure(what, f"{share:.1%} of {elapsed:.0f} s")


def cost(games: int) -> tuple[float, int]:
    """The seconds and peak memory of the whole command, with players that take no time."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", REPORT_PEAK, "tournament", "random", "random"]
        command += ["--games", str(games), "--out", folder]
        started = time.perf_counter()
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
        return time.perf_counter() - started, int(done.stdout.split()[-1])


def growth() -> Iterator[Figure]:
    cost(1)
    (seconds, memory), (more_seconds, more_memory) = cost(FEW_GAMES), cost(10 * FEW_GAMES)
    what = f"{10 * FEW_GAMES:,} games against {FEW_GAMES:,}"
    measured = f"{more_seconds / seconds:.1f}× ({more_seconds:.1f} s against {seconds:.1f} s)"
    yield Figure(f"time of {what}", measured)
    measured = f"{more_memory / memory:.3f}× ({more_memory >> 10} MiB against {memory >> 10} MiB)"
    yield Figure(f"memory of {what}", measured)


def run() -> Iterator[Figure]:
    yield from growth()
    yield use_of_cores()
