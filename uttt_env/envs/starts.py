"""Where the episodes of a Gymnasium env begin."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from uttt_env.envs.aec import playable_start
from uttt_env.errors import InputError, short_repr
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.state import State

Position: TypeAlias = State | str
StartPositions: TypeAlias = (
    Position | Iterable[Position] | Callable[[np.random.Generator], Position] | None
)


class Starts:
    """A list of positions or a sampler of them, under the rules of `empty`."""

    def __init__(self, given: StartPositions, empty: State) -> None:
        self._empty, self._sampler = empty, given if callable(given) else None
        if callable(given):
            return
        listed = [given] if isinstance(given, State | str) else given
        if not isinstance(listed, Iterable):
            raise InputError(f"start_positions is a list or a sampler, not {short_repr(given)}")
        self._records = self._as_records(listed)
        if not len(self._records):
            raise InputError("the list of start positions is empty")

    def draw(self, seeds: Array) -> Array:
        """A position's record for each of the 32-bit `seeds`."""
        if self._sampler is None:
            return self._records[seeds * len(self._records) >> 32]
        return self._as_records(map(self._sampler, map(np.random.default_rng, seeds)))

    def _as_records(self, positions: Iterable[Position]) -> Array:
        states = []
        for position in positions:
            try:
                states.append(playable_start(position, self._empty))
            except InputError as error:
                raise InputError(f"start position {short_repr(position)}: {error}") from None
        return State.records(states)
