"""Ordinary torch modules and optimisers, each with something that a trainer could get wrong."""

import torch
from torch import nn

import algorithms


class Plain(nn.Module):
    def __init__(self, *middle):
        super().__init__()
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(810, 16), *middle, nn.ReLU())
        self.head = nn.Linear(16, 82)

    def forward(self, observations):
        out = self.head(self.features(observations))
        return out[:, :81], out[:, 81].tanh()

    def features(self, observations):
        return self.body(observations)


def batch_norm():
    return Plain(nn.BatchNorm1d(16))


def dropout():
    return Plain(nn.Dropout(0.5))


def tied_weights():
    first, second = nn.Linear(16, 16), nn.Linear(16, 16)
    second.weight = first.weight
    return Plain(first, nn.Tanh(), second)


def compiled():
    return torch.compile(Plain(), backend="eager")


class MaskedAttention(Plain):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(4, 2, batch_first=True)
        self.register_buffer("mask", torch.full((4, 4), -torch.inf).triu(1))

    def features(self, observations):
        tokens = self.body(observations).view(-1, 4, 4)
        return self.attention(tokens, tokens, tokens, attn_mask=self.mask)[0].flatten(1)


class ChannelsLast(Plain):
    def __init__(self):
        super().__init__()
        self.convolution = nn.Conv2d(10, 10, 3, padding=1)
        self.to(memory_format=torch.channels_last)

    def features(self, observations):
        return self.body(self.convolution(observations.permute(0, 3, 1, 2)))


class ExtraState(Plain):
    """It warms up over its training steps."""

    steps = 0

    def features(self, observations):
        self.steps += self.training
        return self.body(observations) * (1 - 0.5 / (1 + self.steps))

    def get_extra_state(self):
        return {"steps": self.steps}

    def set_extra_state(self, state):
        self.steps = state["steps"]


class Recurrent(Plain):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 4, num_layers=2, dropout=0.5, batch_first=True)

    def features(self, observations):
        return self.lstm(self.body(observations).view(-1, 4, 4))[0].flatten(1)


class WithHead(algorithms.PatternNet):
    def __init__(self):
        super().__init__()
        self.spare = nn.Linear(128, 1)


class CountsInGroups(torch.optim.SGD):
    """It keeps its number of steps in its groups, as Prodigy does."""

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            group["k"] = group.get("k", 0) + 1
            for weights in group["params"]:
                if weights.grad is not None:
                    weights -= group["lr"] / group["k"] * weights.grad


class HasModes(torch.optim.SGD):
    """Its weights are others between `train` and `eval`, as a schedule-free optimiser's are."""

    def train(self):
        self._scale(2, in_training=True)

    def eval(self):
        self._scale(0.5, in_training=False)

    def step(self):
        assert self.param_groups[0]["in_training"]
        super().step()

    @torch.no_grad()
    def _scale(self, factor, in_training):
        for group in self.param_groups:
            assert group.get("in_training", False) != in_training
            group["in_training"] = in_training
            group["params"][-1] *= factor


def lbfgs(parameters):
    return torch.optim.LBFGS(parameters, 0.01, max_iter=2)


MODULES = [
    batch_norm,
    dropout,
    MaskedAttention,
    ChannelsLast,
    tied_weights,
    compiled,
    ExtraState,
    Recurrent,
    WithHead,
]
OPTIMIZERS = [CountsInGroups, HasModes, lbfgs, torch.optim.NAdam]
