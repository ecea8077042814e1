"""Position in, move out: the policies, and the searches and networks behind them."""

import importlib
from typing import Any

from algorithms.batch_search import BatchSearch
from algorithms.policies.az import AZPolicy
from algorithms.policies.engine import EnginePolicy
from algorithms.policies.human import HumanPolicy
from algorithms.policies.linear import LinearPolicy
from algorithms.policies.mcts import HeuristicPolicy, MCTSPolicy
from algorithms.policies.minimax import MinimaxPolicy
from algorithms.policies.ppo import PPOPolicy
from algorithms.policies.random import RandomPolicy
from algorithms.policies.registry import make_policy
from algorithms.solvers.solve import solve

__all__ = [
    "AZPolicy",
    "BatchSearch",
    "CompactNet",
    "EnginePolicy",
    "HeuristicPolicy",
    "HumanPolicy",
    "LinearPolicy",
    "MCTSPolicy",
    "MinimaxPolicy",
    "PPOPolicy",
    "PatternNet",
    "RandomPolicy",
    "load_module",
    "make_policy",
    "save_module",
    "solve",
]

# Loaded on first use, since they need torch.
_HOMES = {
    "CompactNet": "algorithms.networks.modules",
    "PatternNet": "algorithms.networks.modules",
    "load_module": "algorithms.networks.torch_io",
    "save_module": "algorithms.networks.torch_io",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
