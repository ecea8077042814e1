"""Position in, move out: the policies, and the searches and networks behind them."""

from algorithms.policies.az import AZPolicy
from algorithms.policies.engine import EnginePolicy
from algorithms.policies.human import HumanPolicy
from algorithms.policies.linear import LinearPolicy
from algorithms.policies.mcts import HeuristicPolicy, MCTSPolicy
from algorithms.policies.minimax import MinimaxPolicy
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
    "RandomPolicy",
    "make_policy",
    "solve",
]
