"""The solvers: their answers, their speed, and how well they keep to limits."""

import functools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from algorithms import MinimaxPolicy, solve
from algorithms.solvers.solve import ENGINES
from scripts.benchmarks.harness import Figure, open_spiel_search, positions, python, rates
from uttt_env import State

SECONDS, MEMORY = 1.0, 2**26
# How far the peak memory rises over that of a tiny solve.
_PEAK_MEMORY = """
import sys, tempfile, pathlib, algorithms, uttt_env
from scripts.benchmarks.harness import memory
def peak_after(size, seconds):
    with tempfile.TemporaryDirectory() as folder:
        dump = None if sys.argv[1] == "pn" else pathlib.Path(folder, "table")
        algorithms.solve(uttt_env.State(), sys.argv[1], seconds, 2, max_mem=size, dump_table=dump)
    return memory("VmHWM")
peak_after("64K", 0.01)
pathlib.Path("/proc/self/clear_refs").write_text("5")  # forgets the peak of baking the network
print(-peak_after("64K", 0.01) + peak_after(sys.argv[2], 2))
"""


def run() -> Iterator[Figure]:
    endgames, middlegames = positions("endgames"), positions("middlegames")
    for engine in ENGINES:
        yield _answers(engine, "endgames", endgames)
    for engine in ("dfpn", "pn-dfpn"):
        yield _answers(engine, "middlegames", middlegames)
    yield from _speed(middlegames)
    yield from _limits()


def _answers(engine: str, name: str, rows: dict[State, dict[str, str]]) -> Figure:
    right = 0
    for state, row in rows.items():
        found = solve(state, engine, threads=2, max_mem=2**24)
        if found.action is None or found.value != int(row["value"]):
            continue
        if "best_moves" in row:
            right += state.move_name(found.action) in row["best_moves"].split()
        else:
            right += solve(state.play(found.action)).value == -int(row["value"])
    what = f"{engine}, right value and move in {name}"
    return Figure(what, f"{right} of {len(rows)}")


def _solve_all(states: list[State], **options: Any) -> int:
    """Returns 1, so that the rate is one over the time."""
    for state in states:
        solve(state, **options)
    return 1


def _speed(rows: dict[State, dict[str, str]]) -> Iterator[Figure]:
    costs = {state: int(row["reference_cost"]) for state, row in rows.items()}
    ours, baseline = rates(functools.partial(_solve_all, list(rows)), open_spiel_search, repeats=3)
    share = baseline / ours / sum(costs.values())
    measured = f"{share:.2f}× ({1 / ours:.2f} s)"
    yield Figure("dfpn on middlegames, over the reference's cost", measured)

    hardest = functools.partial(_solve_all, sorted(costs, key=costs.__getitem__)[-3:])
    parallel = functools.partial(hardest, engine="pn-dfpn", threads=2)
    two, one = rates(parallel, hardest, repeats=7, clock=time.perf_counter)
    measured = f"{two / one:.2f}× ({1 / two:.2f} s against {1 / one:.2f} s)"
    what = "pn-dfpn on 2 threads against dfpn, on the three hardest"
    yield Figure(what, measured)


def _limits() -> Iterator[Figure]:
    searches: dict[str, Callable[[], object]]
    searches = {engine: functools.partial(solve, State(), engine, SECONDS, 2) for engine in ENGINES}
    searches["minimax"] = functools.partial(MinimaxPolicy(seconds=SECONDS), State())
    for name, search in searches.items():
        started = time.perf_counter()
        search()
        yield _share(f"{name}, time", (time.perf_counter() - started) / SECONDS)
    if Path("/proc/self/status").exists():
        for engine in ("pn", "dfpn", "pn-dfpn"):
            used = int(python("-c", _PEAK_MEMORY, engine, str(MEMORY)))
            yield _share(f"{engine}, memory", used / MEMORY)


def _share(what: str, share: float) -> Figure:
    return Figure(f"{what} over its limit", f"{share:.1%}")
