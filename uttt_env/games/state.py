"""The immutable states that Python code holds: `GameState`, and `BoardState` over the kernels."""

import contextlib
import io
import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from uttt_env.errors import InputError, short_repr
from uttt_env.games import operations
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.kernels.compiler import Array, kernel
from uttt_env.kernels.intrinsics import view_as

Observation: TypeAlias = dict[str, Array]

_MAX_LENGTH = 1000
_QUOTES = "\"'`\ufeff\u2018\u2019\u201c\u201d"


class GameState(ABC):
    """What matches, records and the terminal need from any game."""

    __slots__ = ()

    game: ClassVar[str]
    num_actions: ClassVar[int]
    rule_sets: ClassVar[tuple[str, ...]] = ("standard",)

    @abstractmethod
    def __init__(self, rules: str = "standard") -> None:
        """The start of a game."""

    @classmethod
    @abstractmethod
    def from_notation(cls, text: str, rules: str = "standard") -> Self:
        """Read a position, and check that it could arise in a game."""

    @abstractmethod
    def notation(self) -> str:
        """The position on one line."""

    def dealt(self, seed: int) -> Self:
        """This start, with all that is left to chance settled by `seed`. Most games have none."""
        return self

    @property
    def rules(self) -> str:
        return "standard"

    @property
    @abstractmethod
    def to_move(self) -> int: ...

    @property
    @abstractmethod
    def is_over(self) -> bool: ...

    @property
    @abstractmethod
    def winner(self) -> int | None:
        """The player who has won; None in a drawn or unfinished game."""

    def outcome(self, player: int) -> int:
        """1 if `player` has won, -1 if another has, and otherwise 0."""
        return 0 if self.winner is None else 1 if self.winner == player else -1

    @abstractmethod
    def legal_actions(self) -> list[int]:
        """In ascending order; empty once the game is over."""

    @abstractmethod
    def play(self, action: int) -> Self:
        """The state after `action`. Raises ValueError if it is illegal."""

    @abstractmethod
    def observe(self, player: int | None = None) -> Observation:
        """The observation and action mask of `player`, by default the one to move."""

    @staticmethod
    @abstractmethod
    def move_name(action: int) -> str:
        """An action in the game's notation."""

    @staticmethod
    @abstractmethod
    def parse_move(text: str) -> int:
        """The action that `text` names, legal here or not."""

    @abstractmethod
    def render_text(self, last_action: int | None = None, colour: bool = False) -> str:
        """A drawing for the terminal."""


class BoardState(GameState):
    """A two-player game with nothing hidden, whose rules are the kernel operations."""

    __slots__ = ("_data",)
    _data: bytes

    start: ClassVar[Array]  # the start position, as an array of one record
    observation_shape: ClassVar[tuple[int, int, int]]
    action_symmetries: ClassVar[Array]  # [symmetry, action]: where it goes; 0 is the identity
    max_moves: ClassVar[int] = 81  # no game is longer
    # A search tree keeps room for this many children, and for so many nodes a simulation.
    most_children: ClassVar[int] = 81
    nodes_per_simulation: ClassVar[int] = 24  # in uttt about 9 on average, but 70 after a free move

    @classmethod
    @abstractmethod
    def from_observation(cls, observation: Mapping[str, Any] | Array) -> Self:
        """The state that either player's observation shows."""

    @abstractmethod
    def render_image(self, last_action: int | None = None) -> Array:
        """A picture, as uint8 [row, col, rgb]."""

    @classmethod
    def from_record(cls, record: Array | np.void | bytearray) -> Self:
        """The state that a record holds. Kernels trust a state, so other bytes are refused."""
        data = np.asarray(record).tobytes()
        if len(data) == cls.start.itemsize:
            state = cls.from_observation(cls._holding(data).observe(0)["observation"])
            if state._data == data:
                return state
        raise InputError(f"the record holds no position of {cls.game}")

    @classmethod
    def _holding(cls, record: Array | bytes | bytearray) -> Self:
        """The state of a record that the game's own rules have made."""
        state = object.__new__(cls)
        state._data = record.tobytes() if isinstance(record, np.ndarray) else bytes(record)
        return state

    @classmethod
    def records(cls, states: Sequence["BoardState"]) -> Array:
        """A new array of the states' records, for kernels."""
        if any(state.game != cls.game for state in states):
            raise InputError(f"not all of these are positions of {cls.game}")
        return np.frombuffer(bytearray().join(state._data for state in states), cls.start.dtype)

    def record(self) -> Array:
        """A new array of one record, for kernels."""
        return np.frombuffer(bytearray(self._data), self.start.dtype)

    @property
    def to_move(self) -> int:
        return self._data[0]

    @property
    def is_over(self) -> bool:
        return self._data[1] != ONGOING

    @property
    def winner(self) -> int | None:
        return self._data[1] if self._data[1] < DRAW else None

    def legal_actions(self) -> list[int]:
        mask = np.empty(self.num_actions, np.int8)
        _write_mask(self._data, self.start, mask)
        return mask.nonzero()[0].tolist()

    def play(self, action: int) -> Self:
        if type(action) is not int:
            action = as_action(action)
        if not 0 <= action < self.num_actions:
            raise InputError(f"action {short_repr(action)} is not in 0..{self.num_actions - 1}")
        data = bytearray(self._data)
        if not _play_if_legal(data, self.start, action):
            why = "the game is over" if self.is_over else self.describe_choices()
            raise InputError(f"'{self.move_name(action)}' is not legal: {why}")
        return self._holding(data)

    def observe(self, player: int | None = None) -> Observation:
        if player is None:
            player = self._data[0]
        elif player not in (0, 1):
            raise InputError(f"a player is 0 or 1, not {short_repr(player)}")
        planes = np.empty(self.observation_shape, np.int8)
        mask = np.empty(self.num_actions, np.int8)
        _observe(self._data, self.start, int(player), planes, mask)
        return {"observation": planes, "action_mask": mask}

    def transformed(self, symmetry: int) -> Self:
        """The position rotated or mirrored: action `a` becomes `action_symmetries[symmetry, a]`."""
        count = len(self.action_symmetries)
        if symmetry not in range(count):
            raise InputError(f"symmetry {short_repr(symmetry)} is not in 0..{count - 1}")
        record = self.record()
        _transform(record, int(symmetry))
        return self._holding(record)

    def describe_choices(self) -> str:
        """Whose turn it is and what they may play, for a prompt or an error."""
        moves = " ".join(sorted(map(self.move_name, self.legal_actions())))
        return f"{'XO'[self.to_move]} must play one of {moves}"

    def status(self) -> str:
        """Whose turn it is, or how the game has ended."""
        if not self.is_over:
            return f"{'XO'[self.to_move]} to play"
        return "Draw" if self.winner is None else f"{'XO'[self.winner]} wins"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._data == other._data

    def __hash__(self) -> int:
        return hash(self._data)

    def __reduce__(self) -> tuple[Any, ...]:
        # An observation is public and fixed, while the record's layout may change.
        return self.from_observation, (self.observe()["observation"],)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}.from_notation({self.notation()!r}, rules={self.rules!r})"

    def __str__(self) -> str:
        return self.render_text()

    def render_png(self, last_action: int | None = None) -> bytes:
        """The picture as a PNG file's bytes."""
        from PIL import Image

        file = io.BytesIO()
        Image.fromarray(self.render_image(last_action)).save(file, "PNG")
        return file.getvalue()

    def _repr_png_(self) -> bytes:  # a notebook looks for this name
        return self.render_png()


def as_action(action: Any) -> int:
    """A Python or NumPy integer, or an array of just one, as an int."""
    is_single = isinstance(action, np.ndarray) and action.size == 1 and action.dtype.kind in "iu"
    if not isinstance(action, bool):
        with contextlib.suppress(TypeError):
            return operator.index(action.item() if is_single else action)
    raise InputError(f"an action is an integer, not {short_repr(action)}")


def observed_planes(observation: Mapping[str, Any] | Array, shape: tuple[int, ...]) -> Array:
    """The planes of an observation, or the bare planes, checked and as contiguous int8."""
    given = observation.get("observation") if isinstance(observation, Mapping) else observation
    planes = np.asarray(given)
    if planes.shape != shape or planes.dtype.kind not in "biuf":
        raise InputError(f"an observation holds numbers of shape {shape}, not {short_repr(given)}")
    if planes.dtype != np.int8 and not np.isin(planes, (0, 1)).all():
        raise InputError("an observation holds only 0 and 1")
    return np.require(planes, np.int8, ("C", "W"))


# `like` only tells these kernels which game the bytes belong to.


@kernel
def _play_if_legal(data: bytearray, like: Array, action: int) -> bool:
    position = view_as(data, like.dtype)[0]
    if position.result != ONGOING or not operations.is_legal(position, action):
        return False
    operations.play(position, action)
    return True


@kernel
def _observe(data: bytes, like: Array, player: int, planes: Array, mask: Array) -> None:
    position = view_as(data, like.dtype)[0]
    operations.observe(position, player, planes)
    operations.write_mask(position, player, mask)


@kernel
def _write_mask(data: bytes, like: Array, mask: Array) -> None:
    position = view_as(data, like.dtype)[0]
    operations.write_mask(position, position.to_move, mask)


@kernel
def _transform(record: Array, symmetry: int) -> None:
    operations.transform(record[0], symmetry)


def tidied(text: str, kind: str) -> str:
    """Drop the spaces, line breaks and quotes that pasting adds."""
    if not isinstance(text, str) or len(text) > _MAX_LENGTH:
        raise InputError(
            f"a {kind} is text of at most {_MAX_LENGTH} characters, not {short_repr(text)}"
        )
    return "".join(text.split()).strip(_QUOTES).replace("\u2026", "...")
