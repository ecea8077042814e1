"""What the compact network and the linear policy see of tic-tac-toe. `minimax` needs no score."""

import numpy as np

from algorithms.games.features import BoardFeatures, fields, move_features, state_features
from algorithms.games.inputs import read_observation, write_inputs
from uttt_env.companions.tictactoe import POSITION, empty_cells
from uttt_env.games.grid import CENTRE, COMPLETING_CELLS, CORNERS
from uttt_env.kernels.compiler import Array, Record, inline
from uttt_env.kernels.intrinsics import count_bits, view_as

INPUT_WORDS = 1
FEATURES = BoardFeatures(
    "tictactoe",
    moves={
        "wins": "completes a line",
        "blocks": "stops the opponent from completing a line",
        "threatens": "leaves a line one mark short",
        "forks": "leaves two lines one mark short",
        "allows_fork": "lets the opponent fork",
        "centre": "takes the centre",
        "corner": "takes a corner",
    },
    state={
        "constant": "always 1",
        "can_win": "the mover can complete a line",
        "is_forked": "the opponent has two ways to complete a line, and the mover none",
        "centre_lead": "1 if the mover holds the centre, -1 if the opponent does",
        "moved_first": "the mover began the game",
    },
)
_MOVE, _STATE = fields(FEATURES.moves), fields(FEATURES.state)


@inline
def _sides(position: Record) -> tuple[int, int, int]:
    """The mover's cells, the opponent's, and the empty ones."""
    mover = position.to_move
    return position.marks[mover], position.marks[mover ^ 1], empty_cells(position)


@inline
def _forks(marks: int, empty: int) -> bool:
    return count_bits(COMPLETING_CELLS[marks] & empty) > 1


@write_inputs.implement(POSITION)
def _write_inputs(position: Record, words: Array) -> int:
    own, other, empty = _sides(position)
    own_wins, other_wins = COMPLETING_CELLS[own] & empty, COMPLETING_CELLS[other] & empty
    words[0] = own | other << 9 | own_wins << 18 | other_wins << 27
    return INPUT_WORDS


@read_observation.implement(POSITION)
def _read_observation(position: Record, planes: Array) -> None:
    for action, side in np.ndindex(9, 2):
        position.marks[side] |= (planes[action // 3, action % 3, side] != 0) << action


@move_features.implement(POSITION)
def _move_features(position: Record, action: int, values: Array) -> None:
    move, cell = view_as(values, _MOVE)[0], 1 << action
    own, other, empty = _sides(position)
    left = empty & ~cell
    threats = COMPLETING_CELLS[own | cell] & left
    move.wins = COMPLETING_CELLS[own] & cell != 0
    move.blocks = COMPLETING_CELLS[other] & cell != 0
    move.threatens = threats != 0
    move.forks = _forks(own | cell, left)
    move.centre = cell & CENTRE != 0
    move.corner = cell & CORNERS != 0
    move.allows_fork = 0
    replies = 0 if move.wins or move.forks else threats if threats else left
    for reply in range(9):
        if replies >> reply & 1 and _forks(other | 1 << reply, left):
            move.allows_fork = 1


@state_features.implement(POSITION)
def _state_features(position: Record, values: Array) -> None:
    state = view_as(values, _STATE)[0]
    own, other, empty = _sides(position)
    state.constant = 1
    state.can_win = COMPLETING_CELLS[own] & empty != 0
    state.is_forked = _forks(other, empty) and not state.can_win
    state.centre_lead = count_bits(own & CENTRE) - count_bits(other & CENTRE)
    state.moved_first = count_bits(own) == count_bits(other)
