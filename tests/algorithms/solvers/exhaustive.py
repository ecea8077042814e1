"""The oracle: every line played to its end, with no pruning."""

import functools

import numpy as np

from tests.helpers import random_game


@functools.cache
def true_value(state):
    if state.is_over:
        return 0 if state.winner is None else 1 if state.winner == state.to_move else -1
    return max(-true_value(state.play(action)) for action in state.legal_actions())


@functools.cache
def endgames(rules, games=250, cells=9):
    """The unfinished positions of random games that have few playable cells."""
    states = [state for seed in range(games) for state in random_game(seed, rules)[0][-cells:-1]]
    counts = np.bitwise_count(states[0].records(states)["playable"]).sum(axis=1)
    return [state for state, count in zip(states, counts, strict=True) if count <= cells]
