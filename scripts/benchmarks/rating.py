"""`uttt rate`: its time, whether its intervals can be trusted, and where policies stand."""

import tempfile
import time
from collections.abc import Iterator

from scripts.benchmarks.harness import Figure
from trainers.evaluation.ladder import RatedPolicy, rate
from trainers.evaluation.rungs import RUNGS
from trainers.linear.train import train_linear

ON_REQUEST = True
KNOWN = list(RUNGS)[::3]


def timed(policy: str, seed: int, games: int = 400) -> tuple[RatedPolicy, float]:
    """On one thread, with its CPU seconds."""
    started = time.process_time()
    return rate(policy, games, seed, workers=1), time.process_time() - started


def as_text(rated: RatedPolicy) -> str:
    return f"{rated.elo:.0f} ({rated.low:.0f} to {rated.high:.0f}), accuracy {rated.accuracy:.1%}"


def run() -> Iterator[Figure]:
    for policy in KNOWN:
        (first, seconds), (second, _) = timed(policy, 0), timed(policy, 1)
        for rated in (first, second):
            yield Figure(
                policy,
                f"{as_text(rated)}; its rung is {RUNGS[policy]}",
            )
        overlap = min(first.high, second.high) - max(first.low, second.low)
        yield Figure("  The two seeds' intervals overlap by", f"{overlap:.0f}")
        yield Figure("  CPU time", f"{seconds:.1f} s")
    with tempfile.TemporaryDirectory() as run:
        train_linear(run_dir=run, overrides=["eval.every=0"])
        others = {f'linear=linear:checkpoint="{run}"': 400, "minimax:depth=4": 400, "minimax": 100}
        for policy, games in (others | {"heuristic": 200, "az": 400}).items():
            rated, seconds = timed(policy, 0, games)
            yield Figure(
                rated.name, f"{as_text(rated)}, in {games} games and {seconds:.0f} s of CPU"
            )
