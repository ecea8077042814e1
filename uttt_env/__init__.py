"""Ultimate Tic-Tac-Toe as a PettingZoo and Gymnasium environment."""

import importlib
from types import ModuleType

import gymnasium
import pettingzoo

from uttt_env import games
from uttt_env.errors import InputError
from uttt_env.games.operations import DRAW
from uttt_env.games.states import States
from uttt_env.own_games.check import check_game
from uttt_env.own_games.game import Game
from uttt_env.policy import Analysis, Policy
from uttt_env.ultimate.aec import env, raw_env
from uttt_env.ultimate.state import State

__all__ = [
    "DRAW",
    "Analysis",
    "Game",
    "InputError",
    "Policy",
    "State",
    "States",
    "check_game",
    "env",
    "raw_env",
]

games.register("uttt", "uttt_env.ultimate.state:State")
games.register("tictactoe", "uttt_env.companions.tictactoe:TicTacToe")
games.register("isolation", "uttt_env.companions.isolation:Isolation")
games.register("aviary", "uttt_env.companions.aviary:Aviary")

pettingzoo.register("aec", "uttt/ultimate_tictactoe-v0", entry_point="uttt_env:env")
gymnasium.register(
    "UTTT-v0",
    entry_point="uttt_env.envs.single:SingleEnv",
    vector_entry_point="uttt_env.envs.vector:NativeVectorEnv",
    # The env does both jobs itself, and these wrappers would hide `action_masks`.
    order_enforce=False,
    disable_env_checker=True,
)


def __getattr__(name: str) -> ModuleType:
    """Load the larger subpackages on first use, so that `import uttt_env` stays quick."""
    if name in ("bridge", "companions", "records"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
