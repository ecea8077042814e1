"""`PatternNet` baked for the search: integer tables, with no torch.

The hidden layer is linear in each board's vector, so encoder and layer bake into one row for each
place and pattern. A position's hidden layer is a sum of such rows, and a move changes few of them.
The sums are integers, so they do not depend on how a position was reached.
"""

import functools
import os
import threading
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from algorithms.games.uttt import children  # noqa: F401, for its bodies of the search's operations
from algorithms.games.uttt.chances import tactical_hint
from algorithms.games.uttt.patterns import (
    BITS,
    PATTERN_COUNT,
    PATTERN_INPUTS,
    forced_pattern,
    pattern_of,
    prospects_of,
    tactics_of,
)
from algorithms.games.uttt.small_boards import threat_on, threats_of
from algorithms.networks import in_kernel
from algorithms.networks.checkpoint import MAX_HIDDEN, SECOND_UNITS, VALUE_UNITS, VECTOR, Network
from algorithms.networks.integers import (
    BLOCK,
    INT16,
    Layer,
    aligned_empty,
    padded,
    value_and_draw,
    write_logits,
)
from algorithms.search.scorers import SCORE_UNIT, move_hint, static_score
from uttt_env.games.operations import ONGOING
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import prefetch, scratch, view_as
from uttt_env.ultimate.rules import BOARD_OF, CELLS, written_for

written_for("standard", "backend", "most_boards")

# Where each group of rows starts, after those of the nine boards.
_FORCED_PATTERN = 9 * PATTERN_COUNT
_PROSPECTS = 10 * PATTERN_COUNT  # four groups of 512
_TACTICS = _PROSPECTS + 4 * 512  # four more
_RULES = _TACTICS + 4 * 512  # these also hold the biases
_TERMS = 10 + 4 + 4 + 1  # rows in a position's sum
_SECOND_PAIRS, _LAST_UNITS = 2 * SECOND_UNITS, VALUE_UNITS + SECOND_UNITS
_LINE = 32  # int16 in a cache line
_LANES = 8
_BAKING = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit it from a thread that it lacks
    os.register_at_fork(
        before=_BAKING.acquire, after_in_parent=_BAKING.release, after_in_child=_BAKING.release
    )


class Tables(NamedTuple):
    rows: Array  # int16 [row, hidden]
    one: int  # the integer that stands for 1, where the hidden layer is clipped
    policy: Layer
    second: Layer  # interleaved
    third: Array  # float32 [input, then the bias; unit]
    results: Array  # float32 [value or draw; input, then the bias]

    @classmethod
    def blank(cls) -> "Tables":
        """For a kernel that takes tables, and is told not to read them."""
        rows, floats = np.zeros((1, 1), np.int16), np.zeros((1, 1), np.float32)
        layer = Layer(rows, floats[0], floats[0])
        return cls(rows, 0, layer, layer, floats, floats)


def bake(network: Network) -> Tables:
    """The tables of a pattern network, scaled as finely as they can be with no overflow.

    Workers and policies that ask for the same weights get the same tables.
    """
    with _BAKING:
        return _bake(safetensors.numpy.save(network.tensors))


@functools.lru_cache(maxsize=2)
def _bake(stored: bytes) -> Tables:
    tensors = {name: got.astype("f") for name, got in safetensors.numpy.load(stored).items()}
    vectors = PATTERN_INPUTS
    for layer in ("encoder.0", "encoder.2", "encoder.4"):
        vectors = _product(vectors.clip(min=0), tensors[f"{layer}.weight"].T)
        vectors += tensors[f"{layer}.bias"]

    boards, whole = (padded(tensors[f"{name}.weight"].T) for name in ("boards", "whole"))
    bias = padded(tensors["boards.bias"] + tensors["whole.bias"])
    groups: list[tuple[Array, Array]] = [
        *((vectors, place) for place in boards.reshape(10, VECTOR, -1)),
        *((BITS, group) for group in whole[:72].reshape(8, 9, -1)),
        (np.eye(3), np.vstack([bias, whole[72:] + bias])),
    ]
    reach = np.sum([abs(_product(*group)).max(axis=0) for group in groups], axis=0).max()
    unit = (INT16 - _TERMS) / max(float(reach), 8)  # less room for rounding
    rows, start = aligned_empty((_RULES + 3, len(bias))), 0
    for inputs, weights in groups:
        rows[start : start + len(inputs)] = np.rint(_product(inputs, weights * unit))
        start += len(inputs)

    return Tables(
        rows,
        one := round(unit),
        Layer.of(tensors, "policy", unit, one),
        Layer.of(tensors, "second", unit, one).interleaved(),
        np.ascontiguousarray(np.vstack([tensors["third.weight"].T, tensors["third.bias"]])),
        np.ascontiguousarray(np.column_stack([tensors["results.weight"], tensors["results.bias"]])),
    )


def _product(left: Array, right: Array) -> Array:
    """Not `matmul`, whose sums depend on how many threads BLAS has, and whose threads spin."""
    product = np.empty((len(left), right.shape[1]), np.float32)
    _multiply(np.ascontiguousarray(left, "f"), np.ascontiguousarray(right, "f"), product)
    return product


@kernel
def _multiply(left: Array, right: Array, product: Array) -> None:
    """The width of `right` is a multiple of VECTOR."""
    for row, factors in enumerate(left):
        for at in range(0, right.shape[1], VECTOR):
            sums = simd.load(right[0], at, VECTOR) * factors[0]
            for term in range(1, len(factors)):
                sums += simd.load(right[np.uint32(term)], at, VECTOR) * factors[np.uint32(term)]
            simd.store(product[row], at, sums)


class PatternEvaluator(in_kernel.KernelEvaluator):
    def _load(self) -> None:
        self._tables = bake(self._network)

    def _weights(self) -> Tables:
        return self._tables


@inline
def _board_row(position: Record, viewer: Int, board: Int) -> Int:
    return np.uint32(board * PATTERN_COUNT + pattern_of(position, viewer, board))


@inline
def _forced_row(position: Record) -> Int:
    return np.uint32(_FORCED_PATTERN + forced_pattern(position))


@inline
def _sum_boards(tables: Tables, position: Record, viewer: Int, sums: Array) -> None:
    """All of the hidden layer's sums but for the forced board and the tactics."""
    terms = scratch(_TERMS, np.uint32)
    for board in range(9):
        terms[board] = _board_row(position, viewer, board)
    for group in range(4):
        terms[9 + group] = _PROSPECTS + 512 * group + prospects_of(position, viewer, group)
    for at in range(0, tables.rows.shape[1], BLOCK):
        block = simd.load(tables.rows[np.uint32(_RULES + position.rules)], at, BLOCK)
        for term in range(13):
            block += simd.load(tables.rows[terms[term]], at, BLOCK)
        simd.store(sums, at, block)


@inline
def _activate(
    tables: Tables, block: Any, at: int, forced_row: Int, tactics: Any, active: Array
) -> None:
    block += simd.load(tables.rows[forced_row], at, BLOCK)
    for group in range(4):
        row = np.uint32(_TACTICS + 512 * group + tactics[group])
        block += simd.load(tables.rows[row], at, BLOCK)
    simd.store(active, at, simd.minimum(simd.maximum(block, 0), tables.one))


@inline
def _write_hidden(tables: Tables, position: Record, active: Array) -> None:
    mover = position.to_move
    tactics = tactics_of(position, threats_of(position, mover), threats_of(position, mover ^ 1))
    _sum_boards(tables, position, mover, active)
    for at in range(0, tables.rows.shape[1], BLOCK):
        _activate(tables, simd.load(active, at, BLOCK), at, _forced_row(position), tactics, active)


@inline
def _write_second(tables: Tables, active: Array, units: Array, start: int) -> None:
    pairs, second = view_as(active, np.int32), tables.second
    weights = view_as(second.weights, np.int16)
    a = b = c = d = simd.dot_pairs(simd.load(weights, 0, _SECOND_PAIRS), 0)
    for first in range(0, len(second.weights), BLOCK // 2):
        for offset in range(0, BLOCK // 2, 4):  # with one sum, each product would wait for the last
            pair = first + offset
            a += _pair_product(weights, pairs, pair)
            b += _pair_product(weights, pairs, pair + 1)
            c += _pair_product(weights, pairs, pair + 2)
            d += _pair_product(weights, pairs, pair + 3)
    scaled = simd.to_float(a + b + c + d) * simd.load(second.scale, 0, SECOND_UNITS)
    simd.store(units, start, scaled + simd.load(second.bias, 0, SECOND_UNITS))


@inline
def _pair_product(weights: Array, pairs: Array, pair: int) -> Any:
    row = simd.load(weights, pair * _SECOND_PAIRS, _SECOND_PAIRS)
    return simd.dot_pairs(row, pairs[np.uint32(pair)])


@inline
def _result_logits(tables: Tables, seconds: Array, start: int) -> tuple[Any, Any]:
    """The value before its tanh, and the draw's chance before its sigmoid."""
    units, weights = scratch(_LAST_UNITS, np.float32), view_as(tables.third, np.float32)
    second = simd.load(seconds, start, SECOND_UNITS)
    simd.store(units, 0, simd.maximum(second, 0))
    third = simd.load(weights, SECOND_UNITS * VALUE_UNITS, VALUE_UNITS)
    for unit in range(SECOND_UNITS):
        third += simd.load(weights, unit * VALUE_UNITS, VALUE_UNITS) * units[unit]
    simd.store(units, 0, simd.maximum(third, 0))
    simd.store(units, VALUE_UNITS, second)
    return _dot(tables.results[0], units), _dot(tables.results[1], units)


@inline
def _dot(weights: Array, units: Array) -> Any:
    sums = simd.load(weights, 0, _LANES) * simd.load(units, 0, _LANES)
    for at in range(_LANES, _LAST_UNITS, _LANES):
        sums += simd.load(weights, at, _LANES) * simd.load(units, at, _LANES)
    return simd.total(sums) + weights[_LAST_UNITS]


@static_score.implement(Tables)
def _score(scorer: Any, position: Record) -> int:
    active, second = scratch(MAX_HIDDEN, np.int16), scratch(SECOND_UNITS, np.float32)
    _write_hidden(scorer, position, active)
    _write_second(scorer, active, second, 0)
    return int(SCORE_UNIT * _result_logits(scorer, second, 0)[0])


move_hint.implement(Tables)(tactical_hint)


@in_kernel.evaluate.implement(Tables)
def _evaluate(weights: Any, position: Record, logits: Array) -> tuple[Any, Any]:
    active, second = scratch(MAX_HIDDEN, np.int16), scratch(SECOND_UNITS, np.float32)
    _write_hidden(weights, position, active)
    write_logits(weights.policy, active, position, logits)
    _write_second(weights, active, second, 0)
    value, draw = _result_logits(weights, second, 0)
    return value_and_draw(value, draw)


@in_kernel.write_policy.implement(Tables)
def _write_policy(weights: Any, position: Record, logits: Array) -> None:
    active = scratch(MAX_HIDDEN, np.int16)
    _write_hidden(weights, position, active)
    write_logits(weights.policy, active, position, logits)


_ALL_SECOND_UNITS = CELLS * SECOND_UNITS


@in_kernel.evaluate_children.implement(Tables)
def _evaluate_children(
    weights: Any, position: Record, actions: Array, after: Array, values: Array, draws: Array
) -> None:
    """It goes over the children once for each stage, so that none waits for another."""
    rows, viewer = weights.rows, position.to_move ^ 1
    played, forced = scratch(CELLS, np.uint32), scratch(CELLS, np.uint32)
    for index, child in enumerate(after):
        played[index] = _board_row(child, viewer, BOARD_OF[actions[index]])
        forced[index] = _forced_row(child)
        for at in range(0, rows.shape[1], _LINE):
            prefetch(rows[played[index]][at:])
            prefetch(rows[forced[index]][at:])

    before, active = scratch(MAX_HIDDEN, np.int16), scratch(MAX_HIDDEN, np.int16)
    seconds = scratch(_ALL_SECOND_UNITS, np.float32)
    _sum_boards(weights, position, viewer, before)
    own, other = threats_of(position, viewer), threats_of(position, viewer ^ 1)
    for index, child in enumerate(after):
        if child.result != ONGOING:
            simd.store(
                seconds, index * SECOND_UNITS, simd.load(weights.second.bias, 0, SECOND_UNITS)
            )
            continue
        if child.closed == position.closed:
            board = np.int64(BOARD_OF[actions[index]])
            replaced, rest = rows[_board_row(position, viewer, board)], ~(1 << board)
            tactics = tactics_of(
                child,
                own & rest | threat_on(child, viewer, board),
                other & rest | threat_on(child, viewer ^ 1, board),
            )
            for at in range(0, rows.shape[1], BLOCK):
                block = simd.load(before, at, BLOCK) - simd.load(replaced, at, BLOCK)
                block += simd.load(rows[played[index]], at, BLOCK)
                _activate(weights, block, at, forced[index], tactics, active)
        else:  # the large board's prospects change too
            _write_hidden(weights, child, active)
        _write_second(weights, active, seconds, index * SECOND_UNITS)

    for index in range(len(after)):
        values[index], draws[index] = _result_logits(weights, seconds, index * SECOND_UNITS)
    for at in range(0, len(after), _LANES):
        value, draw = (
            simd.first_lanes(simd.load(values, at, _LANES), len(after) - at, 0),
            simd.first_lanes(simd.load(draws, at, _LANES), len(after) - at, 0),
        )
        simd.store(values, at, _sigmoids(value * 2.0) * 2.0 - 1.0)
        simd.store(draws, at, _sigmoids(draw))


@inline
def _sigmoids(logits: Any) -> Any:
    high, low = simd.exp(simd.minimum(logits, 0)), simd.exp(simd.minimum(logits * -1, 0))
    return high / (high + low)
