"""Connect Four. From this folder:

uttt play --game connect_four.ConnectFour
uttt train-az --game connect_four.ConnectFour --config connect_four.yaml
"""

import numpy as np

import uttt_env

ROWS, COLUMNS = 6, 7
DISCS = 1, -1  # by player; an empty cell is 0
DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)
LINES = np.array(  # each is four cells, numbered row by row
    [
        [(row + step * down) * COLUMNS + col + step * right for step in range(4)]
        for row, col in np.ndindex(ROWS, COLUMNS)
        for down, right in DIRECTIONS
        if row + 3 * down < ROWS and 0 <= col + 3 * right < COLUMNS
    ],
    np.uint8,
)


def makes_four(board, row, col):
    for down, right in DIRECTIONS:
        count = 1
        for sign in 1, -1:
            r, c = row + sign * down, col + sign * right
            while 0 <= r < ROWS and 0 <= c < COLUMNS and board[r, c] == board[row, col]:
                r, c, count = r + sign * down, c + sign * right, count + 1
        if count >= 4:
            return True
    return False


class ConnectFour(uttt_env.Game):
    num_actions = COLUMNS
    max_moves = ROWS * COLUMNS  # so a full board is a draw
    start = np.zeros((ROWS, COLUMNS), np.int8)  # row 0 is the top
    observation_shape = (ROWS, COLUMNS, 5)
    move_names = "1234567"

    def is_legal(board, player, action):
        return board[0, action] == 0

    def play(board, player, action):
        row = ROWS - 1
        while board[row, action]:
            row -= 1
        board[row, action] = DISCS[player]
        return player if makes_four(board, row, action) else None

    def observe(board, player, planes):
        """Each side's discs, the cells that would win for each, and those that can be played."""
        own, cells = DISCS[player], board.ravel()
        for row in range(ROWS):
            for col in range(COLUMNS):
                planes[row, col, 0] = board[row, col] == own
                planes[row, col, 1] = board[row, col] == -own
                is_supported = row == ROWS - 1 or board[row + 1, col] != 0
                planes[row, col, 4] = is_supported and board[row, col] == 0
        for a, b, c, d in LINES:
            total = own * (cells[a] + cells[b] + cells[c] + cells[d])
            if abs(total) == 3:  # three of a kind, and an empty cell
                for cell in a, b, c, d:
                    planes[cell // COLUMNS, cell % COLUMNS, 2 if total > 0 else 3] = (
                        cells[cell] == 0
                    )

    def symmetries(board, policy):
        return [(board[:, ::-1], policy[::-1])]

    def draw(board):
        rows = [" ".join(".XO"[disc] for disc in row) for row in board]
        return "\n".join([*rows, "1 2 3 4 5 6 7"])
