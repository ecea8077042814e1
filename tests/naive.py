"""The rules written the obvious way, to check the kernels against."""

import copy

import numpy as np

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def action_of(board, cell):
    return 9 * (board // 3 * 3 + cell // 3) + board % 3 * 3 + cell % 3


def has_line(squares, owner):
    return any(all(squares[index] == owner for index in line) for line in LINES)


def count_lines(squares, *wanted):
    """Lines that hold exactly the `wanted` squares, in any order."""
    return sum(sorted(str(squares[i]) for i in line) == sorted(map(str, wanted)) for line in LINES)


class NaiveGame:
    def __init__(self, rules="standard", actions=()):
        self.rules, self.to_move, self.forced = rules, 0, None
        self.boards = [[None] * 9 for _ in range(9)]
        for action in actions:
            self.play(action)

    def large(self):
        """For each board: its winner, "drawn" or None."""
        return [
            0 if has_line(b, 0) else 1 if has_line(b, 1) else None if None in b else "drawn"
            for b in self.boards
        ]

    def result(self):
        large = self.large()
        for player in (0, 1):
            if has_line(large, player):
                return player
        if self.rules == "backend" and has_line(large, "drawn"):
            return "drawn"
        if None in large:
            return None
        if self.rules == "most_boards" and large.count(0) != large.count(1):
            return 0 if large.count(0) > large.count(1) else 1
        return "drawn"

    def legal_actions(self):
        if self.result() is not None:
            return []
        large = self.large()
        boards = [b for b in range(9) if large[b] is None and self.forced in (None, b)]
        return sorted(
            action_of(b, c) for b in boards for c in range(9) if self.boards[b][c] is None
        )

    def play(self, action):
        row, col = divmod(action, 9)
        cell = row % 3 * 3 + col % 3
        self.boards[row // 3 * 3 + col // 3][cell] = self.to_move
        self.to_move = 1 - self.to_move
        self.forced = cell if self.large()[cell] is None and self.result() is None else None

    def after(self, action):
        game = copy.deepcopy(self)
        game.play(action)
        return game

    def planes(self, player):
        planes, large = np.zeros((81, 10), np.int8), self.large()
        for board in range(9):
            for cell, owner in enumerate(self.boards[board]):
                planes[action_of(board, cell)] = (
                    *(owner == player, owner == 1 - player),
                    *(large[board] == player, large[board] == 1 - player, large[board] == "drawn"),
                    *(self.forced == board, self.to_move == player, player == 1),
                    *(self.rules == "backend", self.rules == "most_boards"),
                )
        return planes.reshape(9, 9, 10)
