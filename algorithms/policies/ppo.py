"""`ppo`: a network's own policy, with no search."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, InstanceOf

from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.options import Device, GameName, Real, Seed, checked
from algorithms.policies.az import AZPolicy
from algorithms.policies.random import SamplingPolicy
from algorithms.policies.synchronized import synchronized
from uttt_env.errors import InputError
from uttt_env.policy import Analysis, StateOrObservation


@synchronized
class PPOPolicy(SamplingPolicy):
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
        game: GameName | None = None,
    ) -> None:
        if checkpoint is None:
            raise InputError("set checkpoint= to a run folder that `uttt train-ppo` has made")
        self._network = AZPolicy(
            0, checkpoint=checkpoint, contempt=0, device=device, module=module, seed=seed, game=game
        )
        self.game, self._temperature = self._network.game, temperature
        self._rng = np.random.default_rng(seed)

    def reset(self, seed: int | None = None) -> None:
        self._network.reset(seed)
        super().reset(seed)

    def _sample(self, given: StateOrObservation, rng: np.random.Generator) -> Analysis:
        answer = self._network.analyze(given)
        if not self._temperature:
            return answer
        weights = (answer.probabilities / answer.probabilities.max()) ** (1 / self._temperature)
        chances = weights / weights.sum()
        action = int(rng.choice(len(chances), p=chances))
        return replace(answer, action=action, probabilities=chances, line=(action,))
