"""`State`: one position of Ultimate Tic-Tac-Toe."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uttt_env.errors import InputError, choose, short_repr
from uttt_env.games.grid import FULL, grid_symmetries
from uttt_env.games.operations import ONGOING
from uttt_env.games.state import BoardState, observed_planes
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate import diagram, digits, drawing, notation, playout  # noqa: F401 (operations)
from uttt_env.ultimate.observation import OTHER, OWN, SHAPE, read_planes
from uttt_env.ultimate.rules import FREE, POSITION, RULE_SETS


def _empty_board(rules: int) -> Array:
    return np.array([(0, ONGOING, FREE, rules, 0, 0, FULL, 0)], POSITION)


def _rules_index(rules: str) -> int:
    return RULE_SETS.index(choose("rules", rules, RULE_SETS))


class State(BoardState):
    """An immutable, hashable position. An action is `9 * row + col`; player 0 is X, and 1 is O."""

    __slots__ = ()

    game = "uttt"
    num_actions = 81
    rule_sets = RULE_SETS
    start = _empty_board(0)
    observation_shape = SHAPE
    action_symmetries = grid_symmetries(9)

    move_name = staticmethod(notation.move_name)
    parse_move = staticmethod(notation.parse_move)

    def __init__(self, rules: str = "standard") -> None:
        self._data = _empty_board(_rules_index(rules)).tobytes()

    @classmethod
    def from_notation(cls, text: str, rules: str = "standard") -> Self:
        """Read a position in our notation, in uttt.ai's 93 digits, or as a diagram."""
        index = _rules_index(rules)
        if diagram.is_diagram(text):
            return cls._holding(diagram.parse_diagram(text, index))
        if digits.is_digits(text):
            return cls._holding(digits.parse_digits(text, index))
        return cls._holding(notation.parse_position(text, index))

    @classmethod
    def from_observation(cls, observation: Mapping[str, Any] | Array) -> Self:
        record = np.zeros(1, POSITION)
        plane = read_planes(observed_planes(observation, SHAPE), record, np.empty(SHAPE, np.int8))
        if plane >= 0:
            raise InputError(f"plane {plane} of the observation contradicts the other planes")
        return cls._unless_conflicting(record)

    @classmethod
    def from_grid(
        cls, grid: ArrayLike, to_move: int, forced_board: int | None, rules: str = "standard"
    ) -> Self:
        """The state with these marks, as `grid()` gives them, whether play can reach it or not."""
        owners = np.asarray(grid)
        if owners.shape != (9, 9) or not np.isin(owners, (-1, 0, 1)).all():
            raise InputError("a grid is 9 rows of 9 cells, each 0 (X), 1 (O) or -1 (empty)")
        if to_move not in (0, 1):
            raise InputError(f"the player to move is 0 or 1, not {short_repr(to_move)}")
        if forced_board not in (None, *range(9)):
            raise InputError(f"the forced board is None or in 0..8, not {short_repr(forced_board)}")
        forced = FREE if forced_board is None else int(forced_board)
        cells = owners.astype(np.int8).ravel()
        record = notation.new_record(cells, int(to_move), forced, _rules_index(rules))
        return cls._unless_conflicting(record)

    @classmethod
    def _unless_conflicting(cls, record: Array) -> Self:
        if conflict := notation.board_conflict(record[0]):
            raise InputError(f"impossible position: {conflict}")
        return cls._holding(record)

    def notation(self) -> str:
        return notation.format_position(self.record()[0])

    @property
    def rules(self) -> str:
        return RULE_SETS[self.record()["rules"][0]]

    @property
    def forced_board(self) -> int | None:
        """The board that must be played, 0 to 8 row by row; None on a free move or at the end."""
        forced = int(self.record()["forced"][0])
        return None if forced == FREE else forced

    def grid(self) -> Array:
        """int8 [row, col]: 0 for X, 1 for O and -1 for an empty cell."""
        planes = self.observe(0)["observation"]
        return planes[..., OWN] + 2 * planes[..., OTHER] - 1

    def board_results(self) -> str:
        """One symbol for each small board: `.` open, `X` or `O` won, `#` drawn."""
        return notation.board_results(self.record()[0])

    def describe_choices(self) -> str:
        moves = " ".join(sorted(map(self.move_name, self.legal_actions())))
        if self.forced_board is None:
            return f"{'XO'[self.to_move]} may play any empty cell of an open board"
        board = notation.LETTERS[self.forced_board]
        return f"{'XO'[self.to_move]} must play in board {board} ({moves})"

    def render_text(self, last_action: int | None = None, colour: bool = False) -> str:
        return f"{drawing.as_text(self._scene(last_action), colour)}\n{self.status()}"

    def render_image(self, last_action: int | None = None) -> Array:
        return drawing.as_image(self._scene(last_action))

    def _scene(self, last_action: int | None) -> drawing.Scene:
        owners = self.grid().ravel()
        return drawing.Scene(owners, self.board_results(), self.legal_actions(), last_action)

    def status(self) -> str:
        if self.is_over:
            return super().status()
        board = self.forced_board
        where = "any open board" if board is None else f"board {notation.LETTERS[board]}"
        return f"{'XO'[self.to_move]} to play in {where}"
