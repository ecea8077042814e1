"""The compact network inside the search kernel: quantised, incremental, and with no torch.

    features ─ first ─ clipped ReLU ─┬─ policy (legal moves only)
                                     └─ second ─ ReLU ─┬─ value ─ tanh
                                                       └─ draw ─ sigmoid

The first layer's sums are kept for recent leaves. A new leaf starts from the most similar one, and
only the features that differ are added or taken away. They are integers, so the answer never
depends on what was evaluated before.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from algorithms.networks.checkpoint import Network, compact_shapes
from algorithms.networks.features import (
    CEILING,
    LIST_SIZE,
    MAX_HIDDEN,
    MAX_WORDS,
    VALUE_UNITS,
    WORD_BITS,
    append_bits,
    write_features,
)
from algorithms.search import puct
from algorithms.search.budget import check_cancelled
from algorithms.search.tree import PATH, Forest
from uttt_env.games.operations import MAX_ACTIONS, legal_moves
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import lowest_bit, scratch, view_as

BLOCK = 128  # hidden units handled at once; a layer is padded to a multiple of it
_HALF_BLOCK = BLOCK // 2
_VALUE_PAIRS = 2 * VALUE_UNITS
_SLOTS = 16  # with one, as many inputs change as are set; with 16, about half as many
_SLICE = 20_000  # leaves between looks at Ctrl-C
_INT16, _INT32 = 2**15 - 1, 2**31 - 1


class Layers(NamedTuple):
    """Quantised weights. A scale turns an integer sum back into the float that torch computes."""

    first: Array  # int16 [feature, hidden]
    first_bias: Array  # int16 [hidden]
    ceiling: int
    policy: Array  # int16 [action, hidden]
    policy_scale: Array  # float32 [action]
    policy_bias: Array
    second: Array  # int16 [hidden / 2, 2 * unit]: interleaved, for one pair of inputs a row
    second_scale: Array  # float32 [unit]
    second_bias: Array
    value: Array  # float32 [unit]
    value_bias: float
    draw: Array  # float32 [unit]
    draw_bias: float


class Memory(NamedTuple):
    """The positions that were evaluated last, for each mover."""

    words: Array  # int64 [mover, word, slot]: their features
    sums: Array  # int16 [mover, slot, hidden]: their first layer
    oldest: Array  # uint8 [mover]: the slot to use next


@functools.lru_cache(maxsize=2)  # every worker asks for the same network
def quantise(network: Network) -> Layers:
    """Choose each scale as large as it can be with no sum able to overflow."""
    network.check_shapes(compact_shapes(network.game, network.architecture.hidden))
    tensors = {name: tensor.astype(np.float64) for name, tensor in network.tensors.items()}
    padding = -network.architecture.hidden % BLOCK
    first = np.pad(tensors["first.weight"].T, ((0, 0), (0, padding)))
    bias = np.pad(tensors["first.bias"], (0, padding))
    reach = np.maximum(first.clip(min=0).sum(axis=0), -first.clip(max=0).sum(axis=0)) + abs(bias)
    scale = (_INT16 - len(first)) / max(reach.max(), 4 * CEILING)  # less room for rounding
    ceiling = round(CEILING * scale)

    def next_layer(name: str) -> tuple[Array, Array, Array]:
        weights = np.pad(tensors[f"{name}.weight"], ((0, 0), (0, padding)))
        sizes = abs(weights) + 1e-30
        room = _INT32 / max(ceiling, 1) - len(bias)
        scales = np.minimum(_INT16 / sizes.max(axis=1), room / sizes.sum(axis=1))
        restore = (1 / (scales * scale)).astype(np.float32)
        return weights * scales[:, None], restore, tensors[f"{name}.bias"].astype(np.float32)

    policy, *policy_rest = next_layer("policy")
    second, *second_rest = next_layer("second")
    second = second.reshape(VALUE_UNITS, -1, 2).swapaxes(0, 1).reshape(-1, _VALUE_PAIRS)
    return Layers(
        _rounded(first * scale),
        _rounded(bias * scale),
        ceiling,
        _rounded(policy),
        policy_rest[0],
        policy_rest[1],
        _rounded(second),
        second_rest[0],
        second_rest[1],
        tensors["value.weight"][0].astype(np.float32),
        float(tensors["value.bias"][0]),
        tensors["draw.weight"][0].astype(np.float32),
        float(tensors["draw.bias"][0]),
    )


def _aligned_empty(shape: tuple[int, ...]) -> Array:
    """Room for int16 that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(math.prod(shape) + 32, np.int16)
    start = -buffer.ctypes.data % 64 // 2
    return buffer[start : start + math.prod(shape)].reshape(shape)


def _rounded(values: Array) -> Array:
    result = _aligned_empty(values.shape)
    result[...] = values.round()
    return result


@inline
def _nearest_slot(known: Array, words: Array) -> Int:
    """The remembered position whose inputs differ least from `words`."""
    changes = simd.load(known[0], 0, _SLOTS) * 0
    for index, word in enumerate(words):
        changes += simd.count_bits(simd.load(known[index], 0, _SLOTS) ^ word)
    return simd.tag_of(simd.largest(simd.tagged(simd.to_float(changes + 1) * -1, 0)))


@inline
def _update_first_layer(layers: Layers, memory: Memory, position: Record, active: Array) -> None:
    words, mover = scratch(MAX_WORDS, np.int64), position.to_move
    words, known = words[: write_features(position, words)], memory.words[mover]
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
def _policy_logit(layers: Layers, active: Array, action: int) -> Any:
    row = layers.policy[action]
    sums = simd.dot_pairs(simd.load(row, 0, BLOCK), simd.load(active, 0, BLOCK))
    for at in range(BLOCK, len(row), BLOCK):
        sums += simd.dot_pairs(simd.load(row, at, BLOCK), simd.load(active, at, BLOCK))
    return np.float32(simd.total(sums)) * layers.policy_scale[action] + layers.policy_bias[action]


@inline
def _value_and_draw(layers: Layers, active: Array) -> tuple[Any, Any]:
    """Most hidden units are zero, so only the pairs that are not are multiplied."""
    pairs = view_as(active, np.int32)
    sums = simd.dot_pairs(simd.load(layers.second[0], 0, _VALUE_PAIRS), 0)
    for at in range(0, len(layers.second), _HALF_BLOCK):
        live = simd.at_least(simd.load(pairs, at, _HALF_BLOCK), 1)
        while live:
            pair = np.uint32(at + lowest_bit(live))
            live &= live - 1
            sums += simd.dot_pairs(simd.load(layers.second[pair], 0, _VALUE_PAIRS), pairs[pair])
    units = simd.to_float(sums) * simd.load(layers.second_scale, 0, VALUE_UNITS)
    units = simd.maximum(units + simd.load(layers.second_bias, 0, VALUE_UNITS), 0)
    value = simd.total(units * simd.load(layers.value, 0, VALUE_UNITS)) + layers.value_bias
    draw = simd.total(units * simd.load(layers.draw, 0, VALUE_UNITS)) + layers.draw_bias
    return np.float32(2 * sigmoid(2 * value) - 1), sigmoid(draw)  # tanh, at a third of the cost


@inline
def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(np.float32(-logit)))


@inline
def evaluate(layers: Layers, memory: Memory, position: Record, logits: Array) -> tuple[Any, Any]:
    """Write the legal moves' logits. Return the value for the mover, and the chance of a draw."""
    active, actions = scratch(MAX_HIDDEN, np.int16), scratch(MAX_ACTIONS, np.uint8)
    _update_first_layer(layers, memory, position, active)
    for index in range(legal_moves(position, actions)):
        logits[actions[index]] = _policy_logit(layers, active, actions[index])
    return _value_and_draw(layers, active)


@kernel
def _evaluate_all(
    layers: Layers, memory: Memory, positions: Array, logits: Array, values: Array, draws: Array
) -> None:
    for row, position in enumerate(positions):
        values[row], draws[row] = evaluate(layers, memory, position, logits[row])


@kernel
def _search(
    forest: Forest,
    settings: puct.Settings,
    layers: Layers,
    memory: Memory,
    paths: Array,
    leaf: Array,
) -> bool:
    """Search the trees in turn, for one slice. Return whether all are done."""
    logits, path = scratch(MAX_ACTIONS, np.float32), paths[0]
    allowance = _SLICE
    for index, tree in enumerate(forest.trees):
        while puct.is_searching(forest.nodes, tree):
            if puct.descend(forest, index, settings, path, leaf):
                value, draw = evaluate(layers, memory, leaf[0], logits)
                puct.expand(forest, index, settings, path, leaf[0], logits)
                puct.ascend(forest.nodes, tree, settings, path, -value, draw)
            allowance -= 1
            if not allowance:
                return False
    return True


class CompactEvaluator:
    """Searches with the compact network."""

    def __init__(self, network: Network) -> None:
        self.game = network.game
        self._layers = quantise(network)

    def search(self, forest: Forest, settings: puct.Settings) -> None:
        memory, paths, leaf = self._new_memory(), np.empty(1, PATH), forest.positions[:1].copy()
        while not _search(forest, settings, self._layers, memory, paths, leaf):
            check_cancelled()

    def evaluate(self, positions: Array) -> tuple[Array, Array, Array]:
        """Each position's logits, which are 0 for illegal moves, its value, and its draw chance."""
        logits = np.zeros((len(positions), len(self._layers.policy)), np.float32)
        values, draws = np.empty((2, len(positions)), np.float32)
        _evaluate_all(self._layers, self._new_memory(), positions, logits, values, draws)
        return logits, values, draws

    def _new_memory(self) -> Memory:
        sums = _aligned_empty((2, _SLOTS, len(self._layers.first_bias)))
        sums[...] = self._layers.first_bias
        return Memory(np.zeros((2, MAX_WORDS, _SLOTS), np.int64), sums, np.zeros(2, np.uint8))
