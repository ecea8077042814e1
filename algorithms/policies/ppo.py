"""`ppo`: a network's own policy, with no search."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, InstanceOf

from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.options import Device, Real, Seed, checked
from algorithms.policies.az import AZPolicy
from algorithms.policies.synchronized import synchronized
from uttt_env.errors import InputError
from uttt_env.kernels.rng import check_seed
from uttt_env.policy import Analysis, Policy, StateOrObservation


@synchronized
class PPOPolicy(Policy):
    """Plays the favourite move of the network in a checkpoint or run folder of `uttt train-ppo`.

    With a `temperature` above 0 it draws its move, and at 1 just as it did in training. `device`
    and `module` are as for `az`, which can search with the same checkpoint.
    """

    @checked
    def __init__(
        self,
        checkpoint: InstanceOf[Network] | str | Path | None = None,
        *,
        temperature: Annotated[Real, Field(ge=0)] = 0.0,
        device: Device = "auto",
        module: ModuleFactory | str | None = None,
        seed: Seed | None = None,
        game: str | None = None,
    ) -> None:
        if checkpoint is None:
            raise InputError("set checkpoint= to a run folder that `uttt train-ppo` has made")
        self._network = AZPolicy(
            0, checkpoint=checkpoint, contempt=0, device=device, module=module, seed=seed, game=game
        )
        self.game, self._temperature = self._network.game, temperature
        self._rng = np.random.default_rng(seed)

    def __call__(self, observation: StateOrObservation) -> int:
        return self._think(observation, self._rng).action

    def analyze(self, state: StateOrObservation) -> Analysis:
        return self._think(state, copy.deepcopy(self._rng))

    def reset(self, seed: int | None = None) -> None:
        self._network.reset(seed)
        if seed is not None:
            self._rng = np.random.default_rng(check_seed(seed))

    def _think(self, situation: StateOrObservation, rng: np.random.Generator) -> Analysis:
        answer = self._network.analyze(situation)
        if not self._temperature:
            return answer
        weights = (answer.probabilities / answer.probabilities.max()) ** (1 / self._temperature)
        chances = weights / weights.sum()
        action = int(rng.choice(len(chances), p=chances))
        return replace(answer, action=action, probabilities=chances, line=(action,))
