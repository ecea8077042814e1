"""What all games share: the state interface, the kernel operations, and the list of games."""

import functools
import importlib
import logging
from typing import Any, TypeAlias, cast

from uttt_env.errors import InputError, choose, short_repr
from uttt_env.games.state import BoardState, GameState
from uttt_env.user_code import resolve

GivenGame: TypeAlias = str | type  # a name, or a subclass of `uttt_env.Game`

_STATE_CLASSES: dict[str, str] = {}
OWN_GAMES: dict[str, type[BoardState]] = {}  # those given so far, by name, as in `Nim@1a2b3c4d`

_log = logging.getLogger(__name__)


def register(game: str, entry_point: str) -> None:
    """Name a game's state class, as `module:class`. It is imported when it is first asked for."""
    _STATE_CLASSES[game] = entry_point


def is_dotted(game: object) -> bool:
    """Whether a game is named as code, as in `module.Class`."""
    return isinstance(game, str) and "@" not in game and bool(set(game) & set(".:"))


def typed_game(game: GivenGame) -> str:
    """The name of a game that the caller gave. This alone imports one."""
    return state_class(cast(type, resolve(str(game).strip())) if is_dotted(game) else game).game


def state_class(game: GivenGame) -> type[GameState]:
    """The class of a game's states. A name may come from a file, so it imports no user's code."""
    if isinstance(game, str):
        return OWN_GAMES.get(game) or (
            _namesake(game) if set(game) & set("@.") else _built_in(game)
        )
    if isinstance(game, type) and (compiled := getattr(game, "_compiled", None)):
        return compiled()
    raise InputError(
        f"unknown game {short_repr(game)}; give a name, or a subclass of uttt_env.Game"
    )


@functools.cache
def _built_in(game: str) -> Any:
    module, _, name = _STATE_CLASSES[choose("game", game, _STATE_CLASSES)].partition(":")
    return getattr(importlib.import_module(module), name)


def _namesake(stored: str) -> type[BoardState]:
    """The user's own game that a file means, if the caller has given another version of it."""
    name = stored.partition("@")[0].rpartition(".")[2]
    for game in reversed(OWN_GAMES):
        if game.partition("@")[0] == name:
            if "@" in stored:
                _say_once(
                    f"the game {name} has changed: a file is of {stored}, and it is now {game}"
                )
            return OWN_GAMES[game]
    raise InputError(
        f"the game {short_repr(stored)} is your own code, which no file can run: "
        f"give its class with --game FILE.{name[:60]} or game="
    )


_say_once = functools.cache(_log.warning)


def board_class(game: GivenGame) -> type[BoardState]:
    """As `state_class`, for code that needs the kernel operations."""
    kind = state_class(game)
    if not issubclass(kind, BoardState):
        raise InputError(f"this needs a two-player game with nothing hidden, which {game} is not")
    return kind


def game_observed_as(shape: tuple[int, ...]) -> str:
    """The board game whose observations have this shape, or else the first game."""
    boards = (kind for kind in map(state_class, _STATE_CLASSES) if issubclass(kind, BoardState))
    return next((kind.game for kind in boards if kind.observation_shape == shape), "uttt")


def as_board(state: GameState) -> BoardState:
    """The state itself, unless its game is one that `board_class` refuses."""
    board_class(state.game)
    return cast(BoardState, state)
