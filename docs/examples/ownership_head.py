"""KataGo's auxiliary target: the default network also learns who ends up with each small board.

From this folder:

    uttt train-az --module ownership_head.Net --loss ownership_head.loss
"""

import torch

import algorithms
import trainers

WON, LOST = 2, 3  # planes of the observation


class Net(algorithms.PatternNet):
    def __init__(self):
        super().__init__()
        self.owners = torch.nn.Linear(128, 3 * 9)  # nobody, the mover or the opponent, by board


def loss(module, batch):
    outputs = module(batch.observations)
    ends = batch.final_observations[:, ::3, ::3].flatten(1, 2)  # one cell of each board
    owners = (ends[..., WON] + 2 * ends[..., LOST]).long()
    error = torch.nn.functional.cross_entropy(module.owners(outputs.hidden).view(-1, 3, 9), owners)
    return trainers.default_terms(outputs, batch) | {"ownership": error}
