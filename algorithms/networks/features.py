"""The compact network's inputs: a few dozen set bits, always as the mover sees the position."""

from typing import Any

import numpy as np

from algorithms.games import plug_in
from uttt_env.errors import InputError
from uttt_env.games.grid import COMPLETING_CELLS, FULL, has_room_for_line
from uttt_env.kernels.compiler import Array, Record, kernel, operation
from uttt_env.kernels.intrinsics import count_bits, lowest_bit, scratch
from uttt_env.ultimate.rules import (
    FREE,
    MOST_BOARDS,
    POSITION,
    STANDARD,
    drawn_boards,
)

WORD_BITS = 36
MAX_WORDS = 12


def count_features(game: str) -> int:
    """How many inputs a game has. This also loads a companion's `write_features`."""
    words = MAX_WORDS if game == "uttt" else plug_in(game, "FEATURE_WORDS")
    if not words:
        raise InputError(f"the compact network has no inputs for {game}")
    return words * WORD_BITS


@operation
def write_features(position: Record, words: Array) -> int:
    """Write the game's feature words, of WORD_BITS bits each, and count them."""
    raise NotImplementedError


@write_features.implement(POSITION)
def _write_features(position: Record, words: Array) -> int:
    mover = position.to_move
    own_dead = other_dead = 0  # open boards that a player can no longer win
    for board in range(9):
        own, other = position.marks[mover, board], position.marks[mover ^ 1, board]
        empty = position.playable[board]
        own_wins, other_wins = COMPLETING_CELLS[own] & empty, COMPLETING_CELLS[other] & empty
        word = own | other << 9 | own_wins << 18 | other_wins << 27
        words[board] = word if empty else 0
        own_dead |= (not has_room_for_line(other)) << board
        other_dead |= (not has_room_for_line(own)) << board

    won, lost = position.won[mover], position.won[mover ^ 1]
    open_boards = FULL & ~position.closed
    forced = 1 << position.forced & FULL
    words[9] = won | lost << 9 | drawn_boards(position) << 18 | forced << 27

    own_wins = COMPLETING_CELLS[won] & open_boards & ~own_dead
    other_wins = COMPLETING_CELLS[lost] & open_boards & ~other_dead
    dead = (own_dead & open_boards) | (other_dead & open_boards) << 9
    words[10] = own_wins | other_wins << 9 | dead << 18

    own_hope = has_room_for_line(own_dead & open_boards | position.closed & ~won)
    other_hope = has_room_for_line(other_dead & open_boards | position.closed & ~lost)
    word = (position.forced == FREE) | (not own_hope) << 1 | (not other_hope) << 2
    word |= 1 << 3 + count_bits(open_boards)  # bits 3 to 12
    if position.rules != STANDARD:
        word |= 1 << 12 + position.rules  # 13 and 14
    if position.rules == MOST_BOARDS:
        word |= 1 << 24 + count_bits(won) - count_bits(lost)  # 15 to 33
    words[11] = word
    return 12


@kernel
def write_inputs(positions: Array, inputs: Array) -> None:
    """The features as rows of 0 and 1, for torch. `inputs` must start as zeros."""
    words: Any = scratch(MAX_WORDS, np.int64)
    for row, position in enumerate(positions):
        for index in range(write_features(position, words)):
            bits = words[index]
            while bits:
                inputs[row, index * WORD_BITS + lowest_bit(bits)] = 1
                bits &= bits - 1
