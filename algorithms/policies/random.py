"""`random`: every legal move is as likely as any other."""

import copy
from collections.abc import Mapping

import numpy as np

from algorithms.options import Seed, checked
from algorithms.policies.synchronized import synchronized
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import check_seed
from uttt_env.policy import Analysis, Policy, StateOrObservation, masked_actions, playable_state


@synchronized
class RandomPolicy(Policy):
    """It keeps to an observation's `action_mask`, even one that leaves legal moves out."""

    @checked
    def __init__(self, *, seed: Seed | None = None, game: str = "uttt") -> None:
        start = state_class(game)()
        self.game, self._num_actions = start.game, start.num_actions
        self._observation_size = start.observe()["observation"].size
        self._rng = np.random.default_rng(seed)

    def __call__(self, observation: StateOrObservation) -> int:
        actions = self._legal_actions(observation)
        return actions[self._rng.integers(len(actions))]

    def analyze(self, state: StateOrObservation) -> Analysis:
        actions = self._legal_actions(state)
        action = actions[copy.deepcopy(self._rng).integers(len(actions))]
        probabilities = np.zeros(self._num_actions)
        probabilities[actions] = 1 / len(actions)
        return Analysis(action, None, probabilities, (action,))

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(check_seed(seed))

    def _legal_actions(self, situation: StateOrObservation) -> list[int]:
        if isinstance(situation, GameState):
            if situation.game != self.game:
                raise InputError(
                    f"this policy plays {self.game}, but was given a position of {situation.game}"
                )
            actions = situation.legal_actions()
        elif isinstance(situation, Mapping) and "action_mask" in situation:
            actions = masked_actions(situation["action_mask"], self._num_actions)
            # The planes are not read, so a wrapper may have flattened or transposed them.
            if (size := np.size(situation.get("observation", 0))) not in (
                1,
                self._observation_size,
            ):
                raise InputError(
                    f"one observation of {self.game} holds {self._observation_size} numbers, "
                    f"not {size}"
                )
        else:
            actions = playable_state(situation, self.game).legal_actions()
        if not actions:
            raise InputError("there is no legal move: the game is over, or it is the other's turn")
        return actions
