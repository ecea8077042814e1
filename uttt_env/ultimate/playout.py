"""Uniformly random play to the end of a game, which is where plain MCTS spends its time."""

import numpy as np

from uttt_env.games import operations
from uttt_env.games.grid import NTH_CELL
from uttt_env.games.operations import ONGOING
from uttt_env.kernels.compiler import Array, Int, Record, inline
from uttt_env.kernels.intrinsics import count_bits, scratch
from uttt_env.kernels.rng import random_below
from uttt_env.ultimate.rules import FREE, POSITION, place

_ONES = 0x0101010101010101
_HIGH_BITS = -0x7F7F7F7F7F7F7F80  # 0x8080808080808080


@inline
def _random_cell(position: Record, board: Int, rng: Array) -> Int:
    cells = position.playable[board]
    return NTH_CELL[cells, np.uint8(random_below(rng, count_bits(cells)))]


@inline
def _random_board(position: Record, rng: Array) -> Int:
    """Each board is as likely as its share of the playable cells. There is no branch to mispredict:
    one multiplication leaves running totals in eight bytes, and one subtraction compares them."""
    counts = 0
    for board in range(8):
        counts |= count_bits(position.playable[board]) << 8 * board
    totals = counts * _ONES
    pick = random_below(rng, (totals >> 56) + count_bits(position.playable[8]))
    return np.uint8(count_bits((pick * _ONES | _HIGH_BITS) - totals & _HIGH_BITS))


@operations.play_random.implement(POSITION)
def _play_random(position: Record, rng: Array) -> None:
    board = position.forced if position.forced != FREE else _random_board(position, rng)
    place(position, board, _random_cell(position, board, rng))


@operations.play_to_end.implement(POSITION)
def _play_to_end(position: Record, rng: Array) -> None:
    """A board cannot change until it is played, so its next cell is drawn ahead of time. The next
    move then waits for one load, not for a whole draw."""
    next_cell = scratch(9, np.uint8)
    for each in range(9):
        next_cell[each] = _random_cell(position, each, rng)
    board = position.forced
    if board == FREE:
        board = _random_board(position, rng)
    while position.result == ONGOING:
        cell = next_cell[board]
        place(position, board, cell)
        next_cell[board] = _random_cell(position, board, rng)
        board = cell if position.playable[cell] else _random_board(position, rng)
