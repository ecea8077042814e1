"""Corrections to the network's values, which a search learns as it goes.

A network that misjudges one position misjudges others like it, and a tree is full of those. So a
position belongs to a few *contexts*, such as the state of the large board. Each context has a
number, their sum is added to the network's value, and they move towards what the search finds.
KataGo calls this subtree value bias, and chess engines call it correction history.
"""

import numpy as np

from uttt_env.kernels.compiler import Array, Int, Record, inline, operation

CONTEXTS, _BITS = 4, 14
SLOTS = 1 << _BITS  # contexts with the same hash share one
_ODD = np.uint64(0xD1342543DE82EF95)

# What a node was thought to be worth before any correction, and the slots of its contexts
ESTIMATE = np.dtype([("value", np.float32), ("slots", np.uint16, (CONTEXTS,))])


@operation
def contexts_of(position: Record, last_action: Int) -> tuple[Int, ...]:
    """CONTEXTS numbers below 2**60. Each tells the two players' turns apart."""
    raise NotImplementedError


@inline
def find_slots(estimate: Record, position: Record, last_action: Int) -> None:
    contexts = contexts_of(position, last_action)
    for kind in range(CONTEXTS):
        hashed = np.uint64(contexts[kind] * CONTEXTS + kind + 1) * _ODD
        estimate.slots[kind] = hashed >> np.uint64(64 - _BITS)


@inline
def correction(corrections: Array, estimate: Record) -> np.float32:
    total = np.float32(0)
    for kind in range(CONTEXTS):
        total += corrections[estimate.slots[kind]]
    return total


@inline
def learn(corrections: Array, estimate: Record, value: float, rate: float) -> None:
    """Close this share of the gap between the corrected estimate and the `value` that was found."""
    error = value - estimate.value - correction(corrections, estimate)
    for kind in range(CONTEXTS):
        corrections[estimate.slots[kind]] += np.float32(rate / CONTEXTS) * error
