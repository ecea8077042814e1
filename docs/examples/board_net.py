"""The small network that the examples share, and a player made from its weights.

Three things let it learn in a minute. All nine small boards go through the same weights. It is
told which cells lie on a promising line. And a move's score reads the board that it sends to.
"""

import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

WIDTH, TEST_GAMES = 32, 2000
FEATURES = 9 * WIDTH
_TRIPLES = ("012", "345", "678", "036", "147", "258", "048", "246")
LINES = torch.tensor([[cell in line for line in _TRIPLES] for cell in "012345678"]).float()


def prospects(own, other):
    """For grids [..., 9]: the cells on an unblocked line with one own mark, and with two."""
    marks = (own @ LINES) * (1 - other @ LINES).relu()
    twos = (marks - 1).relu()
    return [(marks - 2 * twos) @ LINES.T, twos @ LINES.T]


class Trunk(nn.Module):
    """From planes [..., 9, 9, 10] to `WIDTH` features for each small board, side by side."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4 * 9 + 8, WIDTH)

    def forward(self, planes):
        boards = planes.reshape(-1, 3, 3, 3, 3, 10).transpose(2, 3)  # board first, then cell
        own, other = (boards[..., plane].reshape(-1, 9, 9).float() for plane in (0, 1))
        status = boards[..., 0, 0, 2:6].reshape(-1, 9, 4).float()
        won, lost, drawn, _ = status.unbind(dim=2)
        is_open = 1 - won - lost - drawn
        empty = (1 - own - other) * is_open[..., None]
        small = [cells * empty for cells in prospects(own, other) + prospects(other, own)]
        large = torch.stack(prospects(won, lost + drawn) + prospects(lost, won + drawn), dim=2)
        inputs = torch.cat([*small, large, status], dim=2)
        return self.layer(inputs).relu().reshape(*planes.shape[:-3], FEATURES)


class MoveHead(nn.Module):
    """From the boards' features to a score for each move, in the order of the actions."""

    def __init__(self):
        super().__init__()
        self.cell, self.next_board = nn.Linear(WIDTH, 9), nn.Linear(WIDTH, 1)

    def forward(self, features):
        boards = features.reshape(-1, 9, WIDTH)
        scores = self.cell(boards) + self.next_board(boards).mT  # [batch, board, cell]
        return scores.reshape(-1, 3, 3, 3, 3).transpose(2, 3).reshape(*features.shape[:-1], 81)


def player_of(network):
    """A policy that plays the best legal move by a network's scores, in one game or in many."""

    @torch.inference_mode()
    def play(observation):
        scores = network(torch.from_numpy(observation["observation"])).numpy()
        scores[observation["action_mask"] == 0] = -torch.inf
        return scores.argmax(axis=-1)

    play.batched = True
    return play


def load_player(weights: str, seed=None):
    """The factory in `py:factory=board_net.load_player,weights=FILE`."""
    network = nn.Sequential(Trunk(), MoveHead())
    network.load_state_dict(load_file(weights))
    return player_of(network)


def finish(network, name):
    """Save a `Trunk` and a `MoveHead` in a new folder, and let them play `random`."""
    Path("runs").mkdir(exist_ok=True)
    weights = Path(tempfile.mkdtemp(prefix=f"{name}-", dir="runs"), "weights.safetensors")
    save_file(network.state_dict(), weights)
    print(
        f"From this folder: uttt rate py:factory=board_net.load_player,weights={weights.resolve()}"
    )

    envs = gymnasium.make_vec("uttt_env:UTTT-v0", TEST_GAMES)
    play, (seen, _) = player_of(network), envs.reset(seed=2**20)
    results, is_over = np.zeros(TEST_GAMES), np.zeros(TEST_GAMES, bool)
    while not is_over.all():  # only each env's first game counts, or short ones would count more
        seen, rewards, ended, _, _ = envs.step(play(seen))
        results += rewards * ~is_over
        is_over |= ended
    print(f"against random: {(results.mean() + 1) / 2:.1%} in {TEST_GAMES} games")
