"""A player as a caller gives it: a policy's spelling, or a callable that is already there."""

import functools
from typing import TypeAlias

from algorithms.policies.spec import PolicySpec
from algorithms.registry import label_of
from trainers.matches.play import Entrant
from trainers.matches.spawned import make_player
from uttt_env.errors import InputError, shown
from uttt_env.policy import AnyPolicy

Player: TypeAlias = str | AnyPolicy | tuple[str, AnyPolicy]  # the pair gives a callable a label


def name_of(player: Player) -> str:
    return label_of(player) if isinstance(player, str) else _labelled(player)[0]


def spec_of(player: Player) -> PolicySpec:
    """A callable counts as a `py` policy that names no code."""
    if isinstance(player, str):
        return PolicySpec.parse(player)
    return PolicySpec("py", {}, name_of(player))


def entrant_of(player: Player, seed: int, game: str) -> Entrant:
    """A callable is borrowed: all games share it, so they must be played one at a time."""
    if isinstance(player, str):
        return Entrant(name_of(player), functools.partial(make_player, player, seed, game))
    name, policy = _labelled(player)
    return Entrant(name, lambda: policy, is_borrowed=True)


def check_plays_anywhere(player: Player, job: str) -> None:
    """For a job that sets up positions, and has nobody at the keyboard."""
    if (name := spec_of(player).name) in ("human", "engine"):
        raise InputError(
            f"{job} needs a policy that answers any position by itself, which {name} does not; "
            f"use `uttt {'play' if name == 'human' else 'tournament'}`"
        )


def _labelled(player: object) -> tuple[str, AnyPolicy]:
    match player:
        case (str(label), policy) if callable(policy):
            return label, policy
        case type():
            raise InputError(f"a policy is an instance: write {player.__name__}(), with brackets")
        case _ if callable(player):
            return getattr(player, "__name__", type(player).__name__), player
    raise InputError(
        f"a policy is a spelling, a callable, or a label and a callable, not {shown(player)}"
    )
