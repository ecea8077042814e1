"""The compact network's sizes and its inputs: a few dozen set bits, as the mover sees the game."""

import numpy as np

from algorithms.games import plug_in
from algorithms.networks.tactics import TACTICAL_WORDS, pack, prospects, write_tactics
from uttt_env.errors import InputError
from uttt_env.games.grid import COMPLETING_CELLS, FULL
from uttt_env.kernels.compiler import Array, Record, inline, operation
from uttt_env.kernels.intrinsics import count_bits, lowest_bit, scratch
from uttt_env.ultimate.rules import (
    FREE,
    MOST_BOARDS,
    POSITION,
    STANDARD,
    drawn_boards,
)

MAX_HIDDEN = 8192
VALUE_UNITS = 32
CEILING = 4.0  # the first layer's ReLU is clipped here, which bounds the quantised sums

WORD_BITS = 36
PLAIN_WORDS = 12
MAX_WORDS = PLAIN_WORDS + TACTICAL_WORDS
_STRIDE = 4  # inputs that `append_bits` lists at once
LIST_SIZE = MAX_WORDS * WORD_BITS + _STRIDE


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
    for board in range(9):
        marks, blocks = position.marks[mover, board], position.marks[mover ^ 1, board]
        empty = position.playable[board]
        word = pack(
            marks, blocks, COMPLETING_CELLS[marks] & empty, COMPLETING_CELLS[blocks] & empty
        )
        words[board] = word if empty else 0

    own, other = prospects(position, mover), prospects(position, mover ^ 1)
    won, lost = position.won[mover], position.won[mover ^ 1]
    words[9] = pack(won, lost, drawn_boards(position), 1 << position.forced & FULL)
    words[10] = pack(own.keys, other.keys, own.dead, other.dead)

    word = (position.forced == FREE) | (own.lines == 0) << 1 | (other.lines == 0) << 2
    word |= 1 << 12 - count_bits(position.closed)  # bits 3 to 12
    if position.rules != STANDARD:
        word |= 1 << 12 + position.rules  # 13 and 14
    if position.rules == MOST_BOARDS:
        word |= 1 << 24 + count_bits(won) - count_bits(lost)  # 15 to 33
    words[11] = word
    write_tactics(position, own, other, words[PLAIN_WORDS:])
    return MAX_WORDS


@inline
def append_bits(numbers: Array, count: int, bits: int, first: int) -> int:
    """List the set bits, numbered from `first`, after `count` others. Return the new count.

    It writes several at a time, even past the last, since a branch on each would be mispredicted.
    """
    end = count + count_bits(bits)
    while True:
        for _ in range(_STRIDE):
            numbers[np.uint32(count)] = first + lowest_bit(bits)
            bits &= bits - 1
            count += 1
        if not bits:
            return end


@inline
def list_inputs(position: Record, inputs: Array) -> int:
    """Write the numbers of the inputs that are set, and count them."""
    words, count = scratch(MAX_WORDS, np.int64), 0
    for index in range(write_features(position, words)):
        count = append_bits(inputs, count, words[index], index * WORD_BITS)
    return count
