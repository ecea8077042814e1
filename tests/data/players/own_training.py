"""Modules, losses and optimisers as users write them."""

import torch
from torch import nn

import trainers


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(810, 83)

    def forward(self, observations):
        out = self.layer(observations.view(-1, 810))
        return out[:, :81], out[:, 81].tanh(), out[:, 82]


class Unusual(nn.Module):
    """Whatever a search that meddled with layouts or precision would break."""

    def __init__(self):
        super().__init__()
        self.volume, self.plane = nn.Conv3d(1, 2, 3, padding=1), nn.Conv2d(20, 8, 3, stride=3)
        self.attention = nn.TransformerEncoderLayer(8, 2, 8, dropout=0.5, batch_first=True)
        self.head = nn.LazyLinear(82)
        self.register_buffer("order", torch.arange(82))

    def forward(self, observations):
        planes = self.volume(observations.float().permute(0, 3, 1, 2).contiguous()[:, None])
        tokens = self.plane(planes.view(-1, 20, 9, 9)).view(-1, 8 * 9).view(-1, 9, 8)
        out = self.head(self.attention(tokens).flatten(1))[:, self.order]
        taken = observations[..., :2].sum(dim=3).flatten(1) > 0
        return out[:, :81].masked_fill(taken, -torch.inf), out[:, 81:].tanh()


class WrongShape(Net):
    def forward(self, observations):
        return super().forward(observations)[0]


def loss(module, batch):
    logits, values, length = module(batch.observations)
    error = (length - batch.plies_left / 81).square().mean()
    return trainers.az_loss(logits, values, batch) | {"length": error}


def outcome_loss(module, batch):
    return {"outcome": (module(batch.observations)[1] - batch.outcomes).square().mean()}


def broken_loss(module, batch):
    return {"typo": batch.observation.sum()}


def sgd(parameters):
    return torch.optim.SGD(parameters, lr=0.01, momentum=0.9)
