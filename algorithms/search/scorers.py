"""What a game may teach alpha-beta. Each operation has a default, so a new game needs none.

A scorer is a NamedTuple, whose class picks the bodies of `static_score` and `move_hint`. A game
lists its scorers in `algorithms/games/<game>.py`, as `SCORERS = {"name": Scorer(), ...}` with the
default first.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from uttt_env.kernels.compiler import Int, Record, inline, operation

SCORE_UNIT = 1000


@operation
def static_score(scorer: Any, position: Record) -> int:
    """How good an unfinished position is for the mover, whose value is tanh(score / SCORE_UNIT)."""
    raise NotImplementedError


@operation
def move_hint(scorer: Any, position: Record, action: int) -> int:
    """How early to try a legal move. The search adds 0 to 1,000 from its own experience."""
    raise NotImplementedError


@operation
def position_key(position: Record) -> Int:
    """A uint64 hash. Positions that play and score alike may share one."""
    raise NotImplementedError


class NoScore(NamedTuple):
    """Sees only wins and losses."""


@inline
def mix(key: Int, word: Int) -> Int:
    """Fold one more uint64 into a hash."""
    key = (key ^ word) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ key >> np.uint64(32)) * np.uint64(0x94D049BB133111EB)
    return key ^ key >> np.uint64(29)


@static_score.implement(None)
def _no_score(scorer: Any, position: Record) -> int:
    return 0


@move_hint.implement(None)
def _no_hint(scorer: Any, position: Record, action: int) -> int:
    return 0


@position_key.implement(None)
def _hash_bytes(position: Record) -> Int:
    key = np.uint64(1)
    for word in _words(position):
        key = mix(key, word)
    return key


@intrinsic
def _words(typing: Any, record: Any) -> Any:
    """The bytes of a record as a tuple of uint64, padded with zeros."""
    words = types.UniTuple(types.uint64, (record.size + 7) // 8)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        copy = cgutils.alloca_once_value(builder, context.get_constant_null(words))
        cgutils.raw_memcpy(builder, copy, args[0], context.get_constant(types.intp, record.size), 1)
        return builder.load(copy)

    return words(record), build
