"""`linear`: a softmax over the legal moves, scored from named features."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, InstanceOf

from algorithms.linear import LinearModel, pick
from algorithms.options import GameName, Real, Seed, checked
from algorithms.policies.random import SamplingPolicy
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.policy import Analysis, StateOrObservation


class LinearPolicy(SamplingPolicy):
    """Draws each move from the softmax in a checkpoint or run folder of `uttt train-linear`.

    The scores are divided by `temperature`, and at 0 it plays the best one. Its value is the
    baseline that it learned with.
    """

    @checked
    def __init__(
        self,
        checkpoint: InstanceOf[LinearModel] | Path | None = None,
        *,
        temperature: Annotated[Real, Field(ge=0)] = 1.0,
        seed: Seed | None = None,
        game: GameName | None = None,
    ) -> None:
        if checkpoint is None:
            raise InputError("set checkpoint= to a run folder that `uttt train-linear` has made")
        self._model = (
            checkpoint
            if isinstance(checkpoint, LinearModel)
            else LinearModel.load(checkpoint, game)
        )
        self.game = self._model.features.game
        self._kind, self._temperature = state_class(self.game), temperature
        self._rng = np.random.default_rng(seed)
        self._model.features.describe(self._kind())  # load the kernel before any clock runs

    def _sample(self, given: StateOrObservation, rng: np.random.Generator) -> Analysis:
        choice = self._model.features.describe(given)
        chances = self._model.chances(choice, self._temperature)
        action = choice.actions[pick(chances, rng.random())]
        probabilities = np.zeros(self._kind.num_actions)
        probabilities[choice.actions] = chances
        return Analysis(action, self._model.value(choice), probabilities, (action,))
