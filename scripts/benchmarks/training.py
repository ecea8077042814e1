"""The default run from start to end: its time, its memory, and the network that it leaves."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.harness import EQUAL_TIME, PLAIN, ROOT, Figure, match, memory
from trainers.az.config import AZConfig
from trainers.az.train import train_az

ON_REQUEST = True


def strength(folder: Path) -> Iterator[Figure]:
    network = f"az:checkpoint={folder}"
    yield match(network, "heuristic", 400, at_least=0.9)
    yield match(f"{network},{EQUAL_TIME}", f"{PLAIN},{EQUAL_TIME}", 200, at_least=0.5)
    for rival in ("heuristic", "mcts"):
        yield match(f"{network},{EQUAL_TIME}", f"{rival}:{EQUAL_TIME}", 100, at_least=0.8)


def run() -> Iterator[Figure]:
    folder, peaks = Path(tempfile.mkdtemp(prefix="default-run-")), []
    status = train_az(
        ROOT / "configs" / "az.yaml", folder, watcher=lambda _: peaks.append(memory("VmHWM") / 1e9)
    )
    yield Figure(
        f"Default run, kept in {folder}", f"{status.games:,} games in {status.seconds / 60:.1f} min"
    )
    when_full = peaks[2 * AZConfig().learner.window]
    peak = f"{peaks[-1]:.2f} GB, and {when_full:.2f} GB when the buffer filled"
    yield Figure("Peak memory", peak, "≤ 2 GB and flat", peaks[-1] <= min(2, 1.1 * when_full))
    yield from strength(folder)
