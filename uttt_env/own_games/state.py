"""The states of a user's game, and the making of their class."""

import copyreg
import functools
import pickle
import re
import threading
from abc import ABCMeta
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import cloudpickle
import numba
import numpy as np

from uttt_env.errors import InputError, RulesError, choose, short_repr
from uttt_env.games import OWN_GAMES
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.games.state import BoardState
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.user_functions import Snapshot, compiling
from uttt_env.own_games import rules
from uttt_env.own_games.definition import FUNCTIONS, Definition
from uttt_env.user_code import importable

_RESULTS = {0: ";X", 1: ";O", DRAW: ";DRAW", ONGOING: ""}
_NOTATION = re.compile(r"([XO]);(\d{1,3});(-?\d{1,20}(?:,-?\d{1,20})*)(;X|;O|;DRAW|)")
_CELL = 32  # pixels
_COLOURS = np.array([(255, 255, 255), (22, 104, 199), (217, 84, 30), (120, 128, 138)], np.uint8)
_BY_DIGEST: dict[str, type["OwnState"]] = {}
_COMPILING = threading.RLock()


class _StateClass(ABCMeta):
    """Such a class is pickled as the user's game, from which another process makes it again."""


class OwnState(BoardState, metaclass=_StateClass):
    """A position is the mover, the moves so far, the board and any result: `O;1;3,2,5`."""

    __slots__ = ()

    definition: ClassVar[Definition]
    source: ClassVar[type]  # the user's class
    digest: ClassVar[str]

    def __init__(self, rules: str = "standard") -> None:
        choose(f"rules of {self.definition.name}", rules, self.rule_sets)
        self._data = self.start.tobytes()

    @property
    def board(self) -> Array:
        """A copy of the game's own array."""
        return self.record()["board"][0]

    def notation(self) -> str:
        cells = ",".join(map(str, map(int, self.board.ravel())))
        return f"{'XO'[self.to_move]};{self._data[2]};{cells}{_RESULTS[self._data[1]]}"

    @classmethod
    def from_notation(cls, text: str, rules: str = "standard") -> Self:
        """It is not checked whether the board can arise, which only a search could tell."""
        start, match = cls(rules), _NOTATION.fullmatch("".join(str(text).split()).upper())
        record, cells = start.record(), list(map(int, match[3].split(","))) if match else []
        try:
            record["board"] = np.array(cells, start.board.dtype).reshape(start.board.shape)
            is_valid = match and int(match[2]) < cls.max_moves + bool(match[4])
        except (ValueError, OverflowError):
            is_valid = False
        if not (match and is_valid and "XO"[int(match[2]) % 2] == match[1]):
            raise InputError(
                f"{short_repr(text)} is not a position of {cls.definition.name}: write the mover, "
                f"the number of moves so far and the board, as in {short_repr(start.notation())}"
            )
        result = next(code for code, suffix in _RESULTS.items() if suffix == match[4])
        record[["to_move", "result", "plies"]] = "XO".index(match[1]), result, int(match[2])
        return cls._holding(record)

    @classmethod
    def from_observation(cls, observation: Mapping[str, Any] | Array) -> Self:
        raise InputError(
            f"an observation of {cls.definition.name} does not tell its position; "
            "give the position itself, such as env.unwrapped.position"
        )

    @classmethod
    def move_name(cls, action: int) -> str:
        if action not in range(cls.num_actions):
            raise InputError(f"action {short_repr(action)} is not in 0..{cls.num_actions - 1}")
        return cls.definition.move_names[action]

    @classmethod
    def parse_move(cls, text: str) -> int:
        names = cls.definition.move_names
        for action, name in enumerate(names):
            if name.lower() == text.strip().lower():
                return action
        raise InputError(
            f"{short_repr(text)} is not a move; they go from {names[0]} to {names[-1]}"
        )

    def render_text(self, last_action: int | None = None, colour: bool = False) -> str:
        has_drawing = "draw" in self.definition.functions
        drawing = self.definition.call("draw", self.board) if has_drawing else self.board
        return f"{drawing}\n{self.status()}"

    def render_image(self, last_action: int | None = None) -> Array:
        """The board's numbers as squares: white for 0, blue for 1, orange for 2 or -1, or grey."""
        board = self.board.reshape(-1, self.board.shape[-1]).astype(np.int64)
        colours = _COLOURS[
            np.select([board == 0, board == 1, (board == 2) | (board == -1)], [0, 1, 2], 3)
        ]
        picture = colours.repeat(_CELL, axis=0).repeat(_CELL, axis=1)
        picture[::_CELL] = picture[:, ::_CELL] = _COLOURS[-1]
        return picture

    def __repr__(self) -> str:
        return f"<{self.definition.name} {self.notation()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_notation, (self.notation(),)


def compile_game(game: type, name: str | None = None) -> type[OwnState]:
    """The state class for the game's code and constants as they are now."""
    definition, snapshot = Definition.of(game), Snapshot()
    cells, actions = definition.symmetries()
    sizes = definition.num_actions, definition.max_moves, definition.observation_shape
    with compiling(definition.name):
        functions, *_ = snapshot.take(
            [*map(definition.functions.get, FUNCTIONS)],
            sizes,
            definition.start,
            definition.move_names,
        )
    # Symmetries change no rule and no record, so a stored run may go on with others.
    name = name or f"{definition.name}@{snapshot.source_hash[:8]}"
    snapshot.take(name, cells, actions)
    digest = snapshot.digest

    with _COMPILING:
        if digest not in _BY_DIGEST:
            start = np.zeros(1, rules.position_type(definition, digest))
            start["result"], start["board"] = ONGOING, definition.start
            rules.implement(start.dtype, definition, digest, functions, cells)
            members = {
                "__slots__": (),
                "game": name,
                "digest": digest,
                "start": start,
                "action_symmetries": actions,
                "definition": definition,
                "most_children": definition.num_actions,
                "nodes_per_simulation": definition.num_actions,
                **{
                    key: getattr(definition, key)
                    for key in ("num_actions", "max_moves", "observation_shape")
                },
            }
            kind: Any = _StateClass(f"{definition.name}_{digest[:16]}", (OwnState,), members)
            kind.__module__ = __name__
            _load_kernels(kind, functions)
            _BY_DIGEST[digest] = globals()[kind.__name__] = kind  # so cloudpickle does not copy it
        kind = _BY_DIGEST[digest]
        kind.definition, kind.source = definition, game  # its drawing may be new
        OWN_GAMES.pop(name, None)
        OWN_GAMES[name] = kind  # the last is the newest
    return kind


def _load_kernels(kind: type[OwnState], functions: Any) -> None:
    """Use each function once. If one cannot be compiled, Numba says so best of it alone."""
    try:
        kind().play(kind().legal_actions()[0]).observe()
    except InputError:
        raise
    except Exception:
        board = numba.typeof(kind.definition.start)
        planes = numba.typeof(np.zeros(kind.observation_shape, np.int8))
        for name, function in zip(FUNCTIONS, functions, strict=True):
            with compiling(kind.definition.place(name)):
                function.compile((board, numba.int64, planes if name == "observe" else numba.int64))
        with compiling(f"what {kind.definition.place('is_legal')} returns"):
            raise


def _reduce_class(kind: Any) -> Any:
    if kind is OwnState:
        return kind.__name__
    return _rebuild, (kind.digest, kind.game, _pickled(kind))


@functools.cache
def _pickled(kind: type[OwnState]) -> bytes:
    return cloudpickle.dumps(kind.source)  # which, unlike pickle, can take a script's own class


def _rebuild(digest: str, name: str, pickled: bytes) -> type[OwnState]:
    if digest not in _BY_DIGEST:
        with importable():
            if compile_game(pickle.loads(pickled), name).digest != digest:
                del OWN_GAMES[name]
                raise RulesError(f"the game {name} has changed since it was loaded; start again")
    return _BY_DIGEST[digest]


copyreg.pickle(_StateClass, _reduce_class)
