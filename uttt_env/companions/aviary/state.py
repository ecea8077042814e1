"""`Aviary`: one moment of a game, with everything that is hidden from the players."""

import random
import re
from collections.abc import Iterable
from typing import Self

import numpy as np

from uttt_env.companions.aviary import notation
from uttt_env.companions.aviary.observation import observe
from uttt_env.companions.aviary.rules import CARDS, DRAW, NUM_ACTIONS, PLAY, PLAYERS, SLOTS, Table
from uttt_env.errors import InputError, choose, short_repr, unknown
from uttt_env.games.state import GameState, Observation, as_action, tidied
from uttt_env.kernels.rng import check_seed

_NAMES = (*(card.name for card in CARDS), "play", "food", "draw", "deck")
_ACTIONS = {name.replace("-", ""): action for action, name in enumerate(_NAMES)}


class Aviary(GameState):
    """An immutable, hashable state. `dealt(seed)` shuffles and deals a new game."""

    __slots__ = ("table",)
    table: Table  # never changed

    game = "aviary"
    num_actions = NUM_ACTIONS

    def __init__(self, rules: str = "standard", num_players: int = 2) -> None:
        choose("rules of aviary", rules, self.rule_sets)
        if num_players not in PLAYERS:
            raise InputError(f"aviary is for 2 to 5 players, not {short_repr(num_players)}")
        self.table = _deal(int(num_players), seed=0)

    @classmethod
    def _at(cls, table: Table) -> Self:
        state = object.__new__(cls)
        state.table = table
        return state

    def dealt(self, seed: int) -> Self:
        return self._at(_deal(self.num_players, check_seed(seed)))

    @classmethod
    def from_notation(cls, text: str, rules: str = "standard", num_players: int = 2) -> Self:
        choose("rules of aviary", rules, cls.rule_sets)
        state = cls._at(notation.parse_table(text))
        if state.num_players != num_players:
            raise InputError(f"the position has {state.num_players} players, not {num_players}")
        return state

    def notation(self) -> str:
        return notation.format_table(self.table)

    @property
    def num_players(self) -> int:
        return len(self.table.hands)

    @property
    def to_move(self) -> int:
        return self.table.to_move

    @property
    def is_over(self) -> bool:
        return self.table.is_over

    @property
    def winners(self) -> list[int]:
        """Those with the most points, once the game is over."""
        return self.table.leaders() if self.is_over else []

    @property
    def winner(self) -> int | None:
        """None also if the win is shared."""
        winners = self.winners
        return winners[0] if len(winners) == 1 else None

    def legal_actions(self) -> list[int]:
        return [] if self.is_over else sorted(self.table.actions())

    def play(self, action: int) -> Self:
        action, legal = as_action(action), self.legal_actions()
        if action not in legal:
            choices = f"player {self.to_move} must choose from {' '.join(_names(legal))}"
            why = choices if legal else "the game is over"
            raise InputError(f"'{self.move_name(action)}' is not legal: {why}")
        table = self.table.copy()
        table.apply(action)
        return self._at(table)

    def observe(self, player: int | None = None) -> Observation:
        player = self.to_move if player is None else player
        if player not in range(self.num_players):
            raise InputError(f"player {short_repr(player)} is not in 0..{self.num_players - 1}")
        mask = np.zeros(NUM_ACTIONS, np.int8)
        mask[self.legal_actions()] = player == self.to_move
        return {"observation": observe(self.table, player), "action_mask": mask}

    @staticmethod
    def move_name(action: int) -> str:
        if action not in range(NUM_ACTIONS):
            raise InputError(f"action {short_repr(action)} is not in 0..{NUM_ACTIONS - 1}")
        return _NAMES[action]

    @staticmethod
    def parse_move(text: str) -> int:
        spelled = re.sub("[-_]", "", tidied(text, "move").lower())
        if spelled not in _ACTIONS:
            near = str(unknown("move", text, _NAMES))
            advice = (
                f"{short_repr(text)} is not a move; write play, food, draw, deck or a card's name"
            )
            raise InputError(near if near.endswith("?") else advice)
        return _ACTIONS[spelled]

    def render_text(self, last_action: int | None = None, colour: bool = False) -> str:
        """The table as the mover sees it."""
        table = self.table
        lines = [f"Feeder: {table.feeder} food", f"Tray: {_described(table.tray)}"]
        for player, points in enumerate(table.points()):
            birds = " ".join(_names(table.birds[player]))
            lines.append(
                f"Player {player}: points {points}, food {table.food[player]}, "
                f"cards {len(table.hands[player])}, turns left {table.turns_left(player)}, "
                f"birds {len(table.birds[player])}/{SLOTS} {birds}".rstrip()
            )
        if self.is_over:
            return "\n".join(
                [*lines, f"Won by player {' and player '.join(map(str, self.winners))}"]
            )
        task = {PLAY: "play", DRAW: "draw", None: "choose from"}[table.pending]
        hand = f"Hand of player {self.to_move}: {_described(table.hands[self.to_move])}"
        choices = ", ".join(_names(self.legal_actions()))
        return "\n".join([*lines, hand, f"Player {self.to_move} to {task}: {choices}"])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Aviary) and self.notation() == other.notation()

    def __hash__(self) -> int:
        return hash(self.notation())

    def __repr__(self) -> str:
        return f"Aviary.from_notation({self.notation()!r}, num_players={self.num_players})"

    def __str__(self) -> str:
        return self.render_text()


def _deal(players: int, seed: int) -> Table:
    return Table.deal(players, random.Random(seed).sample(range(len(CARDS)), len(CARDS)))


def _names(actions: Iterable[int]) -> list[str]:
    return [_NAMES[action] for action in sorted(actions)]


def _described(cards: Iterable[int]) -> str:
    texts = ["{} (cost {}, worth {})".format(*CARDS[card]) for card in sorted(cards)]
    return ", ".join(texts) or "empty"
