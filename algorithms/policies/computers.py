"""Making the policies that play by themselves: all but `human`, which asks them for hints."""

import pkgutil
from collections.abc import Callable
from typing import Any

from algorithms.policies.spec import PolicySpec
from uttt_env.errors import InputError

# Named rather than imported, so that a program loads only the searches that it uses.
_FACTORIES = {
    "random": "algorithms.policies.random:RandomPolicy",
    "mcts": "algorithms.policies.mcts:MCTSPolicy",
    "heuristic": "algorithms.policies.mcts:HeuristicPolicy",
    "az": "algorithms.policies.az:AZPolicy",
    "ppo": "algorithms.policies.ppo:PPOPolicy",
    "minimax": "algorithms.policies.minimax:MinimaxPolicy",
    "linear": "algorithms.policies.linear:LinearPolicy",
    "engine": "algorithms.policies.engine:EnginePolicy",
    "py": "algorithms.policies.factory:from_factory",
}


def make_computer(spec: PolicySpec, seed: int | None, game: str) -> Any:
    return build(pkgutil.resolve_name(_FACTORIES[spec.name]), spec, seed, game)


def build(factory: Callable[..., Any], spec: PolicySpec, seed: int | None, game: str) -> Any:
    """Call `factory` with `seed=`, `game=` and the options as text."""
    try:
        return factory(**{"seed": seed, "game": game, **spec.options})
    except InputError as error:
        raise InputError(f"{spec.name}: {error}") from None
