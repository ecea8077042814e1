"""Tic-tac-toe, which is small enough to check any algorithm against the truth."""

from typing import Any, ClassVar, Self

import numpy as np

from uttt_env.errors import InputError
from uttt_env.games import operations
from uttt_env.games.aec import BoardEnv
from uttt_env.games.grid import CELL_SYMMETRIES, FULL, HAS_LINE, MARK_SYMMETRIES, NTH_CELL
from uttt_env.games.grid_state import GridState
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.kernels.intrinsics import count_bits

__all__ = ["TicTacToe", "env", "raw_env"]

POSITION = np.dtype(
    [("to_move", np.uint8), ("result", np.uint8), ("marks", np.uint16, (2,))],  # [player]: cells
    align=True,
)


@inline
def empty_cells(position: Record) -> int:
    return FULL & ~(position.marks[0] | position.marks[1])


@inline
def _settle(position: Record) -> None:
    last_mover = position.to_move ^ 1
    if HAS_LINE[position.marks[last_mover]]:
        position.result = last_mover
    elif not empty_cells(position):
        position.result = DRAW


@kernel
def _settle_record(record: Array) -> None:
    _settle(record[0])


@operations.legal_moves.implement(POSITION)
def _legal_moves(position: Record, actions: Array) -> int:
    empty = empty_cells(position)
    for index in range(count_bits(empty)):
        actions[index] = NTH_CELL[empty, index]
    return count_bits(empty)


@operations.is_legal.implement(POSITION)
def _is_legal(position: Record, action: int) -> bool:
    return empty_cells(position) >> action & 1 != 0


@operations.play.implement(POSITION)
def _play(position: Record, action: int) -> None:
    position.marks[position.to_move] |= 1 << action
    position.to_move ^= 1
    _settle(position)


@operations.observe.implement(POSITION)
def _observe(position: Record, player: int, planes: Array) -> None:
    for action in range(9):
        cell = planes[action // 3, action % 3]
        cell[0] = position.marks[player] >> action & 1
        cell[1] = position.marks[1 - player] >> action & 1
        cell[2] = position.to_move == player
        cell[3] = player


@operations.transform.implement(POSITION)
def _transform(position: Record, symmetry: int) -> None:
    for player in range(2):
        position.marks[player] = MARK_SYMMETRIES[symmetry, position.marks[player]]


class TicTacToe(GridState):
    """An immutable, hashable position. An action is `3 * row + col`."""

    __slots__ = ()

    game = "tictactoe"
    size = 3
    symbols = "XO"
    num_actions = max_moves = 9
    start = np.array([(0, ONGOING, 0)], POSITION)
    observation_shape = (3, 3, 4)
    action_symmetries = CELL_SYMMETRIES

    @classmethod
    def from_cells(cls, cells: str, to_move: int) -> Self:
        if len(cells) != 9:
            raise InputError(f"tic-tac-toe has 9 cells, not {len(cells)}")
        marks = [sum(1 << at for at, held in enumerate(cells) if held == mark) for mark in "XO"]
        mover, other = "XO"[to_move], "OX"[to_move]
        if cells.count(other) - cells.count(mover) not in (0, 1):
            raise InputError(f"impossible position: by the marks, it is not {mover}'s turn")
        if HAS_LINE[marks[to_move]]:
            raise InputError(f"impossible position: {mover} has a line, so cannot be next to move")
        record = np.array([(to_move, ONGOING, marks)], POSITION)
        _settle_record(record)
        return cls._holding(record)


class raw_env(BoardEnv):
    """Tic-tac-toe for the agents `player_0` (X) and `player_1` (O).

    | | |
    |---|---|
    | Action | `3 * row + col`, in `Discrete(9)` |
    | `observation` | int8 (3, 3, 4): own marks, the other's, "I am to move", "I am O" |
    | Reward | +1 for a win and -1 for a loss or forfeit, at the end; otherwise 0 |
    """

    state_class = TicTacToe
    metadata: ClassVar[dict[str, Any]] = {**BoardEnv.metadata, "name": "tictactoe_v0"}


env = raw_env
