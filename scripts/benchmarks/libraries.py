"""What the manual's examples for other libraries learn, and that for behaviour cloning.

It needs the extra `[integrations]`. RLlib starts Ray, so run it through `scripts/offline.sh`.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.harness import EXAMPLES, Figure, python, rating
from trainers.datasets import write_dataset

ON_REQUEST = True


def learned(example: str, folder: str, *arguments: str) -> Figure:
    started = time.perf_counter()
    python(EXAMPLES / f"{example}.py", *arguments, cwd=folder)
    seconds = time.perf_counter() - started
    (weights,) = Path(folder).rglob("*.safetensors")
    policy = f"py:factory={EXAMPLES}/board_net.py:load_player,weights={weights}"
    return Figure(f"{example}.py, after {seconds:.0f} s", rating(policy))


def run() -> Iterator[Figure]:
    for example in "sb3_ppo", "tianshou_dqn", "torchrl_ppo", "rllib_selfplay":
        with tempfile.TemporaryDirectory() as folder:
            yield learned(example, folder)
    with tempfile.TemporaryDirectory() as folder:
        write_dataset("az:checkpoint=packaged-v1,simulations=100", Path(folder, "az.npz"), 2000)
        yield learned("clone_az", folder, "az.npz", "clone.safetensors")
