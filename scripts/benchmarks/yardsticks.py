"""The strength of `mcts` and `heuristic`."""

from collections.abc import Iterator

from scripts.benchmarks.harness import Figure, match


def run() -> Iterator[Figure]:
    yield match("heuristic", "mcts", 400)
    yield match("mcts", "random", 400)
    yield match("heuristic", "random", 400)
