"""The positions that a tree has expanded, so that each is expanded only once.

It is a hash table with chains. Its keys are exact, and its entries lie in the order of their
making, so clearing or copying it costs only as much as the tree is large.
"""

from typing import NamedTuple

import numpy as np

from uttt_env.kernels.compiler import Array, Int, Record, inline, operation

ENTRY = np.dtype(
    [
        ("low", np.uint64),
        ("high", np.uint64),
        ("node", np.uint32),
        ("next", np.uint32),  # an earlier entry of the same slot, or 0
    ]
)
ENTRY_BYTES = ENTRY.itemsize + 8  # with its slots
_SIZES = np.dtype([("entries", np.int64), ("slots", np.int64)])
_FEWEST_SLOTS = 256
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Transpositions(NamedTuple):
    entries: Array  # ENTRY. The first stands for none.
    slots: Array  # uint32: the latest entry with such a hash
    in_use: Array  # _SIZES [1]

    @classmethod
    def for_up_to(cls, count: int) -> "Transpositions":
        slots = np.zeros(max(_FEWEST_SLOTS, 1 << count.bit_length()), np.uint32)
        return cls(np.empty(1 + count, ENTRY), slots, np.array([(1, _FEWEST_SLOTS)], _SIZES))


@operation
def key_of(position: Record) -> tuple[Int, Int]:
    """Two uint64 that only positions with the same moves and the same future share."""
    raise NotImplementedError


@inline
def clear(table: Transpositions) -> None:
    table.in_use[0].entries = 1
    _link(table, _FEWEST_SLOTS)


@inline
def find_or_add(table: Transpositions, low: Int, high: Int, node: Int) -> Int:
    """The node that was added with this key. If none was, `node` is, as room allows."""
    slot, in_use = _slot(table, low, high), table.in_use[0]
    index: Int = table.slots[slot]
    while index:
        entry: Record = table.entries[index]
        if (entry.low == low) & (entry.high == high):
            return entry.node
        index = entry.next
    if in_use.entries < len(table.entries):
        entry = table.entries[in_use.entries]
        entry.low, entry.high, entry.node, entry.next = low, high, node, table.slots[slot]
        table.slots[slot] = in_use.entries
        in_use.entries += 1
        if 2 * in_use.entries > in_use.slots and in_use.slots < len(table.slots):
            _link(table, min(4 * in_use.slots, len(table.slots)))
    return np.uint32(node)


@inline
def _slot(table: Transpositions, low: Int, high: Int) -> Int:
    return np.uint32((low * _ODD + high) * _ODD >> np.uint64(32)) & table.in_use[0].slots - 1


@inline
def _link(table: Transpositions, slots: int) -> None:
    table.in_use[0].slots = slots
    for slot in range(slots):
        table.slots[slot] = 0
    for index in range(1, table.in_use[0].entries):
        entry = table.entries[index]
        slot = _slot(table, entry.low, entry.high)
        entry.next, table.slots[slot] = table.slots[slot], index
