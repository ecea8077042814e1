"""The packaged network against ten million rollouts a move. This takes over an hour."""

from collections.abc import Iterator

from scripts.benchmarks.harness import Figure, match

ON_REQUEST = True


def run() -> Iterator[Figure]:
    yield match("az:simulations=1e4", "mcts:simulations=1e7,memory=2G", 40, even=True)
