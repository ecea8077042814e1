"""The default run from start to end: its time, its memory, and the networks that it leaves."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.harness import AZ, AZ_V1, ROOT, Figure, match, memory
from trainers.az.config import AZConfig
from trainers.az.train import train_az

ON_REQUEST = True


def run() -> Iterator[Figure]:
    folder = Path(tempfile.mkdtemp(prefix="default-run-"))
    peaks: dict[int, float] = {}

    def train(*overrides: str) -> Path:
        status = train_az(
            ROOT / "configs" / "az.yaml",
            folder / "run",
            overrides,
            watcher=lambda status: peaks.update({status.iteration: memory("VmHWM") / 1e9}),
        )
        print(f"{status.games:,} games in {status.seconds / 60:.1f} min, kept in {folder}")
        return Path(shutil.copy(status.best, folder / f"{status.iteration}.safetensors"))

    early, final = train("time_limit=1m"), train()
    peak, when_full = max(peaks.values()), peaks[2 * AZConfig().learner.window]
    measured = f"{peak:.2f} GB, and {when_full:.2f} GB when the buffer filled"
    yield Figure("Peak memory", measured)
    yield match(f"az:checkpoint={early}", "heuristic", 400)
    yield match(f"{AZ},checkpoint={final}", AZ_V1, 1000)
