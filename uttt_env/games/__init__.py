"""What all games share: the state interface, the kernel operations, and the list of games."""

import functools
import importlib
from typing import cast

from uttt_env.errors import InputError, choose
from uttt_env.games.state import BoardState, GameState

_STATE_CLASSES: dict[str, str] = {}


def register(game: str, entry_point: str) -> None:
    """Name a game's state class, as `module:class`. It is imported when it is first asked for."""
    _STATE_CLASSES[game] = entry_point


def state_class(game: str) -> type[GameState]:
    """The class of a game's states, by the name that `--game` takes."""
    module, _, name = _STATE_CLASSES[choose("game", game, _STATE_CLASSES)].partition(":")
    return getattr(importlib.import_module(module), name)


@functools.cache
def board_class(game: str) -> type[BoardState]:
    """The same, for code that needs the kernel operations."""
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
