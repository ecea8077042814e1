"""The settings of `uttt train-linear`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from algorithms.games import features_of
from algorithms.options import Fraction, Integer, Real, Simulations
from trainers.core.config import Count, CountOrZero, Game, Section, TrainingConfig, setting
from uttt_env.games import state_class

Games = Annotated[Integer, Field(ge=1, le=50_000)]
Damping = Annotated[Real, Field(ge=1e-6, le=1000)]


class SelfPlayConfig(Section, frozen=True):
    games: Games = setting(1000, "an iteration; together they give one step")


class LearnerConfig(Section, frozen=True):
    learning_rate: Annotated[Real, Field(gt=0, le=100)] = setting(4.0, "at first")
    halved_after: Count = setting(10, "iterations; the rate is a third after twice as many")
    damping: Damping = setting(0.05, "the larger, the nearer the step is to the plain gradient")
    weight_decay: Fraction = setting(0.001, "keeps the policy varied enough for playouts")
    baseline_rate: Fraction = setting(0.5, "how far the baseline moves towards its latest best fit")


class ArenaConfig(Section, frozen=True):
    games: Count = setting(100, "between the learner and the best so far, each iteration")
    promote_at: Fraction = setting(0.5, "the score at which the learner becomes best.safetensors")


class EvalConfig(Section, frozen=True):
    every: CountOrZero = setting(10, "iterations between matches; 0 for none")
    games: Count = setting(100, "against each of random and mcts")
    opponent_simulations: Simulations = setting(50, "a move, for mcts")


class LinearConfig(TrainingConfig, frozen=True):
    """A linear policy on named features, by REINFORCE in self-play."""

    game: Game = setting("uttt", "or tictactoe, isolation or aviary")
    rules: str = setting("standard", "for uttt, also backend or most_boards")
    iterations: Count = setting(40, "raise it to go on with a finished run")
    checkpoint_every: CountOrZero = setting(1, "iterations between checkpoints; 0 for none")
    selfplay: SelfPlayConfig = SelfPlayConfig()
    learner: LearnerConfig = LearnerConfig()
    arena: ArenaConfig = ArenaConfig()
    eval: EvalConfig = EvalConfig()

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        state_class(self.game)(self.rules)
        features_of(self.game)
        return self
