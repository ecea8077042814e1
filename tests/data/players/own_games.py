"""Games as users write them."""

import numpy as np

import uttt_env


def heaps_left(board):
    return np.count_nonzero(board > 0)  # with a temporary array


class Nim(uttt_env.Game):
    """Take one to three from a heap. The mover wins if the heaps' xor, modulo 4, is not 0."""

    num_actions = 9
    max_moves = 12
    start = np.array([3, 4, 5], np.int8)
    observation_shape = (3, 6, 1)

    def is_legal(board, player, action):
        return board[action // 3] > action % 3

    @staticmethod
    def play(board, player, action):
        board[action // 3] -= 1 + action % 3
        return None if heaps_left(board) else player

    def observe(board, player, planes):
        for heap in range(3):
            planes[heap, board[heap], 0] = 1


class Wide(uttt_env.Game):
    """At the limits. Action 254 wins for O, and with 200 or 3 it is a draw after 255 moves."""

    num_actions = max_moves = 255
    start = np.zeros((1, 2), np.int64)
    observation_shape = (2,)

    def is_legal(board, player, action):
        return player == 1 or action != 254

    def play(board, player, action):
        if action == 254:
            return 1
        return None if action in [3, 200] else 1 - player

    def observe(board, player, planes):
        planes[player] = 1


class Faulty(uttt_env.Game):
    """An action sets the board, which decides what goes wrong next."""

    num_actions, max_moves, start, observation_shape = 7, 9, (0, 0), (2, 2, 1)

    def is_legal(board, player, action):
        if board[0] == 1:
            return board[action] >= 0  # index out of range
        return board[0] != 2

    def play(board, player, action):
        if board[0] == 3:
            board[1] = 1 // (player - player)  # division by zero
        result = 7 if board[0] == 4 else None
        board[0] = action
        return result

    def observe(board, player, planes):
        planes[0, 0, 0] = 2 if board[0] == 5 else 0
        planes[2 if board[0] == 6 else 1] = 1  # row out of range
