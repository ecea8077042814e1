"""The transposition table that DFPN workers share.

An entry holds the whole key, so two positions are never confused. Its version is odd while it is
being written, and a reader discards what it read unless the version was even and stayed the same
(a sequence lock). Nobody waits: a contested read is a miss, and a contested write is dropped.
"""

import numpy as np

from algorithms.games.uttt.small_boards import exact_key
from algorithms.search.scorers import mix
from algorithms.solvers.atomics import read_in_order, swap_if, write_last
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import prefetch

_FIELDS = [("low", "<u8"), ("high", "<u8"), ("phi", "<u4"), ("delta", "<u4"), ("work", "<u4")]
STORED = np.dtype(_FIELDS)
ENTRY = np.dtype([*_FIELDS, ("version", np.uint32, (1,))], align=True)
_CACHE_LINE = 2 * ENTRY.itemsize
_CLEARED_AT_ONCE = 2**24
_MOST_WORK = 2**32 - 1


def new_table(size: int) -> Array:
    """[bucket, 2] entries in `size` bytes. An unused entry is all zeros."""
    size = min(size // _CACHE_LINE, 2**32) * _CACHE_LINE
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    # With np.zeros, a search's first nodes would fault in every page, deaf to clocks and Ctrl-C.
    for start in range(0, len(memory), _CLEARED_AT_ONCE):
        memory[start : start + _CLEARED_AT_ONCE] = 0
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(ENTRY).reshape(-1, 2)


@inline
def question_key(position: Record, attacker: int) -> tuple[Int, Int]:
    return with_attacker(exact_key(position), attacker)


@inline
def with_attacker(key: tuple[Int, Int], attacker: int) -> tuple[Int, Int]:
    return key[0], key[1] << np.uint64(1) | np.uint64(attacker)


@inline
def _bucket(table: Array, low: Int, high: Int) -> Int:
    fraction = mix(mix(np.uint64(1), low), high) >> np.uint64(32)
    return fraction * np.uint64(len(table)) >> np.uint64(32)


@inline
def expect(table: Array, low: Int, high: Int) -> None:
    """Say that a key will soon be looked up."""
    prefetch(table[_bucket(table, low, high)])


@inline
def look_up(table: Array, low: Int, high: Int) -> tuple[Int, Int]:
    """A key's phi and delta, or two zeros."""
    bucket = table[_bucket(table, low, high)]
    for slot in range(2):
        entry = bucket[slot]
        version = read_in_order(entry.version)
        if entry.low == low and entry.high == high:
            phi, delta = entry.phi, entry.delta
            if version & 1 == 0 and read_in_order(entry.version) == version:
                return np.int64(phi), np.int64(delta)
    return 0, 0


@inline
def store(table: Array, low: Int, high: Int, phi: int, delta: int, work: int) -> None:
    """Update a key's entry, or take the one in its bucket that cost less work."""
    bucket = table[_bucket(table, low, high)]
    first, second = bucket[0], bucket[1]
    takes_first = _holds(first, low, high) or (
        first.work <= second.work and not _holds(second, low, high)
    )
    entry = first if takes_first else second
    version = read_in_order(entry.version)
    if version & 1 or not swap_if(entry.version, version, version + 1):
        return
    if not _holds(entry, low, high):
        entry.low, entry.high, entry.phi, entry.delta, entry.work = low, high, phi, delta, 0
    elif entry.phi and entry.delta:  # another worker may have solved it meanwhile
        entry.phi, entry.delta = phi, delta
    entry.work = min(entry.work + work, _MOST_WORK)
    write_last(entry.version, version + 2)


@inline
def _holds(entry: Record, low: Int, high: Int) -> bool:
    return entry.low == low and entry.high == high


@kernel
def store_all(table: Array, entries: Array) -> None:
    for entry in entries:
        store(table, entry.low, entry.high, entry.phi, entry.delta, entry.work)


@kernel
def copy_used(entries: Array, stored: Array) -> int:
    """Copy the entries that are in use to the start of `stored`, and count them."""
    count = 0
    for entry in entries:
        if entry.phi or entry.delta:
            copy = stored[count]
            copy.low, copy.high, copy.work = entry.low, entry.high, entry.work
            copy.phi, copy.delta = entry.phi, entry.delta
            count += 1
    return count
