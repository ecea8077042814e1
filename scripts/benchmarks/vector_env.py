"""The native vector env on one thread, against stepping OpenSpiel from Python.

Both sides replay moves chosen beforehand, so that neither is timed choosing them.
"""

import random
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np

from scripts.benchmarks.harness import Figure, rates, ratio

GAMES, STEPS, OPEN_SPIEL_GAMES = 1024, 500, 500


def native(games: int = GAMES, **options: Any) -> Callable[[], float]:
    env, rng = gymnasium.make_vec("uttt_env:UTTT-v0", games, **options), np.random.default_rng(0)
    masks, script = env.reset(seed=0)[0]["action_mask"], []
    for _ in range(STEPS):
        script.append((rng.random(masks.shape) * masks).argmax(axis=1))
        masks = env.step(script[-1])[0]["action_mask"]

    def replay() -> float:
        env.reset(seed=0)
        for actions in script:
            env.step(actions)
        return games * STEPS

    return replay


def open_spiel() -> Callable[[], float]:
    import pyspiel

    game, rng, scripts = pyspiel.load_game("ultimate_tic_tac_toe"), random.Random(0), []
    for _ in range(OPEN_SPIEL_GAMES):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        scripts.append(state.history())

    def replay() -> float:
        for script in scripts:
            state = game.new_initial_state()
            for action in script:
                state.observation_tensor()
                state.legal_actions_mask()
                state.apply_action(action)
        return sum(map(len, scripts))  # a free move counts twice, in OpenSpiel's favour

    return replay


def run() -> Iterator[Figure]:
    jobs = {
        "both sides": native(opponent=None),
        "random opponent": native(),
        "random opponent, same-step autoreset": native(autoreset_mode="same_step"),
    }
    baseline, *measured = rates(open_spiel(), *jobs.values())
    for name, rate in zip(jobs, measured, strict=True):
        yield ratio(f"steps a second, {GAMES:,} games, {name}", rate, baseline)
