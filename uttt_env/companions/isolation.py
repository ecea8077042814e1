"""Isolation: two queens on 7×7, each blocking the cells that it leaves, until one cannot move.

A set of cells is one integer, eight bits to a row. The spare bit stops a slide at the edge.
"""

from typing import Any, ClassVar, Self

import numpy as np

from uttt_env.errors import InputError
from uttt_env.games import operations
from uttt_env.games.aec import BoardEnv
from uttt_env.games.grid import grid_symmetries
from uttt_env.games.grid_state import GridState
from uttt_env.games.operations import ONGOING
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.kernels.intrinsics import lowest_bit

__all__ = ["Isolation", "env", "raw_env"]

CELL = 1 << np.arange(56, dtype=np.int64).reshape(7, 8)[:, :7].ravel()  # [action]
BOARD = int(CELL.sum())
_STEPS = (1, 7, 8, 9, -1, -7, -8, -9)
_SYMMETRIES = grid_symmetries(7)

POSITION = np.dtype(
    [
        ("to_move", np.uint8),
        ("result", np.uint8),
        ("padding", np.uint8, (6,)),  # named, so that copies keep it zero
        ("queens", np.int64, (2,)),  # [player]: one cell, or none until it is placed
        ("open", np.int64),  # cells that are neither blocked nor under a queen
    ],
    align=True,
)


@inline
def _shift(cells: int, step: int) -> int:
    return cells << step if step > 0 else cells >> -step


@inline
def _ahead(cells: int, open_cells: int, step: int) -> int:
    """The cells met by sliding in one direction, up to and with the first that is not open."""
    for stride in (step, 2 * step, 4 * step):
        cells |= open_cells & _shift(cells, stride)
        open_cells &= _shift(open_cells, stride)
    return _shift(cells, step)


@inline
def slides(cells: int, open_cells: int) -> int:
    """The open cells that are one queen's move from any of `cells`."""
    met = 0
    for step in _STEPS:
        met |= _ahead(cells, open_cells, step)
    return met & open_cells


@inline
def targets(position: Record, player: int) -> int:
    """Where a player could move, if it were their turn."""
    queen, other = position.queens[player], position.queens[1 - player]
    if not queen:
        return position.open
    cells = 0
    for step in _STEPS:
        pushable = other & _shift(position.open, -step)
        cells |= _ahead(queen, position.open, step) & (position.open | pushable)
    return cells


@inline
def _settle(position: Record) -> None:
    if not targets(position, position.to_move):
        position.result = position.to_move ^ 1


@kernel
def _settle_record(record: Array) -> None:
    _settle(record[0])


@operations.legal_moves.implement(POSITION)
def _legal_moves(position: Record, actions: Array) -> int:
    cells, count = targets(position, position.to_move), 0
    while cells:
        bit = lowest_bit(cells)
        cells &= cells - 1
        actions[count] = bit - bit // 8
        count += 1
    return count


@operations.is_legal.implement(POSITION)
def _is_legal(position: Record, action: int) -> bool:
    return targets(position, position.to_move) & CELL[action] != 0


@operations.play.implement(POSITION)
def _play(position: Record, action: int) -> None:
    mover, target = position.to_move, CELL[action]
    if target == position.queens[1 - mover]:
        start, end = lowest_bit(position.queens[mover]), lowest_bit(target)
        step = 8 * np.sign(end // 8 - start // 8) + np.sign(end % 8 - start % 8)
        position.queens[1 - mover] = _shift(target, step)
    position.queens[mover] = target
    position.open &= ~(position.queens[0] | position.queens[1])
    position.to_move = mover ^ 1
    _settle(position)


@operations.observe.implement(POSITION)
def _observe(position: Record, player: int, planes: Array) -> None:
    own, other = position.queens[player], position.queens[1 - player]
    for action in range(49):
        cell = planes[action // 7, action % 7]
        cell[0] = own == CELL[action]
        cell[1] = other == CELL[action]
        cell[2] = (own | other | position.open) & CELL[action] == 0
        cell[3] = position.to_move == player
        cell[4] = player


@inline
def _moved(cells: int, symmetry: int) -> int:
    moved = 0
    for action in range(49):
        if cells & CELL[action]:
            moved |= CELL[_SYMMETRIES[symmetry, action]]
    return moved


@operations.transform.implement(POSITION)
def _transform(position: Record, symmetry: int) -> None:
    position.open = _moved(position.open, symmetry)
    for player in range(2):
        position.queens[player] = _moved(position.queens[player], symmetry)


class Isolation(GridState):
    """An immutable, hashable position. An action is `7 * row + col`, and `#` is a blocked cell."""

    __slots__ = ()

    game = "isolation"
    size = 7
    symbols = "XO#"
    num_actions = 49
    start = np.array([(0, ONGOING, 0, 0, BOARD)], POSITION)
    observation_shape = (7, 7, 5)
    action_symmetries = _SYMMETRIES

    @classmethod
    def from_cells(cls, cells: str, to_move: int) -> Self:
        own, other = cells.count("XO"[to_move]), cells.count("OX"[to_move])
        if max(own, other) > 1:
            raise InputError("impossible position: a player has only one queen")
        if own > other or ("#" in cells and not own):
            raise InputError("impossible position: both queens are placed before either moves")
        *queens, open_cells = (CELL[[held == mark for held in cells]].sum() for mark in "XO.")
        record = np.array([(to_move, ONGOING, 0, queens, open_cells)], POSITION)
        _settle_record(record)
        return cls._holding(record)


class raw_env(BoardEnv):
    """Isolation for the agents `player_0` (X) and `player_1` (O).

    The first move places the queen on any empty cell. It then slides over open cells along a row,
    column or diagonal, and the cell that it leaves is blocked. It may end on the other queen and
    push it one cell further, if that cell is open. A player with no move loses.

    | | |
    |---|---|
    | Action | The queen's new cell, `7 * row + col`, in `Discrete(49)` |
    | `observation` | int8 (7, 7, 5): own queen, the other, blocked, "I am to move", "I am O" |
    | Reward | +1 for a win and -1 for a loss or forfeit, at the end; otherwise 0 |
    """

    state_class = Isolation
    metadata: ClassVar[dict[str, Any]] = {**BoardEnv.metadata, "name": "isolation_v0"}


env = raw_env
