"""Self-play on two local Ray workers. Run it through `scripts/offline.sh`."""

from collections.abc import Iterator

from scripts.benchmarks.harness import Figure, ratio
from scripts.benchmarks.search import self_play_rates
from trainers.workers import open_workers

ON_REQUEST = True


def run() -> Iterator[Figure]:
    with open_workers("ray", 2) as cluster, open_workers("threads", 2) as threads:
        on_ray, on_threads = self_play_rates(cluster, threads)
    yield ratio("Self-play simulations a second, Ray to threads", on_ray, on_threads, 0.85)
