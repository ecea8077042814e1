"""The rules, on bitboards: nine bits for each small board, and nine for the large one."""

import numpy as np

from uttt_env.games import operations
from uttt_env.games.grid import (
    CELL_SYMMETRIES,
    COMPLETING_CELLS,
    FULL,
    HAS_LINE,
    MARK_SYMMETRIES,
    has_room_for_line,
)
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import copy_of, count_bits, lowest_bit

RULE_SETS = ("standard", "backend", "most_boards")
STANDARD, BACKEND, MOST_BOARDS = range(3)
CELLS = 81  # so no position has more moves, and no game is longer
FREE = 9  # as `forced`: the mover may choose any open board

POSITION = np.dtype(
    [
        ("to_move", np.uint8),
        ("result", np.uint8),
        ("forced", np.uint8),  # the board that must be played, or FREE
        ("rules", np.uint8),
        ("won", np.uint16, (2,)),  # [player]: boards
        ("closed", np.uint16),  # boards that are won or full
        ("playable", np.uint16, (9,)),  # [board]: empty cells, or none once it is closed
        ("marks", np.uint16, (2, 9)),  # [player, board]: cells
    ],
    align=True,
)

ACTION_AT = np.arange(81, dtype=np.uint8).reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)
BOARD_OF, CELL_OF = np.divmod(ACTION_AT.ravel().argsort().astype(np.uint8), 9)


def written_for(*known: str) -> None:
    """Name the rule sets that a file's kernels handle, at its top. Any other stops its import.

    A kernel tests for the rule sets that it knows, so it would play a new one as `standard`.
    """
    if others := [name for name in RULE_SETS if name not in known]:
        raise NotImplementedError(f"these kernels do not know the rules {', '.join(others)}")


written_for("standard", "backend", "most_boards")


@inline
def place(position: Record, board: int, cell: int) -> None:
    """Make a legal move in place."""
    mover = position.to_move
    marks = position.marks[mover, board] | 1 << cell
    playable = position.playable[board] & ~(1 << cell)
    position.marks[mover, board] = marks
    position.playable[board] = playable
    position.to_move = mover ^ 1
    if HAS_LINE[marks] | (playable == 0):
        position.won[mover] |= HAS_LINE[marks] << board
        position.closed |= 1 << board
        position.playable[board] = 0
        position.result = result_after(position, mover)
    is_free = (position.closed >> cell & 1) | (position.result != ONGOING)
    position.forced = FREE if is_free else cell


@inline
def drawn_boards(position: Record) -> int:
    return position.closed & ~(position.won[0] | position.won[1])


@inline
def result_after(position: Record, last_mover: Int) -> int:
    if HAS_LINE[position.won[last_mover]]:
        return last_mover
    if position.rules == BACKEND and HAS_LINE[drawn_boards(position)]:
        return DRAW
    if position.closed != FULL:
        return ONGOING
    lead = count_bits(position.won[0]) - count_bits(position.won[1])
    if position.rules != MOST_BOARDS or lead == 0:
        return DRAW
    return 0 if lead > 0 else 1


@kernel
def set_up(record: Array, owners: Array, to_move: int, forced: int, rules: int) -> None:
    """Fill a zeroed record from `owners`, which holds 0, 1 or -1 (empty) for each action."""
    position = record[0]
    position.to_move = to_move
    position.rules = rules
    for action in range(81):
        if owners[action] >= 0:
            position.marks[owners[action], BOARD_OF[action]] |= 1 << CELL_OF[action]
    for board in range(9):
        crosses, noughts = position.marks[0, board], position.marks[1, board]
        position.won[0] |= HAS_LINE[crosses] << board
        position.won[1] |= HAS_LINE[noughts] << board
        if HAS_LINE[crosses] or HAS_LINE[noughts] or crosses | noughts == FULL:
            position.closed |= 1 << board
        else:
            position.playable[board] = FULL & ~(crosses | noughts)
    position.result = result_after(position, 0 if HAS_LINE[position.won[0]] else 1)
    is_forced = forced != FREE and position.playable[forced] and position.result == ONGOING
    position.forced = forced if is_forced else FREE


@inline
def allowed_boards(position: Record) -> int:
    """The boards that the mover may play in."""
    return FULL & ~position.closed if position.forced == FREE else 1 << position.forced


@inline
def winnable_boards(position: Record, player: int) -> int:
    """The boards that a player has won, or has room to win."""
    boards = 0
    for board in range(9):
        boards |= has_room_for_line(position.marks[player ^ 1, board]) << board
    return boards & ~position.closed | position.won[player]


@inline
def deciding_boards(position: Record, player: int) -> int:
    """The open boards that would complete a line of the player's."""
    return COMPLETING_CELLS[position.won[player]] & ~position.closed


@inline
def can_make_line_now(position: Record) -> bool:
    mover = position.to_move
    boards = deciding_boards(position, mover) & allowed_boards(position)
    while boards:
        board = lowest_bit(boards)
        boards &= boards - 1
        if COMPLETING_CELLS[position.marks[mover, board]] & position.playable[board]:
            return True
    return False


@operations.legal_moves.implement(POSITION)
def _legal_moves(position: Record, actions: Array) -> int:
    count = 0
    boards = allowed_boards(position)
    while boards:
        board = lowest_bit(boards)
        boards &= boards - 1
        cells = position.playable[board]
        while cells:
            actions[count] = ACTION_AT[board, lowest_bit(cells)]
            cells &= cells - 1
            count += 1
    return count


@operations.is_legal.implement(POSITION)
def _is_legal(position: Record, action: int) -> bool:
    board = BOARD_OF[action]
    return allowed_boards(position) >> board & position.playable[board] >> CELL_OF[action] & 1 != 0


@operations.play.implement(POSITION)
def _play(position: Record, action: int) -> None:
    place(position, BOARD_OF[action], CELL_OF[action])


@operations.evident_result.implement(POSITION)
def _evident_result(position: Record) -> Int:
    """A line of boards in one move, or a draw once neither player has room for one."""
    if position.result != ONGOING:
        return position.result
    if can_make_line_now(position):
        return position.to_move
    has_hope = HAS_LINE[winnable_boards(position, 0)] or HAS_LINE[winnable_boards(position, 1)]
    return ONGOING if has_hope or position.rules == MOST_BOARDS else DRAW


@operations.transform.implement(POSITION)
def _transform(position: Record, symmetry: int) -> None:
    before = copy_of(position)
    moved = MARK_SYMMETRIES[symmetry]
    for board in range(9):
        target = CELL_SYMMETRIES[symmetry, board]
        position.playable[target] = moved[before.playable[board]]
        for player in range(2):
            position.marks[player, target] = moved[before.marks[player, board]]
    for player in range(2):
        position.won[player] = moved[before.won[player]]
    position.closed = moved[before.closed]
    if before.forced != FREE:
        position.forced = CELL_SYMMETRIES[symmetry, before.forced]
