"""What the rules alone tell about a position. The solvers and `az` prune by it."""

from dataclasses import dataclass

import numpy as np

from algorithms.games.uttt.small_boards import winning_cells
from uttt_env.games.grid import HAS_LINE, has_room_for_line
from uttt_env.games.operations import ONGOING, outcome
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import count_bits
from uttt_env.ultimate.rules import (
    MOST_BOARDS,
    can_make_line_now,
    deciding_boards,
    winnable_boards,
    written_for,
)
from uttt_env.ultimate.state import State

written_for("standard", "backend", "most_boards")


@inline
def best_case(position: Record, player: int, winnable: int) -> int:
    """1, 0 or -1: a result that `player`, who has these `winnable_boards`, cannot better."""
    if position.result != ONGOING:
        return outcome(position, player)
    if player != position.to_move and can_make_line_now(position):
        return -1
    if HAS_LINE[np.uint16(winnable)]:
        return 1
    if position.rules != MOST_BOARDS:
        return 0
    lead = count_bits(winnable) - count_bits(position.won[player ^ 1])
    return max(-1, min(lead, 1))


@inline
def bounds_after(child: Record, board: Int, own: int, other: int) -> tuple[int, int]:
    """The least and the most that a move in `board` is worth to whoever made it.

    `own` and `other` are the players' `winnable_boards` before it.
    """
    mover = child.to_move ^ 1
    marks = child.marks[mover, board]
    is_spoilt = (HAS_LINE[marks] != 0) | (not has_room_for_line(marks))
    return -best_case(child, mover ^ 1, other & ~(is_spoilt << board)), best_case(child, mover, own)


@inline
def cells_to_search(position: Record, board: int) -> int:
    """A board's empty cells, less those that are no better than another of them.

    Moves that win the board differ only in where they send the opponent, and a free move is the
    worst of those for the mover.
    """
    winning = np.int64(winning_cells(position, position.to_move, board))
    freeing = winning & (position.closed | 1 << board)
    needless = freeing if freeing != winning else freeing & freeing - 1
    return np.int64(position.playable[board]) & ~needless


@inline
def open_cells(position: Record) -> int:
    cells = 0
    for board in range(9):
        cells += count_bits(position.playable[board])
    return cells


@dataclass(frozen=True)
class Facts:
    """The positional analysis of an unfinished game. Pairs are for X, then O."""

    deciding_boards: tuple[list[int], ...]  # those that a player can win, and would win the game
    can_make_line: tuple[bool, ...]
    winning_moves: list[int]  # they end the game
    losing_moves: list[int]  # they end it, or let the opponent end it with the next move


def facts_of(state: State) -> Facts:
    sides = [_prospects(state.record(), player) for player in range(2)]
    after = {action: state.play(action) for action in state.legal_actions()}
    return Facts(
        tuple([board for board in range(9) if boards >> board & 1] for boards, _ in sides),
        tuple(has_line for _, has_line in sides),
        [action for action, child in after.items() if child.winner == state.to_move],
        [action for action, child in after.items() if _is_won_by_mover_at_once(child)],
    )


def _is_won_by_mover_at_once(state: State) -> bool:
    ends = [state, *map(state.play, state.legal_actions())]
    return any(end.winner == state.to_move for end in ends)


@kernel
def static_bounds(record: Array) -> tuple[int, int]:
    """The least and the most that the mover's value can be."""
    position, mover, other = record[0], record[0].to_move, record[0].to_move ^ 1
    least = -best_case(position, other, winnable_boards(position, other))
    return least, best_case(position, mover, winnable_boards(position, mover))


@kernel
def _prospects(record: Array, player: int) -> tuple[int, bool]:
    boards = winnable_boards(record[0], player)
    return deciding_boards(record[0], player) & boards, HAS_LINE[boards] != 0
