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
# The planes. All but the first come in twos: the player's own, and then the opponent's.
PLAYABLE, DISC, MAKES_THREE, MAKES_FOUR, ABOVE_FOUR = 0, 1, 3, 7, 11
IN_OWN_ROW = 2  # further on. As the board fills, X gets the odd rows and O the even ones.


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
    observation_shape = (ROWS, COLUMNS, 13)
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
        """The discs would do. The other planes show threats, and help a small network learn."""
        own, cells = DISCS[player], board.ravel()
        for line in LINES:
            total = own * (cells[line[0]] + cells[line[1]] + cells[line[2]] + cells[line[3]])
            if abs(total) >= 2:  # so any other cell of the line is empty, or none is
                side = 0 if total > 0 else 1
                plane = side + (MAKES_FOUR if abs(total) == 3 else MAKES_THREE)
                for cell in line:
                    row, col = cell // COLUMNS, cell % COLUMNS
                    if cells[cell] == 0:
                        planes[row, col, plane] = 1
                        planes[row, col, plane + IN_OWN_ROW] = (row + player + side) % 2
        for col in range(COLUMNS):
            row = ROWS - 1
            while row >= 0 and board[row, col]:
                planes[row, col, DISC + (board[row, col] != own)] = 1
                row -= 1
            if row >= 0:
                planes[row, col, PLAYABLE] = 1
            for below in range(row, 0, -1):
                for side in range(2):
                    planes[below - 1, col, ABOVE_FOUR + side] = (
                        planes[below, col, MAKES_FOUR + side]
                        | planes[below, col, ABOVE_FOUR + side]
                    )

    def symmetries(board, policy):
        return [(board[:, ::-1], policy[::-1])]

    def draw(board):
        rows = [" ".join(".XO"[disc] for disc in row) for row in board]
        return "\n".join([*rows, "1 2 3 4 5 6 7"])
