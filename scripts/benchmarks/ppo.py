"""The default PPO run. MaskablePPO is its baseline, which needs the extra `[integrations]`."""

import re
import tempfile
from collections.abc import Iterator

from scripts.benchmarks.harness import EXAMPLES, ROOT, Figure, match, memory, python, rating, ratio
from trainers import train_ppo
from trainers.ppo.config import PPOConfig

ON_REQUEST = True


def maskable_ppo_rate() -> float:
    """Steps a second, learning included, as the library itself reports at the end."""
    with tempfile.TemporaryDirectory() as folder:
        printed = python(EXAMPLES / "sb3_ppo.py", cwd=folder)
    return float(re.findall(r"fps\W+(\d+)", printed)[-1])


def run() -> Iterator[Figure]:
    baseline, play = maskable_ppo_rate(), PPOConfig().selfplay
    status = train_ppo(ROOT / "configs" / "ppo.yaml", tempfile.mkdtemp(prefix="ppo-run-"))
    moves = status.iteration * play.rollouts * play.moves * play.parallel_games
    print(f"{moves:,} moves in {status.seconds / 60:.1f} min, kept in {status.folder}")
    yield ratio("Moves a second, to MaskablePPO's steps", moves / status.seconds, baseline)
    yield Figure("Peak memory", f"{memory('VmHWM') / 1e9:.2f} GB")
    plain, searching = (f"{name}:checkpoint={status.best}" for name in ("ppo", "az"))
    yield match(plain, "random", 1000)
    yield match(plain, "mcts:simulations=800", 1000)
    for spec in (plain, f"{searching},simulations=32"):
        yield Figure(spec, rating(spec))
