"""What one player sees of the table, and the tables that could lie behind it."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from uttt_env.companions.aviary.notation import impossibility
from uttt_env.companions.aviary.rules import CARDS, DRAW, FEEDER, PLAY, PLAYERS, SLOTS, TURNS, Table
from uttt_env.errors import InputError, short_repr
from uttt_env.kernels.compiler import Array

_SEATS = PLAYERS[-1]
# Seats are counted from the observer, in the order of play.
_LAYOUT = np.dtype(
    [
        ("hand", np.int8, (len(CARDS),)),
        ("tray", np.int8, (len(CARDS),)),
        ("birds", np.int8, (_SEATS, len(CARDS))),
        ("food", np.int8, (_SEATS,)),
        ("hand_sizes", np.int8, (_SEATS,)),
        ("points", np.int8, (_SEATS,)),
        ("turns_left", np.int8, (_SEATS,)),
        ("feeder", np.int8),
        ("is_playing", np.int8),
        ("is_drawing", np.int8),
        ("players", np.int8),
        ("observer", np.int8),
    ]
)
_HIGHEST = (1, 1, 1, 3 + TURNS, 2 + TURNS, 9 * SLOTS, TURNS, FEEDER, 1, 1, _SEATS, _SEATS - 1)
HIGHEST = np.array([_HIGHEST], _LAYOUT).view(np.int8)


def observe(table: Table, observer: int) -> Array:
    flat, players = np.zeros(_LAYOUT.itemsize, np.int8), len(table.hands)
    seen, points = flat.view(_LAYOUT)[0], table.points()
    seen["hand"][table.hands[observer]] = seen["tray"][table.tray] = 1
    for seat in range(players):
        player = (observer + seat) % players
        seen["birds"][seat, table.birds[player]] = 1
        seen["food"][seat], seen["hand_sizes"][seat] = table.food[player], len(table.hands[player])
        seen["points"][seat], seen["turns_left"][seat] = points[player], table.turns_left(player)
    seen["feeder"], seen["players"], seen["observer"] = table.feeder, players, observer
    seen["is_playing"], seen["is_drawing"] = table.pending == PLAY, table.pending == DRAW
    return flat


@dataclass(frozen=True)
class View:
    """All that the mover knows."""

    table: Table  # with the unseen cards in an arbitrary order
    unseen: list[int]

    @classmethod
    def of(cls, observation: Mapping[str, Any] | Array) -> Self:
        """Read the observation of the player who is to move."""
        flat = _checked(observation)
        seen = flat.view(_LAYOUT)[0]
        players, observer = int(seen["players"]), int(seen["observer"])
        if players not in PLAYERS or observer >= players:
            raise InputError("the observation does not seat its observer among 2 to 5 players")
        seats = [(player - observer) % players for player in range(players)]
        unseen = _cards(seen["hand"] + seen["tray"] + seen["birds"].sum(axis=0) == 0)
        deck, sizes = unseen[:], seen["hand_sizes"].tolist()
        table = Table(
            [_take(deck, sizes[seat]) if seat else _cards(seen["hand"]) for seat in seats],
            [_cards(seen["birds"][seat]) for seat in seats],
            seen["food"][seats].tolist(),
            _cards(seen["tray"]),
            deck,
            int(seen["feeder"]),
            TURNS * players - int(seen["turns_left"].sum()),
            PLAY if seen["is_playing"] else DRAW if seen["is_drawing"] else None,
        )
        if table.is_over or table.to_move != observer:
            raise InputError("there is no legal move: the game is over, or it is another's turn")
        if problem := impossibility(table):
            raise InputError(f"impossible observation: {problem}")
        return cls(table, unseen)

    def sample(self, rng: random.Random) -> Table:
        """A table that looks the same to the mover. Its deck is only as deep as play can reach."""
        table = self.table.copy()
        others = [hand for player, hand in enumerate(table.hands) if player != table.to_move]
        turns = TURNS * len(table.hands) - table.turn
        table.deck = rng.sample(self.unseen, turns + sum(map(len, others)))
        for hand in others:
            hand[:] = _take(table.deck, len(hand))
        return table


def _checked(observation: Mapping[str, Any] | Array) -> Array:
    given = observation.get("observation") if isinstance(observation, Mapping) else observation
    numbers = np.asarray(given)
    is_shaped = numbers.shape == HIGHEST.shape and numbers.dtype.kind in "iuf"
    if not is_shaped or not ((numbers >= 0) & (numbers <= HIGHEST)).all():
        raise InputError(f"{short_repr(given)} is not an observation of aviary")
    return numbers.astype(np.int8)


def _cards(flags: Array) -> list[int]:
    return flags.nonzero()[0].tolist()


def _take(deck: list[int], count: int) -> list[int]:
    taken = deck[:count]
    del deck[:count]
    return taken
