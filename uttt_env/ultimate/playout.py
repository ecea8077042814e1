"""Uniformly random play, which is where plain MCTS spends its time."""

import numpy as np

from uttt_env.games import operations
from uttt_env.games.grid import FULL, HAS_LINE, NTH_CELL
from uttt_env.games.operations import ONGOING, random_result_move_by_move
from uttt_env.kernels.compiler import Array, Int, Record, inline
from uttt_env.kernels.intrinsics import count_bits, scratch
from uttt_env.kernels.rng import random_below
from uttt_env.ultimate.rules import BACKEND, FREE, POSITION, place, result_after, written_for

written_for("standard", "backend", "most_boards")

_ONES = 0x0101010101010101
_HIGH_BITS = -0x7F7F7F7F7F7F7F80  # 0x8080808080808080


@inline
def _random_cell(cells: Int, rng: Array) -> Int:
    return NTH_CELL[np.uint16(cells), np.uint8(random_below(rng, count_bits(cells)))]


@inline
def _count_playable(position: Record) -> tuple[int, int]:
    """The playable cells of the first eight boards, a byte each, and of all nine together."""
    counts = 0
    for board in range(8):
        counts |= count_bits(position.playable[board]) << 8 * board
    return counts, (counts * _ONES >> 56) + count_bits(position.playable[8])


@inline
def _random_board(counts: int, total: int, rng: Array) -> Int:
    """Each board is as likely as its share of the playable cells, with no branch to mispredict:
    one multiplication leaves running totals in eight bytes, and one subtraction compares them."""
    passed = (random_below(rng, total) * _ONES | _HIGH_BITS) - counts * _ONES
    return np.uint8(count_bits(passed & _HIGH_BITS))


@inline
def _next_board(position: Record, rng: Array) -> Int:
    if position.forced != FREE:
        return position.forced
    counts, total = _count_playable(position)
    return _random_board(counts, total, rng)


@operations.play_random.implement(POSITION)
def _play_random(position: Record, rng: Array) -> None:
    board = _next_board(position, rng)
    place(position, board, _random_cell(position.playable[board], rng))


@operations.random_result.implement(POSITION)
def _random_result(position: Record, rng: Array) -> Int:
    """The rules again, with a third less time spent waiting.

    A board cannot change until it is played, so its next cell is drawn ahead of time, and closing
    a board takes no branch. Rules that watch for drawn lines take the plain way.
    """
    if position.rules == BACKEND or position.result != ONGOING:
        return random_result_move_by_move(position, rng)
    next_cell = scratch(9, np.uint8)
    for each in range(9):
        next_cell[each] = _random_cell(position.playable[each], rng)
    counts, total = _count_playable(position)
    mover, board = position.to_move, _next_board(position, rng)
    won, lost = np.int64(position.won[mover]), np.int64(position.won[mover ^ 1])
    while True:
        cell, before = next_cell[board], position.playable[board]
        marks = position.marks[mover, board] | 1 << cell
        is_won = np.int64(HAS_LINE[np.uint16(marks)])
        playable = (before ^ 1 << cell) & is_won - 1
        position.marks[mover, board], position.playable[board] = marks, playable
        next_cell[board] = _random_cell(playable, rng)
        gone = count_bits(before ^ playable)
        total -= gone
        counts -= gone << 4 * board << 4 * board  # in two steps, so that board 8 shifts out
        won |= is_won << board
        if HAS_LINE[np.uint16(won)]:
            return mover
        won, lost, mover, board = lost, won, np.uint8(mover ^ 1), cell
        if not position.playable[board]:
            if not total:
                position.won[mover], position.won[mover ^ 1], position.closed = won, lost, FULL
                return np.uint8(result_after(position, mover ^ 1))
            board = _random_board(counts, total, rng)
