"""The pattern network's inputs: each small board's pattern, the large board, and the tactics.

A 3×3 grid has a code in base 3, whose digit is 1 for the viewer's mark and 2 for the opponent's.
"""

import numpy as np

from algorithms.games.uttt.inputs import read_planes
from algorithms.games.uttt.small_boards import threats_of
from uttt_env.games.grid import CELLS_ON_LINES, COMPLETING_CELLS, FULL, HAS_LINE, LINES_TOUCHED
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import scratch, view_as
from uttt_env.ultimate.rules import BACKEND, FREE, MOST_BOARDS, POSITION, deciding_boards

POWERS = 3 ** np.arange(9)
BITS = (np.arange(512)[:, None] >> np.arange(9) & 1).astype(np.uint8)  # [nine bits, cell]
CODES = (BITS @ POWERS).astype(np.uint16)  # [nine bits]: the code of those marks alone
# [code]: each side's marks, as nine bits
OWN, OTHER = ((np.arange(3**9)[:, None] // POWERS % 3 == n) @ (1 << np.arange(9)) for n in (1, 2))

_EMPTY = FULL & ~(OWN | OTHER)
_IS_OPEN = (HAS_LINE[OWN] | HAS_LINE[OTHER] == 0) & (_EMPTY != 0)

# An open board has one of 11,093 patterns. NO_BOARD stands for the forced board of a free move.
WON, LOST, DRAWN, NO_BOARD, PATTERN_COUNT = range(_IS_OPEN.sum(), _IS_OPEN.sum() + 5)
PATTERNS = np.select(  # [code]
    [_IS_OPEN, HAS_LINE[OWN] != 0, HAS_LINE[OTHER] != 0], [_IS_OPEN.cumsum() - 1, WON, LOST], DRAWN
).astype(np.uint16)

# [pattern, input]: each side's marks, each side's winning cells, and the four other patterns
_CELLS = np.column_stack([OWN, OTHER, *(COMPLETING_CELLS[side] & _EMPTY for side in (OWN, OTHER))])
PATTERN_INPUTS = np.zeros((PATTERN_COUNT, 40), np.float32)
PATTERN_INPUTS[:WON, :36] = BITS[_CELLS[_IS_OPEN]].reshape(-1, 36)
PATTERN_INPUTS[WON:, 36:] = np.eye(4)

# [code of the large board, with 2 for any closed board that is not the player's]: as nine bits
# each, the open boards that would win the game, and those on a line that is still possible
PROSPECTS = (
    np.column_stack([COMPLETING_CELLS[OWN], CELLS_ON_LINES[255 & ~LINES_TOUCHED[OTHER]]])
    & _EMPTY[:, None]
).astype(np.uint16)
WHOLE_INPUTS = 8 * 9 + 2  # four groups of prospects, four of tactics, and the rule set


@inline
def code_of(own: Int, other: Int) -> Int:
    return np.uint16(CODES[np.uint16(own)] + 2 * CODES[np.uint16(other)])


@inline
def pattern_of(position: Record, viewer: Int, board: Int) -> Int:
    return PATTERNS[code_of(position.marks[viewer, board], position.marks[viewer ^ 1, board])]


@inline
def forced_pattern(position: Record) -> Int:
    if position.forced == FREE:
        return np.uint16(NO_BOARD)
    return pattern_of(position, position.to_move, position.forced)


@inline
def prospects_of(position: Record, viewer: Int, group: int) -> Int:
    """One of four groups of nine bits: the viewer's two PROSPECTS, and then the opponent's."""
    won = position.won[viewer ^ group >> 1]
    return PROSPECTS[code_of(won, position.closed & ~won), group & 1]


@inline
def tactics_of(position: Record, own_threats: Int, other_threats: Int) -> tuple[Int, Int, Int, Int]:
    """Four groups of nine bits, as `_tactics` in `networks/pattern_inputs.py` defines them."""
    mover, closed = position.to_move, np.int64(position.closed)
    own_deciding = np.int64(deciding_boards(position, mover))
    other_deciding = np.int64(deciding_boards(position, mover ^ 1))
    fatal = other_deciding & other_threats
    flags = np.int64(own_deciding & own_threats != 0) | np.int64(fatal != 0) << 1
    if position.forced == FREE:
        return 0, 0, 0, flags

    forced, cells = 1 << np.int64(position.forced), np.int64(position.playable[position.forced])
    winning = np.int64(COMPLETING_CELLS[position.marks[mover, position.forced]])
    safe, quiet = cells & ~(fatal | closed * (fatal != 0)), cells & ~(other_threats | closed)
    flags |= (
        np.int64(forced & own_deciding != 0) << 2
        | np.int64(forced & other_deciding != 0) << 3
        | np.int64(safe & winning != 0) << 4
        | np.int64(quiet & winning != 0) << 5
        | np.int64(safe == 0) << 6
        | np.int64(quiet == 0) << 7
        | np.int64(cells & ~closed == 0) << 8
    )
    return forced, safe, quiet, flags


@kernel
def list_patterns(observations: Array, boards: Array, whole: Array) -> None:
    """Write each observation's ten patterns, and its WHOLE_INPUTS."""
    records = scratch(1, POSITION)
    for row, planes in enumerate(observations):
        view_as(records, np.uint8)[:] = 0
        position, inputs = records[0], whole[row]
        read_planes(position, planes)
        for board in range(9):
            boards[row, board] = pattern_of(position, 0, board)
        boards[row, 9] = forced_pattern(position)
        tactics = tactics_of(position, threats_of(position, 0), threats_of(position, 1))
        for group in range(4):
            prospects = prospects_of(position, 0, group)
            for bit in range(9):
                inputs[9 * group + bit] = prospects >> bit & 1
                inputs[36 + 9 * group + bit] = tactics[group] >> bit & 1
        inputs[72], inputs[73] = position.rules == BACKEND, position.rules == MOST_BOARDS
