"""What each part of the default run gains in its first minute. It takes a quarter of an hour."""

import contextlib
import tempfile
from collections.abc import Iterator

from scripts.benchmarks.harness import Figure, match
from trainers.az.train import train_az

ON_REQUEST = True
_CHANGES = (
    "seed=1",
    "learner.optimizer=adamw",
    "learner.averaging=false",
    "selfplay.td_lambda=1",
    "selfplay.td_lambda=0",
    "selfplay.simulations=160",
    "selfplay.search=gumbel",
    "network.kind=compact",
)


def trained(name: str, *changes: str) -> str:
    train_az({"time_limit": "1m", "rules": "most_boards", "eval.every": 0}, name, changes)
    return f"az:checkpoint={name},simulations=32"


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        usual = trained("usual")
        for number, change in enumerate(_CHANGES):
            changed = trained(f"run-{number}", change)
            yield Figure(change, match(changed, usual, 1000, "most_boards", even=True).measured)
