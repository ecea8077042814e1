"""The linear policy inside kernels: for self-play, and for the playouts of UCT."""

import math
from typing import Any, NamedTuple

import numpy as np

from algorithms.games.features import MAX_FEATURES, move_features
from algorithms.search.uct import play_out
from uttt_env.games.operations import MAX_ACTIONS, ONGOING, legal_moves, outcome, play
from uttt_env.kernels.compiler import Array, Record, inline
from uttt_env.kernels.intrinsics import scratch
from uttt_env.kernels.rng import random_fraction


@inline
def write_chances(weights: Array, position: Record, actions: Array, chances: Array) -> int:
    """Write the legal actions with the probability of each, and count them."""
    values = scratch(MAX_FEATURES, np.float32)
    count, highest, total = legal_moves(position, actions), -np.inf, 0.0
    for index in range(count):
        move_features(position, actions[index], values)
        score = 0.0
        for feature in range(len(weights)):
            score += weights[feature] * values[feature]
        chances[index], highest = score, max(highest, score)
    for index in range(count):
        chances[index] = math.exp(chances[index] - highest)
        total += chances[index]
    for index in range(count):
        chances[index] /= total
    return count


@inline
def draw(chances: Array, count: int, rng: Array) -> int:
    """An index below `count`, at random."""
    left = random_fraction(rng)
    for index in range(count - 1):
        left -= chances[index]
        if left < 0:
            return index
    return count - 1


class LinearPlayout(NamedTuple):
    """Both sides follow the linear policy to the end of the game."""

    weights: Array


@play_out.implement(LinearPlayout)
def _play_out(playout: Any, position: Record, rng: Array) -> float:
    actions, chances = scratch(MAX_ACTIONS, np.uint8), scratch(MAX_ACTIONS, np.float64)
    while position.result == ONGOING:
        count = write_chances(playout.weights, position, actions, chances)
        play(position, actions[draw(chances, count, rng)])
    return float(outcome(position, 0))
