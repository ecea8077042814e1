"""The cost model: a tiny network that predicts how many nodes it takes to settle a position.

A playing network says who will win, but of several good moves a solver needs the one with the
shortest proof. So this one learns from the solver's own work (`scripts/fit_proof_costs.py`), as in
Wu et al., "AlphaZero-based Proof Cost Network to Aid Game Solving" (2022).
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from algorithms.games.uttt.chances import expected_lines
from algorithms.games.uttt.small_boards import (
    CHANCES,
    DRAWN_KIND,
    KIND_CELLS,
    KIND_MARKS,
    winning_cells,
)
from uttt_env.games.grid import FULL, HAS_LINE, LINES, LINES_TOUCHED
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline
from uttt_env.kernels.intrinsics import count_bits, view_as
from uttt_env.ultimate.rules import FREE, MOST_BOARDS, deciding_boards, written_for

written_for("standard", "backend", "most_boards")

WEIGHTS_FILE = Path(__file__).with_name("costs.npy")
HEADS, INPUTS, UNITS, OUTPUTS = 4, 32, 16, 3
_TRAITS = 8
HEAD = np.dtype(
    [
        ("first", "<f4", (INPUTS * UNITS,)),
        ("first_bias", "<f4", (UNITS,)),
        ("second", "<f4", (OUTPUTS * UNITS,)),
        ("second_bias", "<f4", (UNITS,)),  # padded to a cache line
    ]
)


class CostModel(NamedTuple):
    traits: Array  # float32 [attacker, kind of board, trait]
    heads: Array


@functools.cache
def packaged_costs() -> CostModel:
    return CostModel(board_traits(), np.load(WEIGHTS_FILE))


def board_traits() -> Array:
    """What a board is worth to each side, in several ways. All are 0 for a drawn one."""
    sides = [_prospects(player) for player in range(2)]
    size = np.bitwise_count(KIND_CELLS) / 9
    traits = [np.column_stack([*own, *other[:-1], size]) for own, other in (sides, reversed(sides))]
    return np.array(traits, np.float32)


def _prospects(player: int) -> list[Array]:
    """[kind]: the chance of the board, room to win it, how near that is, and how hard to stop."""
    own, other = (KIND_MARKS[side, :, None] for side in (player, 1 - player))
    lines = np.array(LINES)
    missing = np.where(lines & other, np.inf, np.bitwise_count(lines & ~own)).min(axis=1)
    room = CHANCES[:, player] > 0

    marks = np.arange(512)
    stops = (HAS_LINE | 1 - HAS_LINE[FULL & ~marks]) != 0
    stopping = np.full(len(room), np.inf)
    for added in marks[np.bitwise_count(marks) <= 3]:  # more count as never
        works = (KIND_CELLS & added == added) & stops[other[:, 0] | added]
        stopping[works] = np.minimum(stopping[works], added.bit_count())
    return [CHANCES[:, player], room, room * 0.25**missing, room * (1 - 0.6**stopping)]


@inline
def write_inputs(
    traits: Array, position: Record, attacker: int, kinds: Array, threats: Any, inputs: Array
) -> None:
    """`threats` are the boards that one mark would win, for the mover and for the other side."""
    rows = traits[np.uint8(attacker)]
    a, b, c = _row(rows, kinds[0]), _row(rows, kinds[1]), _row(rows, kinds[2])
    d, e, f = _row(rows, kinds[3]), _row(rows, kinds[4]), _row(rows, kinds[5])
    g, h, i = _row(rows, kinds[6]), _row(rows, kinds[7]), _row(rows, kinds[8])
    simd.store(inputs, 0, expected_lines((a, b, c, d, e, f, g, h, i)) + 0.001)
    bits = simd.load(view_as(inputs, np.int32), 0, _TRAITS)
    simd.store(inputs, 0, simd.to_float(bits) * 2.0**-23 - 127.0)  # about its log2
    simd.store(inputs, 8, a + b + c + d + e + f + g + h + i)

    mover, closed = position.to_move, position.closed
    is_free, board = position.forced == FREE, min(position.forced, np.uint8(8))
    simd.store(inputs, 16, _row(rows, np.uint16(DRAWN_KIND) if is_free else kinds[board]))
    cells = 0 if is_free else np.int64(position.playable[board])
    can_win = cells & np.int64(winning_cells(position, mover, board)) != 0
    fatal = threats[1] & np.int64(deciding_boards(position, mover ^ 1))
    live_lines = LINES_TOUCHED[1 << board] & ~LINES_TOUCHED[closed & ~position.won[attacker]]
    inputs[24] = is_free
    inputs[25] = count_bits(threats[0]) if is_free else can_win
    inputs[26] = count_bits(cells & ~closed & ~threats[1])  # moves that give nothing away
    inputs[27] = count_bits(cells & ~(fatal | closed * (fatal != 0)))  # that do not lose at once
    inputs[28] = count_bits(cells & closed)  # that give a free move
    inputs[29] = count_bits(live_lines) * can_win
    inputs[30] = count_bits(closed)
    inputs[31] = fatal != 0


@inline
def head_of(position: Record, attacker: int) -> Int:
    return np.uint8(2 * (position.rules == MOST_BOARDS) + (position.to_move == attacker))


@inline
def predict(head: Record, inputs: Array) -> tuple[float, float, float]:
    """The log odds that the attacker wins; the log of the nodes to show it, and to refute it."""
    units = simd.load(head.first_bias, 0, UNITS)
    for at in range(0, INPUTS, 2):
        units += (
            simd.load(head.first, at * UNITS, UNITS) * inputs[at]
            + simd.load(head.first, (at + 1) * UNITS, UNITS) * inputs[at + 1]
        )
    units = simd.maximum(units, 0)
    return _output(head, units, 0), _output(head, units, 1), _output(head, units, 2)


@inline
def _output(head: Record, units: Any, index: int) -> float:
    weights = simd.load(head.second, index * UNITS, UNITS)
    return simd.total(units * weights) + head.second_bias[index]


@inline
def _row(rows: Array, kind: Int) -> Any:
    return simd.load(rows[kind], 0, _TRAITS)
