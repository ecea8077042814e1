"""A whole table on one line, hidden cards and all. Cards are given by number.

TURN;PENDING;FEEDER;TRAY;DECK;FOOD/HAND/BIRDS;FOOD/HAND/BIRDS...
"""

import itertools
import re
from collections.abc import Iterable

from uttt_env.companions.aviary.rules import (
    CARDS,
    COST,
    DRAW,
    FEEDER,
    FIRST_CARDS,
    FIRST_FOOD,
    PLAY,
    SLOTS,
    TRAY,
    TURNS,
    Table,
)
from uttt_env.errors import InputError, short_repr
from uttt_env.games.state import tidied

_PENDING = {"-": None, "play": PLAY, "draw": DRAW}
_NUMBER = "[0-9]{1,3}"
_LIST = f"(?:{_NUMBER}(?:,{_NUMBER})*)?"
_POSITION = re.compile(
    f"{_NUMBER};(-|play|draw);{_NUMBER};{_LIST};{_LIST}(;{_NUMBER}/{_LIST}/{_LIST}){{2,5}}"
)


def format_table(table: Table) -> str:
    pending = next(name for name, action in _PENDING.items() if action == table.pending)
    players = (
        f"{food}/{_joined(sorted(hand))}/{_joined(sorted(birds))}"
        for food, hand, birds in zip(table.food, table.hands, table.birds, strict=True)
    )
    cards = _joined(sorted(table.tray)), _joined(reversed(table.deck))
    return ";".join([str(table.turn), pending, str(table.feeder), *cards, *players])


def parse_table(text: str) -> Table:
    tidy = tidied(text, "position").lower()
    if not _POSITION.fullmatch(tidy):
        raise InputError(
            f"{short_repr(text)} is not a position of aviary: write TURN;PENDING;FEEDER;TRAY;DECK, "
            "then ;FOOD/HAND/BIRDS for each player"
        )
    turn, pending, feeder, tray, deck, *players = tidy.split(";")
    food, hands, birds = zip(*(player.split("/") for player in players), strict=True)
    table = Table(
        list(map(_numbers, hands)),
        list(map(_numbers, birds)),
        list(map(int, food)),
        _numbers(tray),
        _numbers(deck)[::-1],
        int(feeder),
        int(turn),
        _PENDING[pending],
    )
    if problem := impossibility(table):
        raise InputError(f"impossible position: {problem}")
    return table


def impossibility(table: Table) -> str | None:
    """Why no game can reach this table, if none can."""
    cards = sorted(itertools.chain(table.tray, table.deck, *table.hands, *table.birds))
    if cards != list(range(len(CARDS))) or len(table.tray) != TRAY:
        return f"each card from 0 to {len(CARDS) - 1} must be there once, with {TRAY} in the tray"
    if not 0 <= table.turn <= TURNS * len(table.hands) - (table.pending is not None):
        return f"each player has {TURNS} turns"
    eaten = 0
    for player, birds in enumerate(table.birds):
        meals = table.food[player] - FIRST_FOOD + sum(COST[card] for card in birds)
        draws = len(table.hands[player]) - FIRST_CARDS + len(birds)
        turns = TURNS - table.turns_left(player)
        if min(meals, draws, SLOTS - len(birds)) < 0 or meals + draws + len(birds) != turns:
            return f"player {player} cannot have that food and those cards after {turns} turns"
        eaten += meals
    if table.feeder != FEEDER - eaten % FEEDER:
        return f"the feeder should hold {FEEDER - eaten % FEEDER}"
    if table.pending == PLAY and not table.playable(table.to_move):
        return "the mover has no card to play"
    return None


def _joined(cards: Iterable[int]) -> str:
    return ",".join(map(str, cards))


def _numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",") if number]
