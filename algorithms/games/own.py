"""What the algorithms know of a user's own game: the entries of its observation."""

import functools
import math
from types import SimpleNamespace

import numpy as np

from algorithms.games.inputs import MAX_WORDS, WORD_BITS, write_inputs
from uttt_env.games.operations import observe
from uttt_env.games.state import BoardState
from uttt_env.kernels.compiler import Array, Record
from uttt_env.kernels.intrinsics import scratch, shaped


@functools.cache
def module_for(kind: type[BoardState]) -> SimpleNamespace:
    """In place of the module that a built-in game has here."""
    shape, size = kind.observation_shape, math.prod(kind.observation_shape)
    count = math.ceil(size / WORD_BITS)
    room = count * WORD_BITS

    @write_inputs.implement(kind.start.dtype)
    def _write_inputs(position: Record, words: Array) -> int:
        entries = scratch(room, np.int8)
        for index in range(size, room):
            entries[index] = 0
        observe(position, position.to_move, shaped(entries, shape))
        for word in range(count):
            bits = np.int64(0)
            for bit in range(WORD_BITS):
                bits |= np.int64(entries[np.uint32(word * WORD_BITS + bit)]) << bit
            words[word] = bits
        return count

    return SimpleNamespace(INPUT_WORDS=count if count <= MAX_WORDS else None)
