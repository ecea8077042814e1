"""What the one-file AlphaZero of the manual learns in its three minutes."""

import tempfile
from collections.abc import Iterator

from scripts.benchmarks.harness import EXAMPLES, Figure, python, rating

ON_REQUEST = True


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        printed = python(EXAMPLES / "alphazero.py", f"--run-dir={folder}")
        yield Figure("Its last iteration", printed.splitlines()[-2].strip())
        yield Figure("At 32 simulations", rating(f"az:checkpoint={folder},simulations=32"))
