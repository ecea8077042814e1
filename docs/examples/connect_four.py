"""Connect Four. From this folder:

uttt play --game connect_four.ConnectFour
uttt train-az --game connect_four.ConnectFour
"""

import numpy as np

import uttt_env

ROWS, COLUMNS = 6, 7


def makes_four(board, row, col, disc):
    """Whether a disc in this cell has three more in line with it."""
    for down, right in (0, 1), (1, 0), (1, 1), (1, -1):
        count = 0
        for sign in 1, -1:
            r, c = row + sign * down, col + sign * right
            while 0 <= r < ROWS and 0 <= c < COLUMNS and board[r, c] == disc:
                r, c, count = r + sign * down, c + sign * right, count + 1
        if count >= 3:
            return True
    return False


class ConnectFour(uttt_env.Game):
    num_actions = COLUMNS
    max_moves = ROWS * COLUMNS  # so a full board is a draw
    start = np.zeros((ROWS, COLUMNS), np.int8)  # 0, or a player's number plus 1. Row 0 is the top.
    observation_shape = (ROWS, COLUMNS, 5)
    move_names = "1234567"

    def is_legal(board, player, action):
        return board[0, action] == 0

    def play(board, player, action):
        row = ROWS - 1
        while board[row, action]:
            row -= 1
        board[row, action] = player + 1
        return player if makes_four(board, row, action, player + 1) else None

    def observe(board, player, planes):
        """Each side's discs, the cells that would win for each, and those that can be played."""
        own, other = player + 1, 2 - player
        for row in range(ROWS):
            for col in range(COLUMNS):
                if board[row, col]:
                    planes[row, col, 0 if board[row, col] == own else 1] = 1
                else:
                    planes[row, col, 2] = makes_four(board, row, col, own)
                    planes[row, col, 3] = makes_four(board, row, col, other)
                    planes[row, col, 4] = row == ROWS - 1 or board[row + 1, col] != 0

    def symmetries(board, policy):
        return [(board[:, ::-1], policy[::-1])]

    def draw(board):
        rows = [" ".join(".XO"[disc] for disc in row) for row in board]
        return "\n".join([*rows, "1 2 3 4 5 6 7"])
