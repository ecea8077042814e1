"""`random`: every legal move is as likely as any other."""

import copy
from collections.abc import Mapping

import numpy as np

from algorithms.options import Seed, checked
from algorithms.policies.turns import takes_turns
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import check_seed
from uttt_env.policy import Analysis, Policy, Situation, playable_state


@takes_turns
class RandomPolicy(Policy):
    @checked
    def __init__(self, *, seed: Seed | None = None, game: str = "uttt") -> None:
        self.game = state_class(game).game
        self._rng = np.random.default_rng(seed)

    def __call__(self, observation: Situation) -> int:
        actions = self._legal_actions(observation)
        return actions[self._rng.integers(len(actions))]

    def analyze(self, state: Situation) -> Analysis:
        actions = self._legal_actions(state)
        action = actions[copy.deepcopy(self._rng).integers(len(actions))]
        probabilities = np.zeros(state_class(self.game).num_actions)
        probabilities[actions] = 1 / len(actions)
        return Analysis(action, None, probabilities, (action,))

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(check_seed(seed))

    def _legal_actions(self, situation: Situation) -> list[int]:
        if isinstance(situation, Mapping) and "action_mask" in situation:
            actions = np.flatnonzero(situation["action_mask"]).tolist()
        elif isinstance(situation, GameState):
            actions = situation.legal_actions()
        else:
            actions = playable_state(situation, self.game).legal_actions()
        if not actions:
            raise InputError("there is no legal move: the game is over, or it is the other's turn")
        return actions
