"""The compact network's inputs, against definitions in sets of boards and cells."""

import numpy as np
import pytest

from tests.helpers import RULE_SETS, compact_inputs, random_game
from tests.naive import LINES, NaiveGame

NINE = set(range(9))
# The kernel's tables number the lines from the last: diagonals, columns, and then rows.
LINE_ORDER = [
    (2, 4, 6),
    (0, 4, 8),
    (2, 5, 8),
    (1, 4, 7),
    (0, 3, 6),
    (6, 7, 8),
    (3, 4, 5),
    (0, 1, 2),
]


def holding(squares, owner):
    return {n for n in range(9) if squares[n] == owner}


def free_lines(blocked):
    return [set(line) for line in LINES if not blocked.intersection(line)]


def completing(held, empty):
    return {n for n in empty if any(set(line) - held == {n} for line in LINES)}


class Side:
    def __init__(self, game, side):
        large = game.large()
        self.open, self.won = holding(large, None), holding(large, side)
        self.empty = [holding(game.boards[n], None) if n in self.open else set() for n in range(9)]
        self.marks = [holding(board, side) for board in game.boards]
        self.wins = [completing(self.marks[n], self.empty[n]) for n in range(9)]
        rooms = [free_lines(holding(board, 1 - side)) for board in game.boards]
        self.begun = [
            set().union(*(line for line in rooms[n] if line & self.marks[n])) for n in range(9)
        ]
        self.threats = {n for n in self.open if self.wins[n]}
        self.dead = {n for n in self.open if not rooms[n]}
        self.keys = completing(self.won, self.open - self.dead)
        self.lines = free_lines(self.dead | (NINE - self.open - self.won))
        self.gifts = self.threats | (NINE - self.open)
        kills = self.keys & self.threats
        self.fatal = kills | (NINE - self.open) if kills else set()

    def boards(self, other):
        return [
            self.threats,
            {n for n in self.open if len(self.wins[n]) > 1},
            {n for n in self.open if not self.begun[n]},
            self.keys & self.threats,
            {n for n in self.open if self.empty[n] <= other.fatal},
            {n for n in self.open if self.empty[n] <= other.gifts},
            {n for n in self.threats if self.wins[n] <= other.fatal},
            {n for n in self.threats if self.wins[n] - other.gifts},
            self.open - set().union(*self.lines),
            self.open & set().union(*(line for line in self.lines if line & self.won)),
        ]

    def lines_with(self, count):
        return {
            number
            for number, line in enumerate(map(set, LINE_ORDER))
            if line in self.lines and len(line & (self.won | self.threats)) == count
        }


def bits(*fields):
    return [n in field for field in fields for n in range(9)]


def plain_inputs(game, own, other):
    inputs = []
    for n in range(9):
        fields = own.marks[n], other.marks[n], own.wins[n], other.wins[n]
        inputs += bits(*fields) if n in own.open else [0] * 36
    inputs += bits(own.won, other.won, holding(game.large(), "drawn"), {game.forced})
    inputs += bits(own.keys, other.keys, own.dead, other.dead)
    inputs += [game.forced is None, not own.lines, not other.lines]
    inputs += [len(own.open) == count for count in range(10)]
    inputs += [game.rules == "backend", game.rules == "most_boards"]
    lead = len(own.won) - len(other.won)
    return inputs + [game.rules == "most_boards" and lead == n for n in range(-9, 12)]


def tactical_inputs(board, own, other):
    inputs = []
    for side, opponent in (own, other), (other, own):
        ready = side.lines_with(3) | ({8} if side.fatal else set())
        inputs += bits(*side.boards(opponent), ready, side.lines_with(2))
    left = {n: len(own.empty[n]) for n in own.open}
    inputs += bits({n for n in left if left[n] % 2}, {n for n in left if left[n] <= 3}, (), ())
    if board is None:
        return inputs + [0] * 4 * 36

    empty, wins = own.empty[board], own.wins[board]
    quiet, cornering = empty - other.gifts, {n for n in own.open if own.empty[n] <= own.gifts}
    inputs += bits(empty, wins, other.wins[board], empty & own.begun[board] - wins)
    inputs += bits(quiet, empty & other.fatal, empty - own.open, empty & own.threats)
    inputs += bits(wins - other.fatal, empty & other.keys, empty & cornering, {min(len(quiet), 4)})
    facts = [*own.boards(other), own.keys, own.dead, *other.boards(own), other.keys, other.dead]
    return inputs + bits(*({n for n in range(6) if board in facts[at::4][n]} for at in range(4)))


@pytest.mark.parametrize("rules", RULE_SETS)
def test_features_equal_their_naive_definition(rules):
    for seed in range(10):
        (states, actions), game = random_game(seed, rules), NaiveGame(rules)
        rows = compact_inputs(states[:-1])
        for row, action in zip(rows, actions, strict=True):
            own, other = Side(game, game.to_move), Side(game, 1 - game.to_move)
            expected = plain_inputs(game, own, other) + tactical_inputs(game.forced, own, other)
            assert np.flatnonzero(row != expected).tolist() == []
            game.play(action)
