"""What the networks that run in a kernel share: layers in 16-bit integers, on vectors."""

import math
from typing import Any, NamedTuple

import numpy as np

from uttt_env.games.operations import MAX_ACTIONS, legal_moves
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Record, inline
from uttt_env.kernels.intrinsics import scratch

BLOCK = 128  # hidden units handled at once; a layer is padded to a multiple of it
INT16, _INT32 = 2**15 - 1, 2**31 - 1


class Layer(NamedTuple):
    """A linear layer. Its scale turns an integer sum back into the float that torch computes."""

    weights: Array  # int16 [output, input], unless interleaved
    scale: Array  # float32 [output]
    bias: Array  # float32 [output]

    @classmethod
    def of(cls, tensors: dict[str, Array], name: str, unit: float, ceiling: int) -> "Layer":
        """For inputs up to `ceiling`, in which `unit` stands for 1. No sum can overflow."""
        weights = padded(tensors[f"{name}.weight"].astype(np.float64))
        sizes = abs(weights) + 1e-30
        room = _INT32 / max(ceiling, 1) - weights.shape[1]
        scales = np.minimum(INT16 / sizes.max(axis=1), room / sizes.sum(axis=1))
        return cls(
            rounded(weights * scales[:, None]),
            (1 / (scales * unit)).astype(np.float32),
            tensors[f"{name}.bias"].astype(np.float32),
        )

    def interleaved(self) -> "Layer":
        """With a row for each pair of inputs, which holds that pair's weights for every output."""
        outputs = len(self.bias)
        pairs = self.weights.reshape(outputs, -1, 2).swapaxes(0, 1)
        return self._replace(weights=rounded(pairs.reshape(-1, 2 * outputs)))


def padded(values: Array) -> Array:
    """With zeros up to a multiple of BLOCK along the last axis."""
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % BLOCK)])


def aligned_empty(shape: tuple[int, ...]) -> Array:
    """Room for int16 that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(math.prod(shape) + 32, np.int16)
    start = -buffer.ctypes.data % 64 // 2
    return buffer[start : start + math.prod(shape)].reshape(shape)


def rounded(values: Array) -> Array:
    result = aligned_empty(values.shape)
    result[...] = values.round()
    return result


@inline
def write_logits(policy: Layer, active: Array, position: Record, logits: Array) -> None:
    """The policy head, for the legal moves only."""
    actions = scratch(MAX_ACTIONS, np.uint8)
    for action in actions[: legal_moves(position, actions)]:
        row = policy.weights[action]
        sums = simd.dot_pairs(simd.load(row, 0, BLOCK), simd.load(active, 0, BLOCK))
        for at in range(BLOCK, len(row), BLOCK):
            sums += simd.dot_pairs(simd.load(row, at, BLOCK), simd.load(active, at, BLOCK))
        logits[action] = np.float32(simd.total(sums)) * policy.scale[action] + policy.bias[action]


@inline
def value_and_draw(value_logit: Any, draw_logit: Any) -> tuple[Any, Any]:
    return np.float32(2 * _sigmoid(2 * value_logit) - 1), _sigmoid(draw_logit)  # tanh, but faster


@inline
def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(np.float32(-logit)))
