"""A static evaluation of Ultimate Tic-Tac-Toe, and playouts that follow it."""

import math
from typing import Any, NamedTuple

import numpy as np

from algorithms.search.uct import play_out
from uttt_env.games.grid import CENTRE, CORNERS, FULL, HAS_LINE, LINES_TOUCHED, LINES_WITH_TWO
from uttt_env.games.operations import ONGOING, outcome, play_random
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.kernels.intrinsics import count_bits, lowest_bit
from uttt_env.kernels.rng import random_bits, random_fraction
from uttt_env.ultimate.rules import FREE, allowed_boards, place


class Weights(NamedTuple):
    """What each feature is worth. A feature is one player's count less the other's."""

    boards_won: float = 0.55
    large_threats: float = 0.55  # lines of two won boards and an open one
    large_blocks: float = 0.2  # lines where a won board stops two of the opponent's
    centre_board: float = 0.2
    corner_boards: float = 0.03
    centre_cells: float = -0.02  # in open boards, as are small threats and blocks
    free_move: float = 0.3
    small_threats: float = 0.08  # lines of two marks and an empty cell
    small_blocks: float = 0.02  # lines where a mark stops two of the opponent's


@inline
def _threats(own: int, blocked: int) -> int:
    return count_bits(LINES_WITH_TWO[own] & ~LINES_TOUCHED[blocked])


@inline
def _blocks(own: int, other: int) -> int:
    return count_bits(LINES_WITH_TWO[other] & LINES_TOUCHED[own])


@inline
def _large_score(weights: Weights, own: int, other: int, closed: int) -> float:
    threats = _threats(own, closed & ~own) - _threats(other, closed & ~other)
    return (
        weights.boards_won * (count_bits(own) - count_bits(other))
        + weights.large_threats * threats
        + weights.large_blocks * (_blocks(own, other) - _blocks(other, own))
        + weights.centre_board * (count_bits(own & CENTRE) - count_bits(other & CENTRE))
        + weights.corner_boards * (count_bits(own & CORNERS) - count_bits(other & CORNERS))
    )


@inline
def _small_score(weights: Weights, own: int, other: int) -> float:
    return (
        weights.centre_cells * (count_bits(own & CENTRE) - count_bits(other & CENTRE))
        + weights.small_threats * (_threats(own, other) - _threats(other, own))
        + weights.small_blocks * (_blocks(own, other) - _blocks(other, own))
    )


@inline
def static_score(weights: Weights, position: Record) -> float:
    """The weighted sum of the features, for the player to move."""
    mover = position.to_move
    score = _large_score(weights, position.won[mover], position.won[mover ^ 1], position.closed)
    for board in range(9):
        if position.playable[board]:
            own, other = position.marks[mover, board], position.marks[mover ^ 1, board]
            score += _small_score(weights, own, other)
    return score + weights.free_move * (position.forced == FREE)


@kernel
def score_of(weights: Weights, record: Array) -> float:
    return static_score(weights, record[0])


@inline
def _gain(weights: Weights, position: Record, board: int, cell: int) -> float:
    """How much a move changes the mover's score, but for a term that all moves share."""
    mover = position.to_move
    own, other = position.marks[mover, board], position.marks[mover ^ 1, board]
    marked, closed = own | 1 << cell, position.closed
    gain = -_small_score(weights, own, other)
    if HAS_LINE[marked] or marked | other == FULL:
        won, lost = position.won[mover], position.won[mover ^ 1]
        gain -= _large_score(weights, won, lost, closed)
        won |= HAS_LINE[marked] << board
        closed |= 1 << board
        gain += 1e6 if HAS_LINE[won] else _large_score(weights, won, lost, closed)
    else:
        gain += _small_score(weights, marked, other)
    return gain - weights.free_move * (closed >> cell & 1)


@inline
def play_greedy(weights: Weights, position: Record, rng: Array) -> None:
    """Play the move that wins or leaves the best score. Ties are broken at random."""
    best_board, best_cell, best_gain = 0, 0, -np.inf
    boards = allowed_boards(position)
    while boards:
        board = lowest_bit(boards)
        boards &= boards - 1
        cells = position.playable[board]
        while cells:
            cell = lowest_bit(cells)
            cells &= cells - 1
            gain = _gain(weights, position, board, cell) + random_bits(rng) * 2.0**-60
            if gain > best_gain:
                best_board, best_cell, best_gain = board, cell, gain
    place(position, best_board, best_cell)


class GreedyPlayout(NamedTuple):
    """Epsilon-greedy moves, and the static evaluation if the game outlasts `depth` of them."""

    weights: Weights
    bias: float  # the chance of the greedy move
    depth: int


@play_out.implement(GreedyPlayout)
def _play_out_greedily(playout: Any, position: Record, rng: Array) -> float:
    for _ in range(playout.depth):
        if position.result != ONGOING:
            break
        if random_fraction(rng) < playout.bias:
            play_greedy(playout.weights, position, rng)
        else:
            play_random(position, rng)
    if position.result != ONGOING:
        return float(outcome(position, 0))
    value = math.tanh(static_score(playout.weights, position))
    return value if position.to_move == 0 else -value
