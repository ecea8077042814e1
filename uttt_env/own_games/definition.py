"""A user's game class, read and checked, and its functions called in plain Python."""

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from uttt_env.errors import RulesError, short_repr
from uttt_env.games.operations import DRAW, MAX_ACTIONS, MAX_PLIES
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.user_functions import place_of
from uttt_env.user_code import describe

MAX_BOARD_BYTES, MAX_OBSERVED, MAX_SYMMETRIES = 2**14, 2**16, 1000
FUNCTIONS = {
    "is_legal": ("board", "player", "action"),
    "play": ("board", "player", "action"),
    "observe": ("board", "player", "planes"),
}
_OPTIONAL = {"symmetries": ("board", "policy"), "draw": ("board",)}


@dataclass(frozen=True)
class Definition:
    name: str
    num_actions: int
    max_moves: int
    start: Array
    observation_shape: tuple[int, ...]
    move_names: tuple[str, ...]
    functions: dict[str, Callable[..., Any]]

    @classmethod
    def of(cls, game: type) -> Self:
        def attribute(name: str, read: Callable[[Any], Any], meaning: str) -> Any:
            try:
                if (value := read(getattr(game, name))) is not None:
                    return value
            except (AttributeError, TypeError, ValueError):
                pass
            found = (
                f"not {short_repr(getattr(game, name))}"
                if hasattr(game, name)
                else "but is missing"
            )
            raise RulesError(f"{game.__name__}.{name} must be {meaning}, {found}")

        num_actions = attribute("num_actions", _up_to(MAX_ACTIONS), f"from 1 to {MAX_ACTIONS}")
        return cls(
            game.__name__,
            num_actions,
            attribute("max_moves", _up_to(MAX_PLIES), f"from 1 to {MAX_PLIES}"),
            attribute("start", _board, f"an array of integers, of up to {MAX_BOARD_BYTES:,} bytes"),
            attribute("observation_shape", _shape, f"a shape of up to {MAX_OBSERVED:,} entries"),
            attribute("move_names", _names_for(num_actions), f"{num_actions} different words"),
            {
                name: attribute(name, _taking(arguments), f"a function of ({', '.join(arguments)})")
                for name, arguments in (FUNCTIONS | _OPTIONAL).items()
                if name in FUNCTIONS or hasattr(game, name)
            },
        )

    def call(self, name: str, board: Array, *arguments: Any) -> Any:
        """Whatever the function raises becomes one line, with its place and its arguments."""
        before = board.copy()
        try:
            return self.functions[name](board, *arguments)
        except Exception as error:
            raise self.mistake(name, f"raised {describe(error)}", before, *arguments) from None

    def legal_actions(self, board: Array, player: int) -> list[int]:
        """Those of an unfinished game."""
        actions = range(self.num_actions)
        legal = [each for each in actions if self.call("is_legal", board, player, each)]
        if not legal:
            advice = "let play end the game before this, or add a pass"
            raise self.mistake("is_legal", f"allows no move ({advice})", board, player)
        return legal

    def play(self, board: Array, player: int, action: int) -> int | None:
        before, result = board.copy(), self.call("play", board, player, action)
        is_integer = isinstance(result, int | np.integer) and not isinstance(result, bool)
        if result is not None and not (is_integer and result in (0, 1, DRAW)):
            fault = f"must return None, 0, 1 or uttt_env.DRAW, but gave {short_repr(result)}"
            raise self.mistake("play", fault, before, player, action)
        return result

    def observe(self, board: Array, player: int) -> Array:
        planes = np.zeros(self.observation_shape, np.int8)
        if self.call("observe", board, player, planes) is not None and not planes.any():
            raise self.mistake("observe", "must fill in planes, not return new ones", board, player)
        if len(wrong := planes[planes & ~1 != 0]):
            raise self.mistake("observe", f"must write 0 or 1, but wrote {wrong[0]}", board, player)
        return planes

    def symmetries(self) -> tuple[Array, Array]:
        """[symmetry, cell] and [symmetry, action]: where each goes. The first changes nothing."""
        cells, actions = np.arange(self.start.size), np.arange(self.num_actions)
        found = {(*cells.tolist(), *actions.tolist()): None}
        if "symmetries" in self.functions:
            numbered = cells.reshape(self.start.shape).copy()
            pairs = self.call("symmetries", numbered, actions.copy())
            try:
                for board, policy in pairs:
                    if np.shape(board) != self.start.shape or len(found) > MAX_SYMMETRIES:
                        raise ValueError
                    found[(*_inverse(board, cells), *_inverse(policy, actions))] = None
            except (TypeError, ValueError):
                raise RulesError(
                    f"{self.place('symmetries')} must return a list of pairs (board, policy), "
                    "each with the same entries in another order"
                ) from None
        table = np.array(list(found))
        return table[:, : len(cells)].copy(), table[:, len(cells) :].copy()

    def place(self, name: str) -> str:
        return f"{self.name}.{place_of(self.functions[name])}"

    def mistake(self, name: str, fault: str, board: Array, *arguments: Any) -> RulesError:
        numbers = [each for each in arguments if not isinstance(each, np.ndarray)]
        given = [f"{key}={got}" for key, got in zip(("player", "action"), numbers, strict=False)]
        given.append(f"board={str(board.tolist()).replace(' ', '')[:300]}")
        return RulesError(f"{self.place(name)} {fault}, for {', '.join(given)}")


def _up_to(most: int) -> Callable[[Any], int | None]:
    return lambda got: int(got) if isinstance(got, int | np.integer) and 1 <= got <= most else None


def _board(given: Any) -> Array | None:
    board = np.array(given, order="C")
    is_small = board.ndim and 0 < board.nbytes <= MAX_BOARD_BYTES
    return board if is_small and board.dtype.kind in "biu" else None


def _shape(given: Any) -> tuple[Any, ...] | None:
    shape: tuple[Any, ...] = tuple(map(_up_to(MAX_OBSERVED), given))
    return shape if shape and math.prod(shape) <= MAX_OBSERVED else None


def _names_for(count: int) -> Callable[[Any], tuple[str, ...] | None]:
    def read(given: Any) -> tuple[str, ...] | None:
        names = tuple(map(str, range(count) if given is None else given))
        are_words = all(re.fullmatch(r"[\w+*/<>=-]{1,20}", name) for name in names)
        is_each_once = len(names) == len({name.lower() for name in names}) == count
        return names if are_words and is_each_once else None

    return read


def _taking(arguments: tuple[str, ...]) -> Callable[[Any], Any]:
    def read(given: Any) -> Any:
        function = getattr(given, "py_func", given)
        inspect.signature(function).bind(*arguments)
        return function if inspect.isfunction(function) else None

    return read


def _inverse(order: Any, numbers: Array) -> list[int]:
    if not np.array_equal(np.sort(np.ravel(order)), numbers):
        raise ValueError
    return np.argsort(np.ravel(order)).tolist()
