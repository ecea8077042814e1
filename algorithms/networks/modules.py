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
from algorithms.games.uttt import patterns
from algorithms.networks.checkpoint import (
    CEILING,
    DEFAULT_HIDDEN,
    Architecture,
    Hidden,
    compact_layers,
    pattern_layers,
)
from algorithms.networks.tensor_inputs import tensor_inputs
from algorithms.options import parse
from uttt_env.errors import InputError
from uttt_env.games import OWN_GAMES, GivenGame, board_class, typed_game
from uttt_env.ultimate import observation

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
        layer = {name: nn.Linear(*sizes[name]) for name in sizes}
        self.encoder = nn.Sequential(
            layer["encoder.0"], nn.ReLU(), layer["encoder.2"], nn.ReLU(), layer["encoder.4"]
        )
        self.boards, self.whole, self.policy = layer["boards"], layer["whole"], layer["policy"]
        self.second, self.third, self.results = layer["second"], layer["third"], layer["results"]
        nn.init.zeros_(self.whole.weight)  # so a rule set that is never played adds nothing

    def forward(self, observations: Tensor) -> Outputs:
        board_patterns, whole = _pattern_inputs(observations)
        distinct, places = board_patterns.unique(return_inverse=True)  # each is encoded once
        vectors = self.encoder(_table(patterns.PATTERN_INPUTS, whole)[distinct])
        vectors = vectors.index_select(0, places.flatten()).view(observations.shape[0], -1)

        hidden = nn.functional.hardtanh(self.boards(vectors) + self.whole(whole), 0, 1)
        second = self.second(hidden)
        results = self.results(torch.cat((self.third(second.relu()).relu(), second), dim=1))
        return Outputs(self.policy(hidden), results[:, 0].tanh(), results[:, 1], hidden)


_POWERS = patterns.POWERS.astype("f")
_PATTERNS = patterns.PATTERNS.astype(np.int64)
_PROSPECT_INPUTS = patterns.BITS[patterns.PROSPECTS].reshape(-1, 18).astype("f")
_CELLS = patterns.PATTERN_INPUTS[:, :36].reshape(
    -1, 4, 9
)  # own, other, and each one's winning ones
_THREATS = _CELLS[:, 2:].max(axis=2)  # [pattern, side]
_MOVES = np.stack([1 - _CELLS[:, 0] - _CELLS[:, 1], _CELLS[:, 2]], axis=1)  # empty, and winning
_MOVES[patterns.WON :] = 0


def _pattern_inputs(observations: Tensor) -> tuple[Tensor, Tensor]:
    """The patterns of the nine boards and of the forced one, and the inputs for the whole."""
    marks = torch.add(
        observations[..., observation.OWN], observations[..., observation.OTHER], alpha=2
    )
    small = _table(_PATTERNS, marks)[
        _codes(marks.reshape(-1, 3, 3, 3, 3).transpose(2, 3).reshape(-1, 9, 9))
    ]

    boards = observations[:, ::3, ::3].flatten(1, 2)
    won, lost, drawn, forced = boards[..., observation.WON : observation.FORCED + 1].unbind(dim=2)
    forced_pattern = patterns.NO_BOARD + ((small - patterns.NO_BOARD) * forced.long()).sum(dim=1)
    sides = torch.stack((won + 2 * (lost + drawn), lost + 2 * (won + drawn)), dim=1)
    prospects = _table(_PROSPECT_INPUTS, marks)[_codes(sides)]
    tactics = _tactics(small, forced_pattern, forced, won + lost + drawn, prospects[..., :9])
    rules = boards[:, 0, observation.IS_BACKEND :]
    whole = torch.cat((prospects.flatten(1), *tactics, rules), dim=1)
    return torch.cat((small, forced_pattern[:, None]), dim=1), whole


def _tactics(
    small: Tensor, forced_pattern: Tensor, forced: Tensor, closed: Tensor, deciding: Tensor
) -> list[Tensor]:
    """What the forced board's moves lead to. No one board's pattern can tell that.

    A move is *safe* if it does not let the opponent win the game at once, and *quiet* if it gives
    them neither a board to win nor a free move. All are 0 or 1, by board or by cell.
    """

    def some(bits: Tensor) -> Tensor:
        return bits.amax(dim=1, keepdim=True)

    own_threats, other_threats = _table(_THREATS, closed)[small].unbind(dim=2)
    cells, winning = _table(_MOVES, closed)[forced_pattern].unbind(dim=1)
    own_deciding, other_deciding = deciding.unbind(dim=1)
    fatal = other_deciding * other_threats
    safe, quiet = cells * (1 - fatal - closed * some(fatal)), cells * (1 - other_threats - closed)
    flags = [
        some(own_deciding * own_threats),
        some(fatal),
        some(forced * own_deciding),
        some(forced * other_deciding),
        some(safe * winning),
        some(quiet * winning),
        *(some(cells) - some(kind) for kind in (safe, quiet, cells * (1 - closed))),
    ]
    return [forced, safe, quiet, *flags]


def _codes(digits: Tensor) -> Tensor:
    return (digits * _table(_POWERS, digits)).sum(dim=-1).long()


def _table(table: np.ndarray, beside: Tensor) -> Tensor:
    return torch.from_numpy(table).to(beside.device)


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
    return _table(inputs[:total], observations), _table(starts, observations)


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
