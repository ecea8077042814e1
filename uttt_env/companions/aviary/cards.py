"""The 180 cards: twelve birds in fifteen plumages. Dearer birds tend to score more."""

from typing import NamedTuple

_BIRDS = (
    *("wren", "finch", "thrush", "heron", "pipit", "lark"),
    *("plover", "owl", "warbler", "swift", "tern", "eagle"),
)
_PLUMAGES = (
    *("amber", "ashen", "azure", "banded", "copper", "crested", "dusky", "golden"),
    *("hooded", "ivory", "jade", "masked", "russet", "scarlet", "spotted"),
)
_POINTS_AT_COST = (range(4), range(1, 6), range(3, 8), range(5, 10))


class Card(NamedTuple):
    name: str
    cost: int
    points: int


def _card(plumage: int, bird: int) -> Card:
    cost = bird % len(_POINTS_AT_COST)
    points = _POINTS_AT_COST[cost]
    name = f"{_PLUMAGES[plumage]}-{_BIRDS[bird]}"
    return Card(name, cost, points[(plumage + bird // 4) % len(points)])


CARDS = tuple(_card(*divmod(number, len(_BIRDS))) for number in range(180))
COST = tuple(card.cost for card in CARDS)
POINTS = tuple(card.points for card in CARDS)
