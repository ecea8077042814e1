"""What the one-file AlphaZero of the manual learns in its three minutes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator

from scripts.benchmarks.harness import ROOT, Figure
from trainers.evaluation.ladder import rate

ON_REQUEST = True
SEEDS = 3


def run() -> Iterator[Figure]:
    example = [sys.executable, str(ROOT / "docs" / "examples" / "alphazero.py")]
    for seed in range(SEEDS):
        with tempfile.TemporaryDirectory() as folder:
            printed = subprocess.check_output([*example, f"--seed={seed}", f"--run-dir={folder}"])
            rated = rate(f"az:checkpoint={folder},simulations=32")
        measured = f"{rated.elo:.0f} ({rated.low:.0f} to {rated.high:.0f}) in {rated.games} games"
        last_iteration = printed.decode().splitlines()[-2].strip()
        yield Figure(f"Seed {seed}: Elo at 32 simulations", f"{measured}, after {last_iteration}")
