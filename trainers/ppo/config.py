"""The settings of `uttt train-ppo`. `configs/ppo.yaml` explains each one."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from algorithms.machine import installed_memory
from algorithms.options import Fraction, Simulations, Threads, Whole
from trainers.learning.config import (
    BatchSize,
    NetworkConfig,
    NotNegative,
    OptimizerConfig,
    Positive,
)
from trainers.runs.config import Count, CountOrZero, Section
from uttt_env.envs.vector import MAX_ENVS
from uttt_env.errors import InputError
from uttt_env.ultimate.state import State

_BYTES_PER_MOVE = 3 * math.prod(State.observation_shape)  # as it is gathered, stacked and chosen


class SelfPlayConfig(Section, frozen=True):
    parallel_games: Annotated[Whole, Field(ge=1, le=MAX_ENVS)] = 1024
    moves: Count = 16
    rollouts: Count = 16
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.7


class PoolConfig(Section, frozen=True):
    share: Fraction = 0.2
    size: Annotated[Whole, Field(ge=1, le=1000)] = 8
    every: Count = 5


class LearnerConfig(OptimizerConfig, frozen=True):
    batch_size: BatchSize = 2048
    learning_rate: Positive = 5e-3
    decay_from: CountOrZero = 30
    decay_until: CountOrZero = 75
    threads: Threads = 2
    epochs: Count = 1
    clip: Positive = 0.2
    value_weight: NotNegative = 1.0
    entropy_weight: NotNegative = 0.05


class EvalConfig(Section, frozen=True):
    every: CountOrZero = 10
    games: Count = 100
    opponent_simulations: Simulations = 800


class PPOConfig(NetworkConfig, frozen=True):
    iterations: Count = 75
    selfplay: SelfPlayConfig = SelfPlayConfig()
    pool: PoolConfig = PoolConfig()
    learner: LearnerConfig = LearnerConfig()
    eval: EvalConfig = EvalConfig()

    @model_validator(mode="after")
    def _suits_the_env(self) -> Self:
        if self.game != "uttt":
            raise InputError(f"train-ppo plays only uttt; for {self.game}, use train-az")
        if len(self.rules) > 1:
            raise InputError(f"train-ppo takes one rule set, not {' and '.join(self.rules)}")
        return self

    def check_machine(self) -> None:
        super().check_machine()
        if (
            self.selfplay.parallel_games * self.selfplay.moves * _BYTES_PER_MOVE
            > installed_memory()
        ):
            raise InputError("selfplay.parallel_games times selfplay.moves is too much for memory")
