"""`uttt rate`: its time, whether its intervals can be trusted, and where policies stand."""

import tempfile
import time
from collections.abc import Iterator

from scripts.benchmarks.harness import Figure, rating
from trainers.evaluation.rungs import RUNGS
from trainers.linear.train import train_linear

ON_REQUEST = True


def timed(policy: str, games: int = 400, seed: int = 0) -> str:
    started = time.process_time()
    return f"{rating(policy, games, seed, workers=1)}, {time.process_time() - started:.0f} s of CPU"


def run() -> Iterator[Figure]:
    for rung in list(RUNGS)[::3]:
        for seed in 0, 1:
            yield Figure(f"{rung}, fixed at {RUNGS[rung]}, seed {seed}", timed(rung, seed=seed))
    for policy, games in ("minimax:depth=4", 400), ("minimax", 100), ("heuristic", 200):
        yield Figure(policy, timed(policy, games))
    yield Figure("az", timed("az"))
    with tempfile.TemporaryDirectory() as run:
        train_linear(run_dir=run, overrides=["eval.every=0"])
        yield Figure("linear", timed(f'linear:checkpoint="{run}"'))
