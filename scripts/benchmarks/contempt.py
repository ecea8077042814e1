"""What contempt gains or costs, by the opponent's strength. It takes three minutes."""

from collections.abc import Iterator

from scripts.benchmarks.harness import Figure, match

ON_REQUEST = True
_OPPONENTS = ("heuristic", *(f"az:simulations={count}" for count in (25, 200, 1600)))


def run() -> Iterator[Figure]:
    for opponent in _OPPONENTS:
        for contempt in 0, 0.3:
            yield match(f"az:simulations=200,contempt={contempt}", opponent, 1000, even=True)
