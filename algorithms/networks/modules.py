"""The networks as torch modules. Each maps a batch of inputs to policy logits and values."""

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.checkpoint import Architecture, Network, compact_shapes
from algorithms.networks.evaluator import ModuleFactory
from algorithms.networks.features import CEILING
from algorithms.options import Device
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.games.operations import observe
from uttt_env.kernels.compiler import Array, kernel

_CHANNEL_MULTIPLE = 8  # tensor cores need it
_HEAD_CHANNELS = 32
_VALUE_CHANNELS = 8
_VALUE_UNITS = 128


class CompactModule(nn.Module):
    """The compact network's weights, and the plain definition of what kernels do with them."""

    def __init__(self, game: str, hidden: int) -> None:
        super().__init__()
        shapes = compact_shapes(game, hidden)
        self.first, self.policy, self.second, self.value, self.draw = (
            nn.Linear(*reversed(shapes[f"{name}.weight"]))  # type: ignore[arg-type]
            for name in ("first", "policy", "second", "value", "draw")
        )

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.first(inputs).clamp(0, CEILING)
        return self.policy(hidden), self.value(self.second(hidden).relu()).tanh().squeeze(1)

    def draw_chances(self, inputs: Tensor) -> Tensor:
        units = self.second(self.first(inputs).clamp(0, CEILING)).relu()
        return self.draw(units).sigmoid().squeeze(1)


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

    def __init__(self, game: str, blocks: int, channels: int) -> None:
        super().__init__()
        kind = board_class(game)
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


def new_module(game: str, architecture: Architecture, custom: ModuleFactory | None) -> nn.Module:
    """A module with fresh weights."""
    if (architecture.kind == "custom") != (custom is not None):
        raise InputError(
            "a custom network needs its torch module, which only Python can give, as module=; "
            "and module= goes only with the kind 'custom'"
        )
    if custom is not None:
        return custom()
    if architecture.kind == "compact":
        return CompactModule(game, architecture.hidden)
    return ResNet(game, architecture.blocks, architecture.channels)


def load_module(network: Network, custom: ModuleFactory | None = None) -> nn.Module:
    """A module with the network's weights. Shapes are checked before any memory is taken."""
    with torch.device("cpu" if custom else "meta"):
        module = new_module(network.game, network.architecture, custom)
    network.check_shapes({name: tuple(got.shape) for name, got in module.state_dict().items()})
    if custom is None:
        module.to_empty(device="cpu")
    module.load_state_dict({name: torch.tensor(got) for name, got in network.tensors.items()})
    return module


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: got.cpu().numpy().copy() for name, got in module.state_dict().items()}


def observations_of(game: str, positions: Array) -> Array:
    observations = np.empty((len(positions), *board_class(game).observation_shape), np.int8)
    _write_observations(positions, observations)
    return observations


@kernel
def _write_observations(positions: Array, observations: Array) -> None:
    for row, position in enumerate(positions):
        observe(position, position.to_move, observations[row])


def find_device(name: Device) -> torch.device:
    """`auto` is CUDA if there is any, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        why = f"finds {count or 'no'} GPU" if torch.version.cuda else "was built without CUDA"
        raise InputError(f"device '{name}' was asked for, but this torch {why}; use cpu or auto")
    return device
