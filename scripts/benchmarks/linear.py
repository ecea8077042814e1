"""The linear learner with its default settings: on its own, and as the playouts of MCTS."""

import contextlib
import tempfile
from collections.abc import Iterator

from scripts.benchmarks.harness import Figure, match
from trainers import train_linear


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        seconds = train_linear(run_dir="run").seconds
        yield Figure("train-linear", f"{seconds:.0f} s")
        yield match("linear:checkpoint=run", "random", 1000)
        yield match("mcts:playout=run", "mcts", 200)
