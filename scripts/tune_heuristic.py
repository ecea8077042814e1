"""Tune the weights of `heuristic` by matches: `python -m scripts.tune_heuristic [STEPS]`.

This is SPSA. Each step nudges every weight up or down at random, plays that setting against its
mirror image, and moves toward the winner. The steps shrink, and the last half are averaged.
"""

import sys

import numpy as np

from algorithms.games.uttt.heuristic import Weights
from trainers.evaluation.play import play_match
from trainers.evaluation.players import Player
from trainers.workers import Workers
from uttt_env import State
from uttt_env.kernels.compiler import Array

GAMES, SIMULATIONS = 16, 200
NUDGE = np.array(Weights(0.2, 0.2, 0.15, 0.12, 0.08, 0.04, 0.2, 0.05, 0.04))


def spelling(weights: Array) -> str:
    return ",".join(
        f"{name}={value:.3f}" for name, value in zip(Weights._fields, weights, strict=True)
    )


def main(steps: int) -> None:
    rng, history = np.random.default_rng(0), [np.array(Weights())]
    with Workers() as workers:
        for step in range(steps):
            nudge = NUDGE * rng.choice((-1, 1), len(NUDGE))
            up, down = (
                Player.of(f"heuristic:simulations={SIMULATIONS},{spelling(weights)}")
                for weights in (history[-1] + nudge, history[-1] - nudge)
            )
            lead = play_match(up, down, State(), GAMES, step, workers).score - 0.5
            history.append(history[-1] + nudge * lead * (1 - 0.7 * step / steps))
    print(spelling(np.mean(history[steps // 2 :], axis=0)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
