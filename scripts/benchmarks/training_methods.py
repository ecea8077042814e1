"""What each part of the default run gains, early and later. It takes half an hour."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence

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
)


def trained(name: str, *changes: str) -> str:
    train_az({"time_limit": "1m", "rules": "most_boards", "eval.every": 0}, name, changes)
    return f"az:checkpoint={name},simulations=32"


def gains(stage: str, changes: Sequence[str], *common: str) -> Iterator[Figure]:
    usual = trained(stage, *common)
    for number, change in enumerate(changes):
        changed = trained(f"{stage}-{number}", *common, change)
        result = match(changed, usual, 1000, "most_boards", even=True)
        yield Figure(f"{stage}, {change}", result.measured)


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield from gains("early", [*_CHANGES, "network.kind=compact"])
        trained("start", "time_limit=3m")
        yield from gains("later", _CHANGES, "start_from=start")
