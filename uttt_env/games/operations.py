"""All that a search may ask of a two-player board game.

A game's position is a NumPy record. Its first two bytes are the fields `to_move` and `result`, and
equal positions have equal bytes. The game implements these operations for its dtype, and every
search then works on it.
"""

import numpy as np

from uttt_env.kernels.compiler import Array, Int, Record, inline, operation
from uttt_env.kernels.intrinsics import scratch
from uttt_env.kernels.rng import random_below

# Values of `result`, besides 0 and 1 for the winner.
DRAW = 2
ONGOING = 3

MAX_ACTIONS = 255
MAX_PLIES = 255


@operation
def legal_moves(position: Record, actions: Array) -> int:
    """Write the legal actions of an unfinished game, in any fixed order, and count them."""
    raise NotImplementedError


@operation
def is_legal(position: Record, action: int) -> bool:
    """Whether an action, already known to be in range, can be played in an unfinished game."""
    raise NotImplementedError


@operation
def play(position: Record, action: int) -> None:
    """Make a legal move in place."""
    raise NotImplementedError


@operation
def observe(position: Record, player: int, planes: Array) -> None:
    """Write every entry of `player`'s observation into `planes`, indexed [row, col, plane]."""
    raise NotImplementedError


@operation
def transform(position: Record, symmetry: int) -> None:
    """Rotate or mirror in place, moving each action as the game's `action_symmetries` says."""
    raise NotImplementedError


# The next four have default bodies. A game needs its own only to be searched faster.


@operation
def evident_result(position: Record) -> Int:
    """The `result` of best play, where that takes no search to see, and otherwise ONGOING.

    A win for the mover counts only if some move ends the game with it.
    """
    raise NotImplementedError


@operation
def write_mask(position: Record, player: int, mask: Array) -> None:
    """Set `mask` to 1 for the actions that `player` may take now, and to 0 elsewhere."""
    raise NotImplementedError


@operation
def play_random(position: Record, rng: Array) -> None:
    """Make a uniformly random legal move in place."""
    raise NotImplementedError


@operation
def random_result(position: Record, rng: Array) -> Int:
    """The `result` of random play to the end, which may leave anything in `position`."""
    raise NotImplementedError


@evident_result.implement(None)
def _evident_result(position: Record) -> Int:
    return position.result


@inline
def random_move(position: Record, rng: Array) -> int:
    actions = scratch(MAX_ACTIONS, np.uint8)
    return actions[random_below(rng, legal_moves(position, actions))]


@play_random.implement(None)
def _play_random(position: Record, rng: Array) -> None:
    play(position, random_move(position, rng))


@inline
@random_result.implement(None)
def random_result_move_by_move(position: Record, rng: Array) -> Int:
    while position.result == ONGOING:
        play_random(position, rng)
    return position.result


@inline
def outcome(position: Record, player: int) -> int:
    """1, 0 or -1: how a finished game ended for `player`."""
    return (position.result == player) - (position.result == 1 - player)


@write_mask.implement(None)
def _write_mask(position: Record, player: int, mask: Array) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    if position.result == ONGOING and position.to_move == player:
        actions = scratch(MAX_ACTIONS, np.uint8)
        for index in range(legal_moves(position, actions)):
            mask[actions[index]] = 1
