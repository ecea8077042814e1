"""The manual's recipe for three seeds and a figure. It takes a quarter of an hour."""

import tempfile
from collections.abc import Iterator

from scripts.benchmarks.harness import EXAMPLES, Figure, python

ON_REQUEST = True


def run() -> Iterator[Figure]:
    runs, uttt = tempfile.mkdtemp(prefix="ablation-"), ("-m", "uttt_cli")
    train = *uttt, "train-az", "--seeds", "0,1,2", "--set", "time_limit=2m", "--run-dir"
    code = "--module", "ownership_head.Net", "--loss", "ownership_head.loss"
    python(*train, f"{runs}/plain")
    python(*train, f"{runs}/owners", *code, cwd=EXAMPLES)
    groups = f"Baseline={runs}/plain", f"With owners={runs}/owners"
    printed = python(*uttt, "compare", *groups, "--games", "400", "--out", f"{runs}/figure")
    yield Figure("uttt compare", printed)
