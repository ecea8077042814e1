"""A player: its name, and how its policy is opened and closed."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

from algorithms.batch_search import BatchSearch
from algorithms.policies.registry import PolicySpec, make_policy
from trainers.evaluation.hand_ins import HandIn
from trainers.evaluation.spawned import Recipe, SpawnedPolicy
from uttt_env.errors import Failure, InputError, short_repr
from uttt_env.games import state_class
from uttt_env.policy import AnyPolicy, Policy, close_policies, is_batched
from uttt_env.user_code import importable

GivenPlayer: TypeAlias = str | HandIn | AnyPolicy | tuple[str, AnyPolicy]  # a label and a callable
BATCH = 32  # games that a batched policy plays side by side on one worker
_CALLABLE = PolicySpec("py", {})


@dataclass(frozen=True)
class Player:
    """Games that are played at the same time get a policy each.

    A batched policy is instead asked about up to `batch` of its games at once. A policy forfeits a
    game when a move takes longer than `move_timeout` seconds, plus its own `grace` if it has one.
    """

    name: str  # in tables, figures and records
    make: Callable[[], Any]
    move_timeout: float | None = None
    is_borrowed: bool = False  # `make` always returns the caller's own policy, which stays open
    spec: PolicySpec = _CALLABLE
    batch: int = 1  # above 1, its policy is batched
    release: Callable[[Any], None] | None = None  # takes a policy back, in place of closing it
    recipe: Recipe | None = None  # if it plays in a process, which a match may share with others

    @classmethod
    def of(
        cls,
        given: GivenPlayer,
        seed: int | None = None,
        game: str = "uttt",
        *,
        adjust: Callable[[PolicySpec], PolicySpec] = lambda spec: spec,
        in_process: bool = False,
    ) -> Self:
        """From a spelling, whose options `adjust` may change, or from a callable.

        A user's `py` policy gets a process to itself, unless `in_process`, and a hand-in always
        does. A callable is borrowed: all games share it, so they must be played one at a time.
        """
        match given:
            case BatchSearch():
                return cls.of(("search", given))
            case (str(name), BatchSearch() as search):
                return cls.of((name, search.as_policy()))
            case str() if hand_in := HandIn.typed(given):
                return cls.of(hand_in, seed, game)
            case HandIn():
                return cls._spawned(given.name, given.spec, Recipe(given, seed or 0, game))
            case str():
                spec = adjust(PolicySpec.parse(given))
                name = spec.label or given.strip()
                if spec.name == "py" and not in_process:
                    return cls._spawned(name, spec, Recipe(spec, seed or 0, game))
                return cls(name, functools.partial(_made, name, spec, seed, game), spec=spec)
            case (str(name), policy) if callable(policy):
                return cls(name, lambda: policy, is_borrowed=True)
            case type():
                raise InputError(
                    f"a policy is an instance: write {given.__name__}(), with brackets"
                )
            case _ if callable(given):
                return cls.of((getattr(given, "__name__", type(given).__name__), given))
        raise InputError(
            f"a policy is a spelling, a callable, or a label and a callable, "
            f"not {short_repr(given)}"
        )

    @classmethod
    def _spawned(cls, name: str, spec: PolicySpec, recipe: Recipe) -> Self:
        return cls(name, functools.partial(_loaded, name, recipe), spec=spec, recipe=recipe)

    @property
    def hand_in(self) -> HandIn | None:
        source = self.recipe and self.recipe.source
        return source if isinstance(source, HandIn) else None

    def check_loads(self, policy: SpawnedPolicy) -> None:
        """On a worker that is new to it, where missing code is the cluster's fault and no loss."""
        if not self.hand_in:
            _load(self.name, policy)
        elif not self.hand_in.path.exists():
            raise Failure(f"{self.hand_in.path} is gone, or is not on every worker's machine")

    def logging_to(self, log: Path) -> Self:
        """The same player. If it has a process, what that prints goes to the log."""
        if self.recipe:
            recipe = replace(self.recipe, log=log)
            return replace(self, make=functools.partial(_loaded, self.name, recipe), recipe=recipe)
        if self.spec.name == "engine":
            return replace(self, make=functools.partial(_with_log, self.make, log))
        return self

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        """A policy of its own. Till it is closed, a user's code can import from its folder."""
        policy = self.make()
        with contextlib.ExitStack() as stack:
            if self.release:
                stack.callback(self.release, policy)
            elif not self.is_borrowed:
                if self.spec.code and not isinstance(policy, SpawnedPolicy):
                    stack.enter_context(importable())
                stack.callback(close_policies, [policy])
            yield policy

    @contextlib.contextmanager
    def job(self, function: Callable[..., Any]) -> Iterator[Callable[[Any], Any]]:
        """For workers that call `function(name, policy, task)`, each with a policy of its own."""
        with self.open() as policy:
            yield functools.partial(function, self.name, policy)

    def kept_open(self, stack: contextlib.ExitStack) -> Self:
        """The same player, whose policies are used again, and last as long as `stack`."""
        idle: list[Any] = []

        def make() -> Any:
            try:
                return idle.pop()
            except IndexError:
                return stack.enter_context(self.open())

        return replace(self, make=make, release=idle.append, recipe=None)

    def tried(self) -> Self:
        """The same player, once its policy is known to open, and whether it is batched."""
        with self.open() as policy:
            return replace(self, batch=BATCH if is_batched(policy) else 1)

    @property
    def plays_side_by_side(self) -> bool:
        """Whether it can be in many games at once, with no process or large tree for each."""
        spec = self.spec
        return self.batch > 1 or not (
            spec.name in ("py", "engine") or spec.code or spec.thinks_long
        )

    def check_plays_anywhere(self, job: str) -> Self:
        """For a job that sets up positions, and has nobody at the keyboard."""
        if (name := self.spec.name) in ("human", "engine"):
            raise InputError(
                f"{job} needs a policy that answers any position by itself, which {name} does not; "
                f"use `uttt {'play' if name == 'human' else 'tournament'}`"
            )
        return self


def _loaded(name: str, recipe: Recipe) -> SpawnedPolicy:
    _load(name, policy := SpawnedPolicy(recipe))
    return policy


def _load(name: str, policy: SpawnedPolicy) -> None:
    try:
        policy.load()
    except Failure as error:
        policy.close()
        raise InputError(f"{name}: {error}") from None


def _with_log(make: Callable[[], Any], log: Path) -> Any:
    (engine := make()).log = log
    return engine


def _made(name: str, spec: PolicySpec, seed: int | None, game: str) -> AnyPolicy:
    policy: AnyPolicy = make_policy(spec, seed, game)
    if (
        spec.name != "py"
        and isinstance(policy, Policy)
        and state_class(policy.game) is not state_class(game)
    ):
        policy.close()
        raise InputError(f"{short_repr(name)} plays {policy.game}, but the game here is {game}")
    return policy
