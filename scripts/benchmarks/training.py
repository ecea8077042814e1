"""The default run and one half as long: their time, memory and strength. It takes 20 minutes."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.harness import AZ, AZ_V1, ROOT, Figure, match, memory, rating
from trainers.az.config import AZConfig
from trainers.az.train import train_az

ON_REQUEST = True
_SHORT = "iterations=96", "learner.decay_from=30", "learner.decay_until=96"


def run() -> Iterator[Figure]:
    folder = Path(tempfile.mkdtemp(prefix="default-run-"))
    peaks: dict[int, float] = {}

    def train(name: str, *overrides: str) -> Path:
        status = train_az(
            ROOT / "configs" / "az.yaml",
            folder / name,
            overrides,
            watcher=lambda status: peaks.update({status.iteration: memory("VmHWM") / 1e9}),
        )
        print(f"{status.games:,} games in {status.seconds / 60:.1f} min, kept in {folder}")
        return Path(shutil.copy(status.best, folder / f"{status.iteration}.safetensors"))

    early, final = train("default", "time_limit=1m"), train("default")
    peak, when_full = max(peaks.values()), peaks[2 * AZConfig().learner.window]
    measured = f"{peak:.2f} GB, and {when_full:.2f} GB when the buffer filled"
    yield Figure("Peak memory", measured)
    for network in final, train("short", *_SHORT):
        policy = f"az:checkpoint={network},simulations=32"
        yield Figure(policy, rating(policy, 2000))
    yield Figure("The default run at 800 simulations", rating(f"az:checkpoint={final}"))
    yield match(f"az:checkpoint={early}", "heuristic", 400)
    yield match(f"{AZ},checkpoint={final}", AZ_V1, 1000, even=True)
