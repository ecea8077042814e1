"""The compact network's gradients, from a kernel.

Under a tenth of the inputs are set, a ninth of the moves are legal, and most hidden units are zero.
torch multiplies by all those zeros. This skips them, and a test holds it to torch's result.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from algorithms.networks.compact import BLOCK, sigmoid
from algorithms.networks.features import CEILING, LIST_SIZE, MAX_HIDDEN, VALUE_UNITS, list_inputs
from algorithms.networks.modules import CompactModule
from algorithms.search.budget import check_cancelled
from trainers.az.buffer import Samples
from trainers.az.config import LearnerConfig
from trainers.workers import Workers
from uttt_env.games.operations import MAX_ACTIONS, legal_moves
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.kernels.intrinsics import lowest_bit, scratch

_CHUNK = 512  # samples at a time: one block of their hidden units stays in the cache
_FLAG_LANES = 64
_TINY = 1e-30
_POLICY_LOSS, _VALUE_LOSS, _ENTROPY, _DRAW_LOSS = range(4)
DRAW_WEIGHT = 0.5  # of the draw head's cross-entropy, beside the policy loss


class _Weights(NamedTuple):
    """The module's parameters or their gradients, in its order, with hidden units padded."""

    first: Any  # [block, input, unit]
    first_bias: Any  # [hidden]
    policy: Any  # [action, hidden]
    policy_bias: Any
    second: Any  # [hidden, unit]
    second_bias: Any
    value: Any
    value_bias: Any
    draw: Any
    draw_bias: Any

    @classmethod
    def zeros(cls, inputs: int, hidden: int, actions: int) -> "_Weights":
        blocks, units = math.ceil(hidden / BLOCK), VALUE_UNITS
        shapes = [(blocks, inputs, BLOCK), (blocks * BLOCK,), (actions, blocks * BLOCK), (actions,)]
        shapes += [(blocks * BLOCK, units), (units,), (units,), (1,), (units,), (1,)]
        return cls(*(torch.zeros(shape).numpy() for shape in shapes))  # torch aligns its memory

    def paired_with(self, tensors: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
        """Views of these arrays, each beside the part of the module's `tensors` that it holds."""
        ours, hidden = _Weights(*map(torch.from_numpy, self)), len(tensors[0])
        blocks = zip(ours.first, tensors[0].split(BLOCK), strict=True)
        rest = ours._replace(
            first_bias=ours.first_bias[:hidden],
            policy=ours.policy[:, :hidden],
            second=ours.second[:hidden].T,
            value=ours.value[None],
            draw=ours.draw[None],
        )
        first = [(block[:, : len(theirs)].T, theirs) for block, theirs in blocks]
        return first + list(zip(rest[1:], tensors[1:], strict=True))


class _Workspace(NamedTuple):
    """One thread's memory."""

    gradients: _Weights
    losses: Array  # float64: sums, in the order of `CompactBackward.curves`
    hidden: Array  # float32 [block, sample, unit]: the activations, and then their gradients
    inputs: Array  # uint16 [sample, ...]: the inputs that are set
    input_counts: Array
    samples: Array  # uint16 [input, ...]: the samples that set it
    sample_counts: Array


class _Prices(NamedTuple):
    """What each term adds to the batch's loss."""

    policy: np.float32
    value: np.float32
    draw: np.float32
    activity: np.float32


class CompactBackward:
    """Called with a batch, it sets the module's gradients and returns the mean losses."""

    curves = ("policy_loss", "value_loss", "entropy", "draw_loss")

    def __init__(self, module: CompactModule, config: LearnerConfig) -> None:
        hidden, inputs = module.first.weight.shape
        shape = inputs, hidden, module.policy.out_features
        self._weights = _Weights.zeros(*shape)
        self._terms = np.array([1, config.value_weight, DRAW_WEIGHT, config.sparsity / hidden], "f")
        self._workers = Workers(config.threads)
        torch.set_num_threads(1)  # or torch's idle threads would spin beside ours
        self._spaces = [
            _Workspace(
                _Weights.zeros(*shape),
                np.zeros(len(self.curves)),
                torch.zeros(len(self._weights.first), _CHUNK, BLOCK).numpy(),
                *_lists(_CHUNK, LIST_SIZE),
                *_lists(inputs, _CHUNK),
            )
            for _ in range(config.threads)
        ]
        for parameter in module.parameters():
            parameter.grad = torch.zeros_like(parameter)
        parameters: list[Any] = list(module.parameters())
        self._weight_pairs = self._weights.paired_with([each.data for each in parameters])
        self._gradient_pairs = self._spaces[0].gradients.paired_with([p.grad for p in parameters])

    def __call__(self, batch: Samples) -> Tensor:
        for ours, theirs in self._weight_pairs:
            ours.copy_(theirs)
        prices = _Prices(*self._terms / np.float32(len(batch.values)))
        shares = zip(self._spaces, batch.split(len(self._spaces)), strict=True)
        list(self._workers.map(lambda: _Adder(self._weights, prices), shares))
        for space in self._spaces[1:]:
            for total, part in zip(self._spaces[0].gradients, space.gradients, strict=True):
                total += part
        for ours, theirs in self._gradient_pairs:
            theirs.copy_(ours)
        return torch.tensor(sum(space.losses for space in self._spaces) / len(batch.values))

    def close(self) -> None:
        self._workers.close()


class _Adder(NamedTuple):
    """A job for the workers: the gradients of one share of a batch, in that share's workspace."""

    weights: _Weights
    prices: _Prices

    def run(self, task: tuple[_Workspace, Samples]) -> None:
        space, share = task
        for array in (*space.gradients, space.losses):
            array.fill(0)
        for start in range(0, len(share.values), _CHUNK):
            check_cancelled()
            chunk = Samples(*(array[start : start + _CHUNK] for array in share))
            _add_gradients(self.weights, space, chunk, self.prices)

    def close(self) -> None:
        """It holds nothing of its own."""


def _lists(count: int, longest: int) -> tuple[Array, Array]:
    return np.zeros((count, longest), np.uint16), np.zeros(count, np.int64)


@kernel
def _add_gradients(weights: _Weights, space: _Workspace, batch: Samples, prices: _Prices) -> None:
    _run_first_layer(weights, space, batch.positions)
    for sample in range(len(batch.values)):
        _run_heads(weights, space, batch, sample, prices)
    _add_first_gradients(space, len(batch.values))


@inline
def _add_rows(total: Any, table: Array, rows: Array) -> Any:
    for row in rows:
        total += simd.load(table[row], 0, BLOCK)
    return total


@inline
def _run_first_layer(weights: _Weights, space: _Workspace, positions: Array) -> None:
    for index in range(len(space.sample_counts)):
        space.sample_counts[index] = 0
    for sample, position in enumerate(positions):
        space.input_counts[sample] = count = list_inputs(position, space.inputs[sample])
        for index in space.inputs[sample][:count]:
            space.samples[index, space.sample_counts[index]] = sample
            space.sample_counts[index] += 1

    for block in range(len(weights.first)):
        bias = simd.load(weights.first_bias, block * BLOCK, BLOCK)
        for sample in range(len(positions)):
            inputs = space.inputs[sample][: space.input_counts[sample]]
            sums = _add_rows(bias, weights.first[block], inputs)
            simd.store(space.hidden[block, sample], 0, simd.minimum(simd.maximum(sums, 0), CEILING))


@inline
def _add_first_gradients(space: _Workspace, count: int) -> None:
    for block in range(len(space.hidden)):
        slopes, rows = space.hidden[block], space.gradients.first[block]
        for index in range(len(rows)):
            samples = space.samples[index][: space.sample_counts[index]]
            simd.store(rows[index], 0, _add_rows(simd.load(rows[index], 0, BLOCK), slopes, samples))
        for sample in range(count):
            simd.add_to(
                space.gradients.first_bias, block * BLOCK, simd.load(slopes[sample], 0, BLOCK)
            )


@inline
def _run_heads(
    weights: _Weights, space: _Workspace, batch: Samples, sample: int, prices: _Prices
) -> None:
    """Replace one sample's activations with the slope of the loss at each unit's sum."""
    width = len(weights.first_bias)
    hidden, slopes = scratch(MAX_HIDDEN, np.float32)[:width], scratch(MAX_HIDDEN, np.float32)
    for at in range(0, width, BLOCK):
        active = simd.load(space.hidden[at // BLOCK, sample], 0, BLOCK)
        simd.store(hidden, at, active)
        simd.store(slopes, at, active * 0 + prices.activity)  # the same in every lane
    position, shares = batch.positions[sample], batch.policies[sample]
    _run_policy_head(weights, space, hidden, slopes, position, shares, prices.policy)
    _run_value_heads(
        weights, space, hidden, slopes, batch.values[sample], batch.draws[sample], prices
    )
    for at in range(0, width, BLOCK):
        active = simd.load(hidden, at, BLOCK)
        unclipped = active * (active * -1 + CEILING)  # zero at either end of the range
        passed = simd.where_positive(unclipped, simd.load(slopes, at, BLOCK), 0)
        simd.store(space.hidden[at // BLOCK, sample], 0, passed)


@inline
def _run_policy_head(
    weights: _Weights,
    space: _Workspace,
    hidden: Array,
    slopes: Array,
    position: Record,
    shares: Array,
    price: Any,
) -> None:
    actions, logits = scratch(MAX_ACTIONS, np.uint8), scratch(MAX_ACTIONS, np.float32)
    actions = actions[: legal_moves(position, actions)]
    top, all_shares, total = np.float32(-np.inf), 0, np.float32(0)
    for action in actions:
        row = weights.policy[action]
        sums = simd.load(row, 0, BLOCK) * simd.load(hidden, 0, BLOCK)
        for at in range(BLOCK, len(hidden), BLOCK):
            sums += simd.load(row, at, BLOCK) * simd.load(hidden, at, BLOCK)
        logits[action] = simd.total(sums) + weights.policy_bias[action]
        top = max(top, logits[action])
        all_shares += shares[action]
    for action in actions:
        total += math.exp(logits[action] - top)

    for action in actions:
        log_chance = logits[action] - top - math.log(total)
        chance, target = math.exp(log_chance), np.float32(shares[action] / all_shares)
        space.losses[_POLICY_LOSS] -= target * log_chance
        space.losses[_ENTROPY] -= chance * log_chance
        slope = (chance - target) * price
        space.gradients.policy_bias[action] += slope
        for at in range(0, len(hidden), BLOCK):
            simd.add_to(space.gradients.policy[action], at, simd.load(hidden, at, BLOCK) * slope)
            simd.add_to(slopes, at, simd.load(weights.policy[action], at, BLOCK) * slope)


@inline
def _run_value_heads(
    weights: _Weights,
    space: _Workspace,
    hidden: Array,
    slopes: Array,
    target: float,
    drawn: float,
    prices: _Prices,
) -> None:
    live, count = scratch(MAX_HIDDEN, np.uint16), 0
    for at in range(0, len(hidden), _FLAG_LANES):
        flags = simd.at_least(simd.load(hidden, at, _FLAG_LANES), _TINY)
        while flags:
            live[count] = at + lowest_bit(flags)
            flags &= flags - 1
            count += 1
    units = simd.load(weights.second_bias, 0, VALUE_UNITS)
    for unit in live[:count]:
        units += simd.load(weights.second[unit], 0, VALUE_UNITS) * hidden[unit]
    units = simd.maximum(units, 0)
    to_value = simd.load(weights.value, 0, VALUE_UNITS)
    to_draw = simd.load(weights.draw, 0, VALUE_UNITS)
    value = math.tanh(simd.total(units * to_value) + weights.value_bias[0])
    draw = sigmoid(simd.total(units * to_draw) + weights.draw_bias[0])
    space.losses[_VALUE_LOSS] += (value - target) ** 2
    space.losses[_DRAW_LOSS] -= drawn * math.log(draw + _TINY)
    space.losses[_DRAW_LOSS] -= (1 - drawn) * math.log(1 - draw + _TINY)

    gradients = space.gradients
    value_slope = 2 * (value - target) * (1 - value * value) * prices.value
    draw_slope = (draw - drawn) * prices.draw
    gradients.value_bias[0] += value_slope
    gradients.draw_bias[0] += draw_slope
    simd.add_to(gradients.value, 0, units * value_slope)
    simd.add_to(gradients.draw, 0, units * draw_slope)
    unit_slopes = simd.where_positive(units, to_value * value_slope + to_draw * draw_slope, 0)
    simd.add_to(gradients.second_bias, 0, unit_slopes)
    for unit in live[:count]:
        slopes[unit] += simd.total(simd.load(weights.second[unit], 0, VALUE_UNITS) * unit_slopes)
        simd.add_to(gradients.second[unit], 0, unit_slopes * hidden[unit])
