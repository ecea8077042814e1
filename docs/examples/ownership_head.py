"""KataGo's auxiliary target: the network also learns who ends up with each small board.

From this folder, `python ownership_head.py` trains, and goes on when it is run again. Then:

    tensorboard --logdir runs/ownership        # the new curve is train/ownership
    uttt tournament az:checkpoint=runs/ownership,module=ownership_head.Net random
"""

import sys

from torch import nn
from torch.nn.functional import mse_loss

import trainers

WON, LOST = 2, 3  # planes of the observation
SETTINGS = {
    "iterations": 20,
    "selfplay": {"games": 128, "parallel_games": 64, "simulations": 16},
    "learner": {"batch_size": 256, "decay_from": 10, "decay_until": 20},
    "arena": {"gating": False, "every": 10, "games": 32},
}


class Net(nn.Module):
    """Each small board goes through the same layer, and then sees a summary of all nine."""

    def __init__(self, width=32):
        super().__init__()
        self.board = nn.Sequential(nn.Linear(90, width), nn.ReLU())
        self.whole = nn.Sequential(nn.Flatten(), nn.Linear(9 * width, 9 * width), nn.ReLU())
        self.policy, self.owner = nn.Linear(width, 9), nn.Linear(width, 1)
        self.value = nn.Linear(9 * width, 1)

    def forward(self, observations):
        boards = self.board(
            observations.view(-1, 3, 3, 3, 3, 10).transpose(2, 3).reshape(-1, 9, 90)
        )
        boards = boards + self.whole(boards).view_as(boards)
        logits = self.policy(boards).view(-1, 3, 3, 3, 3).transpose(2, 3).reshape(-1, 81)
        values = self.value(boards.flatten(1)).tanh().squeeze(1)
        return logits, values, self.owner(boards).tanh().squeeze(2)


def loss(module, batch):
    logits, values, owners = module(batch.observations)
    ends = batch.final_observations[:, ::3, ::3]  # one cell of each board
    final_owners = (ends[..., WON] - ends[..., LOST]).flatten(1)
    return trainers.az_loss(logits, values, batch) | {"ownership": mse_loss(owners, final_owners)}


if __name__ == "__main__":  # arguments change settings, as in iterations=40
    run = trainers.train_az(SETTINGS, "runs/ownership", sys.argv[1:], module=Net, loss=loss)
    print(f"Iteration {run.iteration}: ownership loss {run.metrics['train/ownership']:.3f}")
