"""The built-in networks, as torch modules from observations to policy logits and values.

These are the definitions, and they are what learns. The search runs copies in integers, which
`pattern.py` and `compact.py` derive from the weights.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.games import count_inputs
from algorithms.games.inputs import LIST_SIZE, list_inputs
from algorithms.networks.checkpoint import (
    CEILING,
    DEFAULT_HIDDEN,
    Architecture,
    Hidden,
    compact_layers,
    pattern_layers,
)
from algorithms.networks.pattern_inputs import pattern_inputs
from algorithms.networks.tensor_inputs import tensor_inputs
from algorithms.options import parse
from uttt_env.errors import InputError
from uttt_env.games import OWN_GAMES, GivenGame, board_class, typed_game

_CHANNEL_MULTIPLE = 8  # tensor cores need it
_HEAD_CHANNELS = 32
_VALUE_CHANNELS = 8
_VALUE_UNITS = 128


class Outputs(NamedTuple):
    logits: Tensor  # [batch, action]
    values: Tensor  # [batch]: -1..1, for the mover
    draw_logits: Tensor  # [batch]: the chance of a draw, before its sigmoid
    hidden: Tensor  # [batch, unit]: the layer that the heads read


def built_in(game: str, architecture: Architecture) -> nn.Module:
    if architecture.kind == "pattern":
        return PatternNet(architecture.hidden)
    if architecture.kind == "compact":
        return CompactNet(game, architecture.hidden)
    return ResNet(game, architecture)


class WideLinear(nn.Linear):
    """The same layer, which learns up to twice as fast on an AMD processor.

    Torch multiplies matrices with MKL, which is slow there, but convolves with oneDNN. On one
    thread it does so only for a kernel that is not plain, and dilating one cell changes nothing.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        learns = torch.is_grad_enabled() and not torch.onnx.is_in_onnx_export()
        if not (learns and inputs.is_cpu and inputs.dim() == 2):
            return super().forward(inputs)
        image = inputs[None, :, None].permute(0, 3, 1, 2)  # a cell for each row, channels last
        result = nn.functional.conv2d(image, self.weight[..., None, None], self.bias, dilation=2)
        return result.permute(0, 2, 3, 1).flatten(0, 2)


class PatternNet(nn.Module):
    """The default network. One encoder turns each small board's pattern into a vector, a layer of
    `hidden` units sums those, and tiny heads read that layer.

    It returns `logits`, `values`, `draw_logits` and `hidden`. A subclass that adds layers for its
    loss searches as fast as this class does, for as long as its `forward` gives the same answers.
    """

    def __init__(self, hidden: int = DEFAULT_HIDDEN) -> None:
        super().__init__()
        self.game = "uttt"
        self.architecture = Architecture(hidden=parse(Hidden, hidden, "hidden"))
        sizes = pattern_layers(self.game, self.architecture.hidden)
        wide = "boards", "whole", "policy"
        layer = {name: (WideLinear if name in wide else nn.Linear)(*sizes[name]) for name in sizes}
        self.encoder = nn.Sequential(
            layer["encoder.0"], nn.ReLU(), layer["encoder.2"], nn.ReLU(), layer["encoder.4"]
        )
        self.boards, self.whole, self.policy = layer["boards"], layer["whole"], layer["policy"]
        self.second, self.third, self.results = layer["second"], layer["third"], layer["results"]
        nn.init.zeros_(self.whole.weight)  # so a rule set that is never played adds nothing

    def forward(self, observations: Tensor) -> Outputs:
        distinct, places, whole = pattern_inputs(observations)
        vectors = self.encoder(distinct).index_select(0, places.flatten())
        vectors = vectors.view(observations.shape[0], -1)

        hidden = nn.functional.hardtanh(self.boards(vectors) + self.whole(whole), 0, 1)
        second = self.second(hidden)
        results = self.results(torch.cat((self.third(second.relu()).relu(), second), dim=1))
        return Outputs(self.policy(hidden), results[:, 0].tanh(), results[:, 1], hidden)


class CompactNet(nn.Module):
    """The default network of every game but uttt: one wide layer on the inputs that are set, and
    three heads. It returns what `PatternNet` does, and it too searches inside the kernel."""

    def __init__(self, game: GivenGame, hidden: int = DEFAULT_HIDDEN) -> None:
        super().__init__()
        game = typed_game(game)
        self.game, self.architecture = game, Architecture(kind="compact", hidden=hidden)
        self.first, self.policy, self.second, self.value, self.draw = (
            nn.Linear(*sizes) for sizes in compact_layers(game, hidden).values()
        )

    def forward(self, observations: Tensor) -> Outputs:
        if self.game in OWN_GAMES:  # whose inputs are the observation itself, and then padding
            entries = observations.flatten(1)
            weights = self.first.weight[:, : entries.shape[1]]
            return self._from_sums(nn.functional.linear(entries, weights, self.first.bias))
        if torch.onnx.is_in_onnx_export():
            return self._from_sums(self.first(tensor_inputs(self.game, observations)))
        inputs, starts = compact_inputs(self.game, observations)
        rows = self.first.weight.T.contiguous()
        sums = nn.functional.embedding_bag(inputs, rows, starts, mode="sum") + self.first.bias
        return self._from_sums(sums)

    def _from_sums(self, sums: Tensor) -> Outputs:
        """All that comes after the first layer's sums."""
        hidden = nn.functional.hardtanh(sums, 0, CEILING)
        units = self.second(hidden).relu()
        values, draw_logits = self.value(units)[:, 0].tanh(), self.draw(units)[:, 0]
        return Outputs(self.policy(hidden), values, draw_logits, hidden)


def compact_inputs(game: str, observations: Tensor) -> tuple[Tensor, Tensor]:
    """The numbers of the inputs that are set, and where those of each observation start."""
    kind, count = board_class(game), len(observations)
    marks = observations.reshape(count, *kind.observation_shape).to("cpu", torch.int8).contiguous()
    inputs = np.empty(count * count_inputs(game) + LIST_SIZE, np.int32)
    starts = np.empty(count, np.int32)
    total = list_inputs(marks.numpy(), np.zeros(1, kind.start.dtype), inputs, starts)
    device = observations.device
    return torch.from_numpy(inputs[:total]).to(device), torch.from_numpy(starts).to(device)


class ConvUnit(nn.Module):
    """Convolution, batch norm, an optional shortcut, and ReLU."""

    def __init__(self, inputs: int, outputs: int, size: int = 3) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, planes: Tensor, shortcut: Tensor | None = None) -> Tensor:
        result = self.norm(self.conv(planes))
        return (result if shortcut is None else result + shortcut).relu_()


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = ConvUnit(channels, channels), ConvUnit(channels, channels)
        nn.init.zeros_(self.second.norm.weight)  # so a deep network starts as a shallow one

    def forward(self, planes: Tensor) -> Tensor:
        return self.second(self.first(planes), planes)


class ResNet(nn.Module):
    """AlphaZero's residual tower, on observations of shape [batch, row, col, plane].

    A convolution cannot tell where on the grid it is, yet a cell's place in its board decides the
    next board. So each cell's own embedding is added to the first layer.
    """

    def __init__(self, game: str, architecture: Architecture) -> None:
        super().__init__()
        self.game, self.architecture = game, architecture
        kind, blocks, channels = board_class(game), architecture.blocks, architecture.channels
        if len(kind.observation_shape) != 3:
            raise InputError("a resnet needs observations of the shape (rows, columns, planes)")
        rows, cols, planes = kind.observation_shape
        self._padding = -planes % _CHANNEL_MULTIPLE
        self.stem = ConvUnit(planes + self._padding, channels)
        self.places = nn.Parameter(torch.randn(1, channels, rows, cols) * 0.3)
        self.tower = nn.Sequential(*(ResidualBlock(channels) for _ in range(blocks)))
        self.policy_conv = ConvUnit(channels, _HEAD_CHANNELS, size=1)
        self.policy = nn.Linear(_HEAD_CHANNELS * rows * cols, kind.num_actions)
        self.value_conv = ConvUnit(channels, _VALUE_CHANNELS, size=1)
        self.value = nn.Sequential(
            nn.Linear(_VALUE_CHANNELS * rows * cols, _VALUE_UNITS),
            nn.ReLU(),
            nn.Linear(_VALUE_UNITS, 1),
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        planes = nn.functional.pad(observations, (0, self._padding)).permute(0, 3, 1, 2)
        planes = self.stem(planes)
        planes = self.tower(planes + self.places.to(planes.dtype))
        logits = self.policy(_flat(self.policy_conv(planes)))
        return logits, self.value(_flat(self.value_conv(planes))).tanh().squeeze(1)


def _flat(planes: Tensor) -> Tensor:
    return planes.permute(0, 2, 3, 1).flatten(1)  # the order they have in memory
