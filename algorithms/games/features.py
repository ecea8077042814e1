"""How a game describes its moves and positions to the linear policy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from uttt_env.games.operations import MAX_ACTIONS, legal_moves
from uttt_env.kernels.compiler import Array, Record, kernel, operation
from uttt_env.policy import StateOrObservation, playable_state

MAX_FEATURES = 64


class Choice(NamedTuple):
    """One decision, as the linear policy sees it."""

    actions: list[int]  # the legal ones
    moves: Array  # [legal action, move feature]
    state: Array  # [state feature]


@dataclass(frozen=True)
class Features(ABC):
    """Each feature's name, with what it means.

    A softmax ignores whatever all moves share. So the features of the state give the value, and
    sway the choice only where a move's feature is multiplied by one.
    """

    game: str
    moves: dict[str, str]  # each meaning goes on from "a move that"
    state: dict[str, str]

    @abstractmethod
    def describe(self, given: StateOrObservation) -> Choice:
        """The decision that faces the mover, in terms of nothing that is hidden from them."""


@operation
def move_features(position: Record, action: int, values: Array) -> None:
    """Write every feature of a legal move, as float32."""
    raise NotImplementedError


@operation
def state_features(position: Record, values: Array) -> None:
    """Write every feature of an unfinished position, as float32 and for the mover."""
    raise NotImplementedError


def fields(meanings: dict[str, str]) -> "np.dtype[Any]":
    """A record type to view `values` as, so that a body can write each feature by name."""
    return np.dtype([(name, np.float32) for name in meanings], align=True)


class BoardFeatures(Features):
    """For a game that has bodies for `move_features` and `state_features`."""

    def describe(self, given: StateOrObservation) -> Choice:
        record = playable_state(given, self.game).record()
        actions = np.empty(MAX_ACTIONS, np.uint8)
        moves = np.empty((MAX_ACTIONS, len(self.moves)), np.float32)
        state = np.empty(len(self.state), np.float32)
        count = _describe(record, actions, moves, state)
        return Choice(actions[:count].tolist(), moves[:count].copy(), state)


@kernel
def _describe(record: Array, actions: Array, moves: Array, state: Array) -> int:
    count = legal_moves(record[0], actions)
    for index in range(count):
        move_features(record[0], actions[index], moves[index])
    state_features(record[0], state)
    return count
