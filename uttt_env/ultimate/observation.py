"""Between a position and its ten observation planes."""

import numpy as np

from uttt_env.games import operations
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
    drawn_boards,
    set_up,
)

SHAPE = (9, 9, 10)
OWN, OTHER, WON, LOST, DRAWN, FORCED, TO_MOVE, IS_O, IS_BACKEND, IS_MOST_BOARDS = range(10)


@operations.observe.implement(POSITION)
def _observe(position: Record, player: int, planes: Array) -> None:
    # A cell's ten planes are written as five little-endian pairs.
    pairs = view_as(planes, np.uint16)
    turn = (position.to_move == player) | player << 8
    rules = (position.rules == BACKEND) | (position.rules == MOST_BOARDS) << 8
    for board in range(9):
        marks = position.marks[player, board] | position.marks[1 - player, board] << 16
        owner = (position.won[player] >> board & 1) | (position.won[1 - player] >> board & 1) << 8
        status = (drawn_boards(position) >> board & 1) | (position.forced == board) << 8
        for cell in range(9):
            at = 5 * ACTION_AT[board, cell]
            pairs[at] = (marks >> cell & 1) | (marks >> cell + 8 & 256)
            pairs[at + 1] = owner
            pairs[at + 2] = status
            pairs[at + 3] = turn
            pairs[at + 4] = rules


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
