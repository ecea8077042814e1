"""Who plays against the learner in each game of a batch."""

import copy
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from uttt_env.envs.stepping import KERNEL, NOBODY, PYTHON, Pool
from uttt_env.errors import InputError, short_repr
from uttt_env.kernels.compiler import Array
from uttt_env.policy import AnyPolicy, close_policies, is_batched, reset_policy

Opponent: TypeAlias = AnyPolicy | str | Sequence[AnyPolicy | str] | None
Weights: TypeAlias = Sequence[float] | Array | None


class Opponents:
    """A pool of policies, and the one that each game is being played against.

    The policies given stay the caller's to close. Where games run side by side, each gets its own
    copy of a policy that has `reset`, since such a policy remembers its game.
    """

    def __init__(self, games: int, opponent: Opponent, weights: Weights) -> None:
        self.playing: list[Any] = [None] * games
        self._originals: dict[int, AnyPolicy] = {}  # [game]: what its policy is a copy of
        self.replace(opponent, weights)

    def replace(self, opponent: Opponent, weights: Weights) -> None:
        """Change the pool. Games that are under way keep their opponent."""
        pool: list[Any] = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        if not pool:
            raise InputError("the pool of opponents is empty")
        repliers = [NOBODY] if opponent is None else [_replier(member) for member in pool]
        self.pool = Pool(np.array(repliers, np.uint8), _cumulative(weights, len(pool)))
        self._members, self.is_list = pool, isinstance(opponent, list | tuple)

    def seed(self, seed: int) -> None:
        """A batched policy is in many games at once, so it is reset only when the env is seeded."""
        for policy in filter(is_batched, self._members):
            reset_policy(policy, seed)

    def begin(self, game: int, member: int, seed: int) -> None:
        policy = self._members[member]
        remembers = hasattr(policy, "reset") and not is_batched(policy)
        if self._originals.get(game) is not policy:
            self._release(game)
            if remembers and len(self.playing) > 1:
                self.playing[game], self._originals[game] = _copy_of(policy), policy
            else:
                self.playing[game] = policy
        if remembers:
            reset_policy(self.playing[game], seed)

    def close(self) -> None:
        for game in list(self._originals):
            self._release(game)

    def _release(self, game: int) -> None:
        if self._originals.pop(game, None) is not None:
            close_policies([self.playing[game]])


def _replier(member: object) -> int:
    if callable(member):
        return PYTHON
    if isinstance(member, str) and member.strip().lower() == "random":
        return KERNEL
    raise InputError(
        f"an opponent is 'random' or a callable, such as algorithms.make_policy('mcts'), "
        f"not {short_repr(member)}"
    )


def _cumulative(weights: Weights, members: int) -> Array:
    given = np.ones(members) if weights is None else np.asarray(weights)
    if given.shape != (members,) or given.dtype.kind not in "biuf":
        raise InputError(
            f"give a weight for each of {members} opponents, not {short_repr(weights)}"
        )
    totals = given.cumsum(dtype=np.float64)
    if given.min() < 0 or not 0 < totals[-1] < np.inf:
        raise InputError(
            f"weights are finite, from 0 up, and not all 0, unlike {short_repr(weights)}"
        )
    return totals / totals[-1]


def _copy_of(policy: AnyPolicy) -> AnyPolicy:
    try:
        return copy.deepcopy(policy)
    except TypeError as error:
        raise InputError(
            f"each game needs its own copy of an opponent that has reset(), but {error}"
        ) from None
