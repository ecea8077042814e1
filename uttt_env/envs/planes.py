"""Observations and masks by table and vector: `State.observe`, at the vector env's speed.

The planes of three cells side by side are the sum of two table rows: one for their marks, and one
for all that their board shares.
"""

import numpy as np

from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Record, inline
from uttt_env.kernels.intrinsics import view_as
from uttt_env.ultimate.observation import OTHER, OWN, SHAPE, WON
from uttt_env.ultimate.rules import ACTION_AT, BACKEND, MOST_BOARDS, allowed_boards, drawn_boards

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


@inline
def write_planes(position: Record, player: int, planes: Array) -> None:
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


@inline
def write_mask(position: Record, can_move: bool, mask: Array) -> None:
    boards = allowed_boards(position) * can_move
    for row in range(9):
        legal = 0
        for col in range(0, 9, 3):
            board = row // 3 * 3 + col // 3
            legal |= (position.playable[board] >> row % 3 * 3 & 7) * (boards >> board & 1) << col
        simd.store(mask, 9 * row, simd.load(_CELLS, 8 * (legal & 255), 8))
        mask[9 * row + 8] = legal >> 8
