"""The small network that the examples share, and a player made from its weights.

All nine small boards go through the same weights, so what is learned in one holds in all. That is
what lets the examples learn in a minute.
"""

import torch
from safetensors.torch import load_file
from torch import nn

WIDTH = 64
FEATURES = 9 * WIDTH


class Trunk(nn.Module):
    """From planes [..., 9, 9, 10] to `WIDTH` features for each small board, side by side."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(9 * 10, WIDTH)

    def forward(self, planes):
        boards = planes.reshape(-1, 3, 3, 3, 3, 10).transpose(2, 3).reshape(-1, 9 * 10)
        return self.layer(boards.float()).relu().reshape(*planes.shape[:-3], FEATURES)


class MoveHead(nn.Module):
    """From each board's features to scores for its nine cells, in the order of the actions."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(WIDTH, 9)

    def forward(self, features):
        scores = self.layer(features.reshape(-1, WIDTH))
        return scores.reshape(-1, 3, 3, 3, 3).transpose(2, 3).reshape(*features.shape[:-1], 81)


def load_player(weights: str, seed=None):
    """A policy for `py:factory=board_net.load_player,weights=FILE`: its best legal move."""
    network = nn.Sequential(Trunk(), MoveHead())
    network.load_state_dict(load_file(weights))

    @torch.inference_mode()
    def play(observation):
        scores = network(torch.from_numpy(observation["observation"]))
        scores[observation["action_mask"] == 0] = -torch.inf
        return int(scores.argmax())

    return play
