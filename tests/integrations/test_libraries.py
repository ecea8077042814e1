"""Against the real libraries. They are imported inside the tests, so `make test` needs none."""

import re
import subprocess
import sys

import numpy as np
import pytest

import uttt_env
from tests.helpers import ROOT, offline_runner

pytestmark = pytest.mark.integration


@pytest.mark.parametrize("example", ["sb3_ppo", "tianshou_dqn", "torchrl_ppo", "rllib_selfplay"])
def test_an_example_learns_to_beat_random_without_a_forfeit(example, tmp_path):
    offline = [offline_runner()] if example.startswith("rllib") else []
    command = [*offline, sys.executable, ROOT / "docs" / "examples" / f"{example}.py"]
    result = subprocess.run(command, cwd=tmp_path, timeout=1800, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "forfeit" not in result.stdout + result.stderr
    verdict = result.stdout.splitlines()[-1]
    print(verdict)
    assert float(re.search(r"against random: ([\d.]+)%", verdict)[1]) >= 95


def test_maskable_ppo_makes_no_illegal_move_in_subprocess_envs():
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    options = {"env_kwargs": {"illegal": "raise"}, "vec_env_cls": SubprocVecEnv}
    envs = make_vec_env("uttt_env:UTTT-v0", n_envs=2, seed=0, **options)
    try:
        model = MaskablePPO("MultiInputPolicy", envs, n_steps=128, n_epochs=1).learn(256)
    finally:
        envs.close()
    assert min(episode["l"] for episode in model.ep_info_buffer) >= 8


@pytest.mark.filterwarnings("ignore")
def test_the_env_passes_stable_baselines_checks():
    import gymnasium
    from stable_baselines3.common.env_checker import check_env

    check_env(gymnasium.make("uttt_env:UTTT-v0"))


def test_tianshou_plays_a_whole_game_on_the_pettingzoo_env():
    from tianshou.env import PettingZooEnv

    env = PettingZooEnv(uttt_env.env(illegal="raise"))
    observation, ended = env.reset(seed=0)[0], False
    while not ended:
        observation, rewards, ended, _, _ = env.step(np.argmax(observation["mask"]))
    assert rewards == {0: [1, -1], 1: [-1, 1], None: [0, 0]}[env.env.position.winner]


def test_torchrl_plays_a_whole_game_on_the_pettingzoo_env():
    from torchrl.envs import PettingZooWrapper

    game = uttt_env.env(illegal="raise")
    steps = PettingZooWrapper(game, use_mask=True, categorical_actions=True).rollout(100)
    assert game.position.is_over
    assert len(steps) == (game.position.grid() >= 0).sum()
