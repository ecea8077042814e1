"""Position in, move out: the policies, and the searches and networks behind them."""

import importlib
from typing import Any

from algorithms.policies.az import AZPolicy
from algorithms.policies.engine import EnginePolicy
from algorithms.policies.human import HumanPolicy
from algorithms.policies.linear import LinearPolicy
from algorithms.policies.mcts import HeuristicPolicy, MCTSPolicy
from algorithms.policies.minimax import MinimaxPolicy
from algorithms.policies.ppo import PPOPolicy
from algorithms.policies.random import RandomPolicy
from algorithms.registry import make_policy
from algorithms.solvers.solve import solve

__all__ = [
    "AZPolicy",
    "EnginePolicy",
    "HeuristicPolicy",
    "HumanPolicy",
    "LinearPolicy",
    "MCTSPolicy",
    "MinimaxPolicy",
    "PPOPolicy",
    "RandomPolicy",
    "load_module",
    "make_policy",
    "save_module",
    "solve",
]


def __getattr__(name: str) -> Any:
    """The two functions that need torch load on first use."""
    if name not in ("load_module", "save_module"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("algorithms.networks.torch_io"), name)
