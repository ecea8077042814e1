"""Random numbers for kernels, by linear congruence. A generator is an array of one `uint64`."""

import math
import operator

import numpy as np

from uttt_env.errors import InputError, short_repr
from uttt_env.kernels.compiler import Array, Int, inline


def check_seed(seed: object) -> int:
    """`seed` as a plain integer."""
    if isinstance(seed, int | np.integer) and seed >= 0:
        return operator.index(seed)
    raise InputError(f"a seed is a whole number from 0 up, not {short_repr(seed)}")


def new_rng(seed: int | None, count: int = 1) -> Array:
    """The states of `count` independent generators; unpredictable ones if `seed` is None."""
    sequence = np.random.SeedSequence(None if seed is None else check_seed(seed))
    return sequence.generate_state(count, np.uint64)


def derive_seed(seed: int, *path: int) -> int:
    """An independent 32-bit seed for the part of a job that `path` numbers, such as one game."""
    return int(np.random.SeedSequence(check_seed(seed), spawn_key=path).generate_state(1)[0])


@inline
def random_bits(rng: Array) -> Int:
    """32 random bits: the high half of the state, since its low bits have short periods."""
    bits = rng[0] * np.uint64(0xD1342543DE82EF95) + np.uint64(1)  # Steele and Vigna's multiplier
    rng[0] = bits
    return np.int64(bits >> np.uint64(32))


@inline
def random_below(rng: Array, limit: int) -> int:
    return (random_bits(rng) * limit) >> 32


@inline
def random_fraction(rng: Array) -> float:
    """Uniform between 0 and 1, and never either."""
    return (random_bits(rng) + 0.5) / 2.0**32


@inline
def random_gumbel(rng: Array) -> float:
    return -math.log(-math.log(random_fraction(rng)))


@inline
def random_log_gamma(rng: Array, shape: float) -> float:
    """The logarithm of a gamma variate, which for a small shape is itself too near to 0.

    It is one for `shape + 1` by Marsaglia and Tsang (2000), times a uniform to the `1 / shape`.
    """
    offset = shape + 2 / 3
    while True:
        radius = math.sqrt(-2 * math.log(random_fraction(rng)))
        normal = radius * math.cos(2 * math.pi * random_fraction(rng))
        cube = (1 + normal / math.sqrt(9 * offset)) ** 3
        if cube > 0:
            log_ratio = normal**2 / 2 + offset * (1 - cube + math.log(cube))
            if math.log(random_fraction(rng)) < log_ratio:
                return math.log(offset * cube) + math.log(random_fraction(rng)) / shape


@inline
def split_rng(rng: Array, seed: Int, number: Int) -> None:
    """Start the generator that has this `number` under a uint64 `seed`, by SplitMix64's mixing."""
    rng[0] = _mixed(_mixed(seed) + np.uint64(number))


@inline
def _mixed(bits: Int) -> Int:
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
