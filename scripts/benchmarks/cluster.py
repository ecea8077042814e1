"""Self-play and training on local Ray workers. Run it through `scripts/offline.sh`."""

import tempfile
from collections.abc import Iterator

from scripts.benchmarks.harness import Figure, ratio
from scripts.benchmarks.search import self_play_rates
from trainers import train_az
from trainers.core.run import RunStatus
from trainers.workers import open_workers

ON_REQUEST = True


def training_rate(overlap: bool) -> float:
    """Games a second of the default run, with one core for the learner and one Ray worker."""
    config = {
        "iterations": 8,
        "selfplay.overlap": overlap,
        "workers": {"backend": "ray", "count": 1},
    }
    history: list[RunStatus] = []
    with tempfile.TemporaryDirectory() as folder:
        train_az(config, folder, watcher=history.append)
    first, last = history[2], history[-2]  # once all is loaded, and before the last matches
    return (last.games - first.games) / (last.seconds - first.seconds)


def run() -> Iterator[Figure]:
    with open_workers("ray", 2) as cluster, open_workers("threads", 2) as threads:
        on_ray, on_threads = self_play_rates(cluster, threads)
    yield ratio("Self-play simulations a second, Ray to threads", on_ray, on_threads)
    overlapped, in_turn = training_rate(overlap=True), training_rate(overlap=False)
    yield ratio("Training games a second on Ray, with overlap to without", overlapped, in_turn)
