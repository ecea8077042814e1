"""The settings of `uttt train-linear`. `configs/linear.yaml` explains each one."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from algorithms.games import features_of
from algorithms.options import Fraction, Real, Simulations, Whole
from trainers.runs.config import Count, CountOrZero, Section, TrainingConfig
from uttt_env.games import state_class


class SelfPlayConfig(Section, frozen=True):
    games: Annotated[Whole, Field(ge=1, le=50_000)] = 1000


class LearnerConfig(Section, frozen=True):
    learning_rate: Annotated[Real, Field(gt=0, le=100)] = 4.0
    halved_after: Count = 10
    damping: Annotated[Real, Field(ge=1e-6, le=1000)] = 0.05
    weight_decay: Fraction = 0.001
    baseline_rate: Fraction = 0.5


class ArenaConfig(Section, frozen=True):
    games: Count = 100
    promote_at: Fraction = 0.5


class EvalConfig(Section, frozen=True):
    every: CountOrZero = 10
    games: Count = 100
    opponent_simulations: Simulations = 50


class LinearConfig(TrainingConfig, frozen=True):
    rules: str = "standard"
    iterations: Count = 40
    checkpoint_every: CountOrZero = 1
    selfplay: SelfPlayConfig = SelfPlayConfig()
    learner: LearnerConfig = LearnerConfig()
    arena: ArenaConfig = ArenaConfig()
    eval: EvalConfig = EvalConfig()

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        state_class(self.game)(self.rules)
        features_of(self.game)
        return self
