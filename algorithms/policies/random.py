"""`random`: every legal move is as likely as any other."""

import copy
from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from algorithms.options import GameName, Seed, checked
from algorithms.policies.synchronized import synchronized
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import check_seed
from uttt_env.policy import Analysis, Policy, StateOrObservation, masked_actions, playable_state


@synchronized
class SamplingPolicy(Policy):
    """One that draws its move with a generator of its own, which `analyze` leaves as it was."""

    _rng: np.random.Generator

    def __call__(self, observation: StateOrObservation) -> int:
        return self._sample(observation, self._rng).action

    def analyze(self, state: StateOrObservation) -> Analysis:
        return self._sample(state, copy.deepcopy(self._rng))

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(check_seed(seed))

    @abstractmethod
    def _sample(self, given: StateOrObservation, rng: np.random.Generator) -> Analysis: ...


@synchronized
class RandomPolicy(SamplingPolicy):
    """It keeps to an observation's `action_mask`, even one that leaves legal moves out."""

    @checked
    def __init__(self, *, seed: Seed | None = None, game: GameName = "uttt") -> None:
        start = state_class(game)()
        self.game, self._num_actions = start.game, start.num_actions
        self._observation_size = start.observe()["observation"].size
        self._rng = np.random.default_rng(seed)

    def __call__(self, observation: StateOrObservation) -> int:
        actions = self._legal_actions(observation)
        return actions[self._rng.integers(len(actions))]

    def _sample(self, given: StateOrObservation, rng: np.random.Generator) -> Analysis:
        actions = self._legal_actions(given)
        action = actions[rng.integers(len(actions))]
        probabilities = np.zeros(self._num_actions)
        probabilities[actions] = 1 / len(actions)
        return Analysis(action, None, probabilities, (action,))

    def _legal_actions(self, given: StateOrObservation) -> list[int]:
        if isinstance(given, GameState):
            if given.game != self.game:
                raise InputError(
                    f"this policy plays {self.game}, but was given a position of {given.game}"
                )
            actions = given.legal_actions()
        elif isinstance(given, Mapping) and "action_mask" in given:
            actions = masked_actions(given["action_mask"], self._num_actions)
            # The planes are not read, so a wrapper may have flattened or transposed them.
            if (size := np.size(given.get("observation", 0))) not in (
                1,
                self._observation_size,
            ):
                raise InputError(
                    f"one observation of {self.game} holds {self._observation_size} numbers, "
                    f"not {size}"
                )
        else:
            actions = playable_state(given, self.game).legal_actions()
        if not actions:
            raise InputError("there is no legal move: the game is over, or it is the other's turn")
        return actions
