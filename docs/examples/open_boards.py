"""A house rule: Ultimate Tic-Tac-Toe in which won boards stay in play. From this folder:

uttt train-az --game open_boards.OpenBoards

A board belongs to whoever makes a line in it first, and only a full board gives a free move.
"""

import numpy as np

import uttt_env

LINES = (0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)
OWNERS, ALLOWED = 9, 10  # two more rows of the array, with an entry for each small board


def has_line(cells, mark):
    for a, b, c in LINES:  # noqa: SIM110
        if cells[a] == cells[b] == cells[c] == mark:
            return True
    return False


class OpenBoards(uttt_env.Game):
    num_actions = max_moves = 81  # an action is 9 * small board + cell
    start = np.array([[0] * 9] * 10 + [[1] * 9], np.int8)  # a mark is a player's number plus 1
    observation_shape = (9, 9, 5)
    move_names = tuple(small + cell for small in "abcdefghi" for cell in "abcdefghi")

    def is_legal(board, player, action):
        return board[ALLOWED, action // 9] and not board[action // 9, action % 9]

    def play(board, player, action):
        small, cell, mark = action // 9, action % 9, player + 1
        board[small, cell] = mark
        board[ALLOWED] = board[cell].all()
        board[ALLOWED, cell] = 1
        if not board[OWNERS, small] and has_line(board[small], mark):
            board[OWNERS, small] = mark
            if has_line(board[OWNERS], mark):
                return player
        return None

    def observe(board, player, planes):
        for small in range(9):
            for cell in range(9):
                for side, mark in enumerate((player + 1, 2 - player)):
                    planes[small, cell, side] = board[small, cell] == mark
                    planes[small, cell, 2 + side] = cell == 0 and board[OWNERS, small] == mark
                planes[small, cell, 4] = board[ALLOWED, small] and not board[small, cell]

    def symmetries(board, policy):
        square, pairs = np.arange(9).reshape(3, 3), []
        for turned in (np.rot90(side, turns) for side in (square, square.T) for turns in range(4)):
            order = turned.ravel()
            rows = [*order, OWNERS, ALLOWED]
            pairs.append((board[rows][:, order], policy.reshape(9, 9)[order][:, order]))
        return pairs

    def draw(board):
        grid = board[:9].reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 3, 3)
        rows = [" | ".join(" ".join(".XO"[mark] for mark in part) for part in row) for row in grid]
        return "\n\n".join("\n".join(rows[top : top + 3]) for top in (0, 3, 6))
