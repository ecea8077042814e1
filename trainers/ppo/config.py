"""The settings of `uttt train-ppo`."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from algorithms.machine import installed_memory
from algorithms.options import Fraction, Integer, Positive, Simulations, Threads
from trainers.core.config import Count, CountOrZero, Section, setting
from trainers.core.network_config import (
    BatchSize,
    NetworkConfig,
    NotNegative,
    OptimizerConfig,
    RuleSets,
)
from uttt_env.envs.vector import MAX_ENVS
from uttt_env.errors import InputError
from uttt_env.games import board_class

_COPIES = 3  # of an observation: as it is gathered, stacked and chosen

Envs = Annotated[Integer, Field(ge=1, le=MAX_ENVS)]


class SelfPlayConfig(Section, frozen=True):
    parallel_games: Envs = setting(1024, "played side by side")
    moves: Count = setting(16, "in each game, in a rollout; the learner then learns from these")
    rollouts: Count = setting(16, "an iteration")
    gamma: Fraction = setting(1.0, "the discount for each move")
    gae_lambda: Fraction = setting(0.7, "advantages: 1 trusts the outcome, 0 the next value")


class PoolConfig(Section, frozen=True):
    share: Fraction = setting(0.2, "of the games, in which a copy plays one side; 0 for none")
    size: Annotated[Integer, Field(ge=1, le=1000)] = setting(8, "the newest copies are kept")
    every: Count = setting(5, "iterations between copies")


class LearnerConfig(OptimizerConfig, frozen=True):
    batch_size: BatchSize = setting(2048, "moves in a gradient step")
    learning_rate: Positive = setting(5e-3, "until decay_from; it scales your own optimiser's too")
    decay_from: CountOrZero = setting(30, "the iteration at which the rate begins to fall")
    decay_until: CountOrZero = setting(75, "the iteration at which its linear fall ends")
    threads: Threads = setting(2, "a seed gives the same run only with the same number")
    epochs: Count = setting(1, "passes over each rollout")
    clip: Positive = setting(0.2, "a move gains no more once its chance has changed by this share")
    value_weight: NotNegative = setting(1.0, "of the value loss, beside the policy loss")
    entropy_weight: NotNegative = setting(0.05, "of the bonus that keeps the policy exploring")


class EvalConfig(Section, frozen=True):
    every: CountOrZero = setting(10, "iterations between matches; 0 for none")
    games: Count = setting(100, "against each of random and mcts")
    opponent_simulations: Simulations = setting(800, "a move, for mcts")


class PPOConfig(NetworkConfig, frozen=True):
    """Masked PPO in self-play: some minutes on two cores."""

    rules: RuleSets = setting(("standard",), "one rule set")
    iterations: Count = setting(75, "raise it to go on with a finished run")
    selfplay: SelfPlayConfig = SelfPlayConfig()
    pool: PoolConfig = setting(
        PoolConfig(), "earlier copies of the learner; each iteration draws one as an opponent"
    )
    learner: LearnerConfig = LearnerConfig()
    eval: EvalConfig = setting(EvalConfig(), "the curves under eval/")

    @model_validator(mode="after")
    def _has_one_rule_set(self) -> Self:
        if len(self.rules) > 1:
            raise InputError(f"train-ppo takes one rule set, not {' and '.join(self.rules)}")
        return self

    def check_machine(self) -> None:
        super().check_machine()
        observed = math.prod(board_class(self.game).observation_shape)
        if (
            self.selfplay.parallel_games * self.selfplay.moves * observed * _COPIES
            > installed_memory()
        ):
            raise InputError("selfplay.parallel_games times selfplay.moves is too much for memory")
