"""What alpha-beta knows about Ultimate Tic-Tac-Toe."""

from typing import Any, NamedTuple

import numpy as np

from algorithms.games.uttt.small_boards import CHANCES, exact_key, kind_of, winning_cells
from algorithms.search.scorers import mix, move_hint, position_key, static_score
from uttt_env.kernels.compiler import Int, Record, inline
from uttt_env.kernels.intrinsics import scratch
from uttt_env.ultimate.rules import BOARD_OF, CELL_OF, FREE, MOST_BOARDS, POSITION, written_for

written_for("standard", "backend", "most_boards")


class Chances(NamedTuple):
    """Scores the lines and boards that each side would expect to win, if marks fell at random."""

    line: float = 1000.0
    board: float = 100.0
    counted_board: float = 400.0  # instead, where the rules count boards
    free_move: float = 150.0


@inline
def _expected_wins(position: Record, player: int) -> tuple[float, float]:
    """How many lines of boards, and how many boards, a player would win on average."""
    chances = scratch(9, np.float32)
    boards = 0.0
    for board in range(9):
        chances[board] = CHANCES[kind_of(position, board), player]
        boards += chances[board]
    return expected_lines(chances), boards


@inline
def expected_lines(chances: Any) -> Any:
    """From nine numbers, or nine vectors of them."""
    a, b, c, d, e, f, g, h, i = chances
    return e * (a * i + b * h + c * g + d * f) + a * (b * c + d * g) + i * (c * f + g * h)


@static_score.implement(Chances)
def _score(scorer: Any, position: Record) -> int:
    own_lines, own_boards = _expected_wins(position, position.to_move)
    other_lines, other_boards = _expected_wins(position, position.to_move ^ 1)
    board = scorer.counted_board if position.rules == MOST_BOARDS else scorer.board
    return int(
        scorer.line * (own_lines - other_lines)
        + board * (own_boards - other_boards)
        + scorer.free_move * (position.forced == FREE)
    )


@move_hint.implement(Chances)
def tactical_hint(scorer: Any, position: Record, action: int) -> int:
    mover, board, cell = position.to_move, BOARD_OF[action], CELL_OF[action]
    wins_board = winning_cells(position, mover, board) >> cell & 1
    gives_board = winning_cells(position, mover ^ 1, cell) != 0
    gives_free_move = position.closed >> cell & 1
    return 600 * wins_board - 400 * gives_board - 600 * gives_free_move


@position_key.implement(POSITION)
def _key(position: Record) -> Int:
    low, high = exact_key(position)
    return mix(mix(np.uint64(1), low), high)
