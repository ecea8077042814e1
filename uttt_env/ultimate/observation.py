"""Between a position and its ten observation planes.

The planes of three cells side by side are the sum of two table rows: one for their marks, and one
for all that their board shares.
"""

import numpy as np

from uttt_env.games import operations
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Record, kernel
from uttt_env.kernels.intrinsics import scratch, view_as
from uttt_env.ultimate.rules import (
    ACTION_AT,
    BACKEND,
    BOARD_OF,
    FREE,
    MOST_BOARDS,
    POSITION,
    STANDARD,
    allowed_boards,
    drawn_boards,
    set_up,
    written_for,
)

written_for("standard", "backend", "most_boards")

SHAPE = (9, 9, 10)
OWN, OTHER, WON, LOST, DRAWN, FORCED, TO_MOVE, IS_O, IS_BACKEND, IS_MOST_BOARDS = range(10)

_PLANES = SHAPE[2]
_RUN = 3 * _PLANES  # bytes, written as two vectors that overlap
_LANES = 16
_STARTS = (0, _RUN - _LANES)


def _table(bits: Array, planes: slice) -> Array:
    table = np.zeros((len(bits), 3, _PLANES), np.int8)
    table[..., planes] = bits
    return table.ravel()


_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_MARKS = _table(_BITS[:64, :6].reshape(64, 2, 3).swapaxes(1, 2), slice(OWN, OTHER + 1))
_SHARED = _table(_BITS[:, None], slice(WON, None))
_CELLS = _BITS.astype(np.int8).ravel()  # eight bits as eight bytes


@operations.observe.implement(POSITION)
def _observe(position: Record, player: int, planes: Array) -> None:
    target = view_as(planes, np.int8)
    turn = (position.to_move == player) | player << 1
    rules = (position.rules == BACKEND) | (position.rules == MOST_BOARDS) << 1
    for board in range(9):
        own, other = position.marks[player, board], position.marks[1 - player, board]
        owner = (position.won[player] >> board & 1) | (position.won[1 - player] >> board & 1) << 1
        status = (drawn_boards(position) >> board & 1) | (position.forced == board) << 1
        shared = _RUN * (owner | status << 2 | turn << 4 | rules << 6)
        for cell in range(0, 9, 3):
            marks = _RUN * ((own >> cell & 7) | (other >> cell & 7) << 3)
            for start in _STARTS:
                run = simd.load(_MARKS, marks + start, _LANES) + simd.load(
                    _SHARED, shared + start, _LANES
                )
                simd.store(target, _PLANES * ACTION_AT[board, cell] + start, run)


@operations.write_mask.implement(POSITION)
def _write_mask(position: Record, player: int, mask: Array) -> None:
    can_move = (position.result == operations.ONGOING) & (position.to_move == player)
    boards = allowed_boards(position) * can_move
    for row in range(9):
        legal = 0
        for col in range(0, 9, 3):
            board = row // 3 * 3 + col // 3
            legal |= (position.playable[board] >> row % 3 * 3 & 7) * (boards >> board & 1) << col
        simd.store(mask, 9 * row, simd.load(_CELLS, 8 * (legal & 255), 8))
        mask[9 * row + 8] = legal >> 8


@kernel
def read_planes(planes: Array, record: Array, expected: Array) -> int:
    """Fill a zeroed record from `planes`. Return a plane that contradicts the rest, or -1."""
    player = 1 if planes[0, 0, IS_O] else 0
    to_move = player if planes[0, 0, TO_MOVE] else 1 - player
    rules = STANDARD
    if planes[0, 0, IS_BACKEND] or planes[0, 0, IS_MOST_BOARDS]:
        rules = BACKEND if planes[0, 0, IS_BACKEND] else MOST_BOARDS
    forced = FREE
    owners = scratch(81, np.int8)
    for action in range(81):
        cell = planes[action // 9, action % 9]
        owners[action] = player if cell[OWN] else 1 - player if cell[OTHER] else -1
        if cell[FORCED]:
            forced = BOARD_OF[action]
    set_up(record, owners, to_move, forced, rules)

    operations.observe(record[0], player, expected)
    for row, col, plane in np.ndindex(SHAPE):
        if planes[row, col, plane] != expected[row, col, plane]:
            return plane
    return -1
