"""The rules of aviary: its cards, and a table that changes in place."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

_BIRDS = """
    wren finch thrush heron pipit lark plover owl warbler swift tern eagle
""".split()
_PLUMAGES = """
    amber ashen azure banded copper crested dusky golden hooded ivory jade masked russet scarlet
    spotted
""".split()
_POINTS_AT_COST = (range(4), range(1, 6), range(3, 8), range(5, 10))

PLAYERS = range(2, 6)
TURNS, SLOTS, TRAY, FEEDER = 10, 5, 3, 5
FIRST_CARDS, FIRST_FOOD = 2, 3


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


# The actions below these are cards: one to play from the hand, or to take from the tray.
PLAY, FOOD, DRAW, DECK, NUM_ACTIONS = range(len(CARDS), len(CARDS) + 5)


@dataclass(slots=True)
class Table:
    hands: list[list[int]]  # [player]
    birds: list[list[int]]  # [player]: the cards played
    food: list[int]  # [player]
    tray: list[int]
    deck: list[int]  # the top card is last
    feeder: int = FEEDER
    turn: int = 0  # those finished, by all players together
    pending: int | None = None  # PLAY or DRAW, while the card is still to be chosen

    @classmethod
    def deal(cls, players: int, deck: list[int]) -> Self:
        hands = [[deck.pop() for _ in range(FIRST_CARDS)] for _ in range(players)]
        tray = [deck.pop() for _ in range(TRAY)]
        return cls(hands, [[] for _ in hands], [FIRST_FOOD] * players, tray, deck)

    def copy(self) -> Self:
        hands, birds = [hand[:] for hand in self.hands], [cards[:] for cards in self.birds]
        lists = hands, birds, self.food[:], self.tray[:], self.deck[:]
        return type(self)(*lists, self.feeder, self.turn, self.pending)

    @property
    def to_move(self) -> int:
        return self.turn % len(self.hands)

    @property
    def is_over(self) -> bool:
        return self.turn == TURNS * len(self.hands)

    def turns_left(self, player: int) -> int:
        """With the turn under way, if it is theirs."""
        return TURNS - self.turn // len(self.hands) - (player < self.to_move)

    def points(self) -> list[int]:
        return [sum(POINTS[card] for card in cards) for cards in self.birds]

    def leaders(self) -> list[int]:
        points = self.points()
        return [player for player, own in enumerate(points) if own == max(points)]

    def playable(self, player: int) -> list[int]:
        if len(self.birds[player]) == SLOTS:
            return []
        food = self.food[player]
        return [card for card in self.hands[player] if COST[card] <= food]

    def actions(self) -> list[int]:
        """The legal actions of an unfinished game, in no fixed order."""
        if self.pending == DRAW:
            return [*self.tray, DECK]
        playable = self.playable(self.to_move)
        if self.pending == PLAY:
            return playable
        return [PLAY, FOOD, DRAW] if playable else [FOOD, DRAW]

    def apply(self, action: int) -> None:
        """Take a legal action."""
        if action in (PLAY, DRAW):
            self.pending = action
            return
        mover = self.to_move
        if action == FOOD:
            self.food[mover] += 1
            self.feeder = self.feeder - 1 or FEEDER
        elif action == DECK:
            self.hands[mover].append(self.deck.pop())
        elif self.pending == DRAW:
            self.hands[mover].append(action)
            self.tray[self.tray.index(action)] = self.deck.pop()
        else:
            self.hands[mover].remove(action)
            self.birds[mover].append(action)
            self.food[mover] -= COST[action]
        self.pending = None
        self.turn += 1


def payoffs(winners: Collection[int], players: int) -> list[float]:
    """The winners share +1 and the others share -1. If all have won, nobody gets anything."""
    losers = players - len(winners)
    if not losers:
        return [0.0] * players
    return [1 / len(winners) if player in winners else -1 / losers for player in range(players)]
