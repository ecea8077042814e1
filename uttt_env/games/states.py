"""`States`: many positions of one board game, on which each operation is one kernel."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from uttt_env.errors import InputError, naming, short_repr
from uttt_env.games import GivenGame, board_class, game_observed_as, operations, typed_game
from uttt_env.games.operations import ONGOING
from uttt_env.games.state import BoardState, GameState, Observation, as_action
from uttt_env.kernels.compiler import Array, kernel
from uttt_env.kernels.intrinsics import view_as

MAX_STARTS = 10**7


class States:
    """Many positions of one board game. Like a `State`, it never changes.

    `states[3]` is a `State`, and a slice, a mask or an array of indices gives `States`. Every array
    that it returns is new, and has a row for each position.
    """

    __slots__ = ("_kind", "_rows")
    _kind: type[BoardState]
    _rows: Array  # uint8 [position, byte of its record], which NumPy copies faster than records

    def __init__(self, *given: object) -> None:
        raise InputError("write States.start(count) or States.of(states)")

    @staticmethod
    def start(count: int, game: GivenGame = "uttt", rules: str = "standard") -> "States":
        """`count` games at their start."""
        if (
            np.ndim(count)
            or np.asarray(count).dtype.kind not in "iu"
            or not 0 <= count <= MAX_STARTS
        ):
            raise InputError(f"a count is from 0 to {MAX_STARTS:,}, not {short_repr(count)}")
        return States.of([board_class(typed_game(game))(rules)])[np.zeros(count, np.intp)]

    @staticmethod
    def of(states: Iterable[BoardState]) -> "States":
        """From single states. They are of one game, but their rules may differ."""
        given = _listed(states, BoardState, "States.of")
        kind = _one_game(type(state) for state in given)
        return trusted(kind, kind.records(given))

    @staticmethod
    def from_observations(observations: ArrayLike, game: GivenGame | None = None) -> "States":
        """The positions that stacked observations show. By default their shape tells the game."""
        planes = np.asarray(observations)
        kind = board_class(typed_game(game) if game else game_observed_as(planes.shape[1:]))
        if planes.shape[1:] != kind.observation_shape:
            wanted = ", ".join(map(str, kind.observation_shape))
            raise InputError(
                f"expected observations of shape (count, {wanted}), not {planes.shape}"
            )
        states: list[BoardState] = []
        try:
            states.extend(map(kind.from_observation, planes))
        except InputError as error:
            raise InputError(f"row {len(states)}: {error}") from None
        return trusted(kind, kind.records(states))

    @staticmethod
    def concatenate(batches: Iterable["States"]) -> "States":
        """The rows of each batch in turn."""
        given = _listed(batches, States, "States.concatenate")
        filled = [batch for batch in given if len(batch)] or given[:1] or [States.of([])]
        kind = _one_game(batch._kind for batch in filled)
        return trusted(kind, np.concatenate([batch._rows for batch in filled]))

    @property
    def game(self) -> str:
        return self._kind.game

    @property
    def action_symmetries(self) -> Array:
        """[symmetry, action]: where `transformed` takes each action. Symmetry 0 changes nothing."""
        return self._kind.action_symmetries.astype(np.int64)

    @property
    def to_move(self) -> Array:
        """0 or 1."""
        return self._rows[:, 0].astype(np.int64)

    @property
    def is_over(self) -> Array:
        return self._rows[:, 1] != ONGOING

    def outcomes(self, player: ArrayLike) -> Array:
        """float32: 1, 0 or -1 for `player`, who may differ by row, and 0 while a game goes on."""
        players, results = self._choices(player, "player", 2), self._rows[:, 1]
        return (results == players).astype(np.float32) - (results == 1 - players)

    def observations(self, player: ArrayLike | None = None) -> Array:
        """int8 [position, row, col, plane]: as `player` sees them, by default each one's mover."""
        players = self.to_move if player is None else self._choices(player, "player", 2)
        planes = np.empty((len(self), *self._kind.observation_shape), np.int8)
        _observe(self._rows, self._kind.start, players, planes)
        return planes

    def masks(self) -> Array:
        """bool [position, action]: the legal moves, of which a finished game has none."""
        masks = np.empty((len(self), self._kind.num_actions), np.int8)
        _write_masks(self._rows, self._kind.start, masks)
        return masks.view(bool)

    def play(self, actions: ArrayLike) -> "States":
        """After one action in each game. A finished game ignores its own; an illegal one raises."""
        chosen, rows = as_actions(actions, len(self)), self._rows.copy()
        if (row := _play(rows, self._kind.start, chosen, self._kind.num_actions)) >= 0:
            with naming(f"row {row}"):
                self[row].play(chosen[row])
        return trusted(self._kind, rows)

    def transformed(self, symmetries: ArrayLike) -> "States":
        """Each position rotated or mirrored, by one symmetry for each row or for all."""
        chosen = self._choices(symmetries, "symmetry", len(self._kind.action_symmetries))
        _transform(rows := self._rows.copy(), self._kind.start, chosen)
        return trusted(self._kind, rows)

    def records(self) -> Array:
        """A new array of the positions' records, for kernels."""
        return self._rows.copy().view(self._kind.start.dtype).ravel()

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Any]:
        return map(self._kind._holding, self._rows)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice | Array) -> "States": ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return trusted(self._kind, self._rows[index].copy())  # a view would keep all the rows
        rows = np.asarray(index) if np.size(index) else np.zeros(0, int)
        if rows.ndim == 0 and rows.dtype.kind in "iu":
            return self._kind._holding(self._rows[operator.index(rows)])
        if rows.ndim != 1 or rows.dtype.kind not in "biu" or isinstance(index, tuple):
            raise InputError(
                f"index States with a number, a slice, a mask or indices, not {short_repr(index)}"
            )
        return trusted(self._kind, self._rows[rows])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, States):
            return NotImplemented
        return self._kind is other._kind and np.array_equal(self._rows, other._rows)

    def __hash__(self) -> int:
        return hash(self._rows.tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._kind, self.records())

    def __repr__(self) -> str:
        return f"<States: {len(self):,} of {self.game}, {self.is_over.sum():,} over>"

    def _choices(self, given: ArrayLike, what: str, count: int) -> Array:
        """A number below `count` for each row, from one for each or one for all."""
        numbers = np.asarray(given)
        if numbers.shape not in ((), (len(self),)) or (
            numbers.size and numbers.dtype.kind not in "iu"
        ):
            raise InputError(
                f"expected a {what} as one integer, or one for each of {len(self)} rows, "
                f"not {numbers.dtype} of shape {numbers.shape}"
            )
        if len(wrong := numbers[(numbers < 0) | (numbers >= count)]):
            raise InputError(f"{what} {wrong[0]} is not in 0..{count - 1}")
        return np.full(len(self), numbers, np.int64)


def trusted(kind: type[BoardState], records: Array) -> States:
    """The states of records that the game's own rules have made, and that nobody will change."""
    states = object.__new__(States)
    rows = np.require(records, requirements=("C", "W")).view(np.uint8)
    states._kind, states._rows = kind, rows.reshape(len(records), kind.start.itemsize)
    return states


def _unpickled(kind: type[BoardState], records: Array) -> States:
    if records.dtype != kind.start.dtype:
        raise InputError("these States were pickled by a release that laid out positions otherwise")
    return trusted(kind, records)


def stacked_observations(states: Sequence[GameState]) -> Observation:
    """What each mover sees, as a vector env gives it. Unlike `States`, this is for any game."""
    seen = [state.observe() for state in states]
    return {key: np.array([each[key] for each in seen]) for key in seen[0]}


def as_actions(actions: Any, count: int) -> Array:
    """`count` integers, in a row or a column, as int64."""
    try:
        array = np.asarray(actions)
    except ValueError:  # they differ in shape
        array = np.array([as_action(action) for action in actions])
    if array.shape not in ((count,), (count, 1)) or (count and array.dtype.kind not in "iu"):
        given = f"{array.dtype} of shape {array.shape}"
        raise InputError(f"expected integer actions of shape ({count},), not {given}")
    return array.astype(np.int64).ravel()


def _listed(given: Any, kind: type, taker: str) -> list[Any]:
    items = list(given) if isinstance(given, Iterable) else None
    if items is None or not all(isinstance(item, kind) for item in items):
        wanted = "States" if kind is States else "a board game's states"
        raise InputError(f"{taker} takes a list of {wanted}, not {short_repr(given)}")
    return items


def _one_game(kinds: Iterable[type[BoardState]]) -> type[BoardState]:
    first, *others = sorted({kind.game for kind in kinds}) or ["uttt"]
    if others:
        raise InputError(f"States holds one game, not {' and '.join([first, *others])}")
    return board_class(first)


# `like` only tells these kernels which game the rows belong to.


@kernel
def _observe(rows: Array, like: Array, players: Array, planes: Array) -> None:
    for row, position in enumerate(view_as(rows, like.dtype)):
        operations.observe(position, players[row], planes[row])


@kernel
def _write_masks(rows: Array, like: Array, masks: Array) -> None:
    for row, position in enumerate(view_as(rows, like.dtype)):
        operations.write_mask(position, position.to_move, masks[row])


@kernel
def _play(rows: Array, like: Array, actions: Array, num_actions: int) -> int:
    """Return the first row whose action is illegal, or -1."""
    for row, position in enumerate(view_as(rows, like.dtype)):
        if position.result == ONGOING:
            if not (
                0 <= actions[row] < num_actions and operations.is_legal(position, actions[row])
            ):
                return row
            operations.play(position, actions[row])
    return -1


@kernel
def _transform(rows: Array, like: Array, symmetries: Array) -> None:
    for row, position in enumerate(view_as(rows, like.dtype)):
        operations.transform(position, symmetries[row])
