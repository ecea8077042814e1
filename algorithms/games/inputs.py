"""How a game describes a position to the compact network: a few dozen set bits, for the mover."""

import numpy as np

from uttt_env.kernels.compiler import Array, Record, inline, kernel, operation
from uttt_env.kernels.intrinsics import copy_of, count_bits, lowest_bit, scratch

WORD_BITS = 36
MAX_WORDS = 128
_STRIDE = 4  # inputs that `append_bits` lists at once
LIST_SIZE = MAX_WORDS * WORD_BITS + _STRIDE


@operation
def write_inputs(position: Record, words: Array) -> int:
    """Write the game's inputs, as words of WORD_BITS bits, and count the words."""
    raise NotImplementedError


@operation
def read_observation(position: Record, planes: Array) -> None:
    """Fill a zeroed position from the mover's observation, as far as `write_inputs` reads it."""
    raise NotImplementedError


@inline
def append_bits(numbers: Array, count: int, bits: int, first: int) -> int:
    """List the set bits, numbered from `first`, after `count` others. Return the new count.

    It writes several at a time, even past the last, since a branch on each would be mispredicted.
    """
    end = count + count_bits(bits)
    while True:
        for _ in range(_STRIDE):
            numbers[np.uint32(count)] = first + lowest_bit(bits)
            bits &= bits - 1
            count += 1
        if not bits:
            return end


@kernel
def list_inputs(observations: Array, blank: Array, inputs: Array, starts: Array) -> int:
    """List each observation's set inputs from `starts[row]` on, and count them all.

    `blank` holds a zeroed position of the game, and `inputs` has room for all, and a few more.
    """
    words, count = scratch(MAX_WORDS, np.int64), 0
    for row, planes in enumerate(observations):
        position = copy_of(blank[0])
        read_observation(position, planes)
        starts[row] = count
        for index in range(write_inputs(position, words)):
            count = append_bits(inputs, count, words[index], index * WORD_BITS)
    return count
