"""`CompactNet` quantised for the search: incremental, and with no torch.

The first layer's sums are kept for recent leaves. A new leaf starts from the most similar one, and
only the inputs that differ are added or taken away. They are integers, so the answer never
depends on what was evaluated before.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from algorithms.games.inputs import LIST_SIZE, MAX_WORDS, WORD_BITS, append_bits, write_inputs
from algorithms.networks import in_kernel
from algorithms.networks.checkpoint import CEILING, MAX_HIDDEN, VALUE_UNITS, Network
from algorithms.networks.integers import (
    BLOCK,
    INT16,
    Layer,
    aligned_empty,
    padded,
    rounded,
    value_and_draw,
    write_logits,
)
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline
from uttt_env.kernels.intrinsics import lowest_bit, scratch, view_as

_HALF_BLOCK = BLOCK // 2
_VALUE_PAIRS = 2 * VALUE_UNITS
_SLOTS = 16  # with one, as many inputs change as are set; with 16, about half as many


class Layers(NamedTuple):
    first: Array  # int16 [input, hidden]
    first_bias: Array  # int16 [hidden]
    ceiling: int
    policy: Layer
    second: Layer  # interleaved
    value: Array  # float32 [unit]
    value_bias: float
    draw: Array  # float32 [unit]
    draw_bias: float


class Memory(NamedTuple):
    """The layers, and the positions that were evaluated last for each mover."""

    layers: Layers
    words: Array  # int64 [mover, word, slot]: their inputs
    sums: Array  # int16 [mover, slot, hidden]: their first layer
    oldest: Array  # uint8 [mover]: the slot to use next


@functools.lru_cache(maxsize=2)  # every worker asks for the same network
def quantise(network: Network) -> Layers:
    """Choose each scale as large as it can be with no sum able to overflow."""
    network.with_stored(tensors := network.tensors)  # which also loads the game's `write_inputs`
    first, bias = (padded(tensors[name].T.astype(float)) for name in ("first.weight", "first.bias"))
    reach = np.maximum(first.clip(min=0).sum(axis=0), -first.clip(max=0).sum(axis=0)) + abs(bias)
    unit = (INT16 - len(first)) / max(reach.max(), 4 * CEILING)  # less room for rounding
    return Layers(
        rounded(first * unit),
        rounded(bias * unit),
        ceiling := round(CEILING * unit),
        Layer.of(tensors, "policy", unit, ceiling),
        Layer.of(tensors, "second", unit, ceiling).interleaved(),
        tensors["value.weight"][0].astype(np.float32),
        float(tensors["value.bias"][0]),
        tensors["draw.weight"][0].astype(np.float32),
        float(tensors["draw.bias"][0]),
    )


class CompactEvaluator(in_kernel.KernelEvaluator):
    def _load(self) -> None:
        self._layers = quantise(self._network)

    def _weights(self) -> Memory:
        sums = aligned_empty((2, _SLOTS, len(self._layers.first_bias)))
        sums[...] = self._layers.first_bias
        words = np.zeros((2, len(self._layers.first) // WORD_BITS, _SLOTS), np.int64)
        return Memory(self._layers, words, sums, np.zeros(2, np.uint8))


@inline
def _nearest_slot(known: Array, words: Array) -> Int:
    """The remembered position whose inputs differ least from `words`."""
    changes = simd.load(known[0], 0, _SLOTS) * 0
    for index, word in enumerate(words):
        changes += simd.count_bits(simd.load(known[index], 0, _SLOTS) ^ word)
    return simd.tag_of(simd.largest(simd.tagged(simd.to_float(changes + 1) * -1, 0, 127)), 127)


@inline
def _update_first_layer(layers: Layers, memory: Memory, position: Record, active: Array) -> None:
    words, mover = scratch(MAX_WORDS, np.int64), position.to_move
    words, known = words[: write_inputs(position, words)], memory.words[mover]
    nearest, oldest = _nearest_slot(known, words), memory.oldest[mover]
    memory.oldest[mover] = (oldest + 1) % _SLOTS

    rows, signs, count = scratch(LIST_SIZE, np.uint16), scratch(LIST_SIZE, np.int16), 0
    for index, word in enumerate(words):
        count = append_bits(rows, count, word ^ known[index, nearest], index * WORD_BITS)
        known[index, oldest] = word
    for change in range(count):
        at, bit = divmod(np.uint32(rows[change]), np.uint32(WORD_BITS))
        signs[change] = 2 * (words[at] >> bit & 1) - 1

    for start in range(0, len(layers.first_bias), BLOCK):
        block = simd.load(memory.sums[mover, nearest], start, BLOCK)
        for change in range(count):
            block += simd.load(layers.first[rows[change]], start, BLOCK) * signs[change]
        simd.store(memory.sums[mover, oldest], start, block)
        simd.store(active, start, simd.minimum(simd.maximum(block, 0), layers.ceiling))


@inline
def _value_and_draw(layers: Layers, active: Array) -> tuple[Any, Any]:
    """Most hidden units are zero, so only the pairs that are not are multiplied."""
    pairs, second = view_as(active, np.int32), layers.second
    sums = simd.dot_pairs(simd.load(second.weights[0], 0, _VALUE_PAIRS), 0)
    for at in range(0, len(second.weights), _HALF_BLOCK):
        live = simd.at_least(simd.load(pairs, at, _HALF_BLOCK), 1)
        while live:
            pair = np.uint32(at + lowest_bit(live))
            live &= live - 1
            sums += simd.dot_pairs(simd.load(second.weights[pair], 0, _VALUE_PAIRS), pairs[pair])
    units = simd.to_float(sums) * simd.load(second.scale, 0, VALUE_UNITS)
    units = simd.maximum(units + simd.load(second.bias, 0, VALUE_UNITS), 0)
    value = simd.total(units * simd.load(layers.value, 0, VALUE_UNITS)) + layers.value_bias
    draw = simd.total(units * simd.load(layers.draw, 0, VALUE_UNITS)) + layers.draw_bias
    return value_and_draw(value, draw)


@in_kernel.evaluate.implement(Memory)
def _evaluate(weights: Any, position: Record, logits: Array) -> tuple[Any, Any]:
    active = scratch(MAX_HIDDEN, np.int16)
    _update_first_layer(weights.layers, weights, position, active)
    write_logits(weights.layers.policy, active, position, logits)
    return _value_and_draw(weights.layers, active)
