"""The settings of `uttt train-az`. `configs/az.yaml` explains each one."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from algorithms.machine import installed_memory
from algorithms.options import Device, Fraction, Threads, Whole
from algorithms.search.tree import NODE_BYTES, capacity_for
from trainers.learning.config import NetworkConfig, NotNegative, OptimizerConfig, Positive
from trainers.runs.config import Count, CountOrZero, Section, one_of
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.games.operations import MAX_PLIES

# The models below hold the defaults for the pattern network. Any other kind starts from these.
_OTHER_DEFAULTS: dict[str, dict[str, Any]] = {
    "network": {"hidden": 512},
    "selfplay": {
        "simulations": 96,
        "search": "gumbel",
        "exploration": 1.0,
        "sampled_plies": 14,
        "move_noise": 0,
        "random_plies": 8,
        "td_lambda": 0.8,
    },
    "learner": {
        "optimizer": "adamw",
        "averaging": False,
        "window": 20,
        "samples_per_position": 6,
        "batch_size": 2048,
        "learning_rate": 2e-3,
        "weight_decay": 0.1,
        "value_weight": 2,
        "sparsity": 0.15,
        "threads": 2,
    },
}

Simulations = Annotated[Whole, Field(ge=1, le=10**6)]
Plies = Annotated[Whole, Field(ge=0, le=MAX_PLIES)]


class SelfPlayConfig(Section, frozen=True):
    games: Count = 640
    parallel_games: Count = 32
    simulations: Simulations = 40
    search: Annotated[str, one_of("puct", "gumbel")] = "puct"
    exploration: Positive = 0.8
    noise_alpha: Positive = 0.6
    noise_fraction: Fraction = 0.25
    sampled_plies: Plies = 0
    move_noise: Fraction = 0.05
    gumbel_moves: Annotated[Whole, Field(ge=2, le=81)] = 8
    gumbel_scale: Positive = 1.0
    random_plies: Plies = 10
    td_lambda: Fraction = 0.75
    overlap: bool | None = None


class LearnerConfig(OptimizerConfig, frozen=True):
    window: Count = 40
    samples_per_position: Positive = 5
    value_weight: Positive = 10.0
    sparsity: NotNegative = 0


class ArenaConfig(Section, frozen=True):
    gating: bool = False
    promote_at: Fraction = 0.55
    every: Count = 10
    games: Count = 128
    simulations: Simulations = 32


class EvalConfig(Section, frozen=True):
    every: CountOrZero = 20
    games: Count = 64
    simulations: Simulations = 8
    opponent_simulations: Simulations = 800


class WorkersConfig(Section, frozen=True):
    backend: Annotated[str, one_of("threads", "ray")] = "threads"
    count: Threads | None = None
    address: str | None = None


class AZConfig(NetworkConfig, frozen=True):
    iterations: Count = 200
    selfplay: SelfPlayConfig = SelfPlayConfig()
    learner: LearnerConfig = LearnerConfig()
    arena: ArenaConfig = ArenaConfig()
    eval: EvalConfig = EvalConfig()
    workers: WorkersConfig = WorkersConfig()

    @classmethod
    def defaults_for(cls, game: str, kind: object) -> dict[str, dict[str, Any]]:
        if kind == "pattern":
            return {}
        can_gate = game != "tictactoe"  # any two fair networks draw, which would shut the gate
        return _OTHER_DEFAULTS | {"arena": {"gating": can_gate, "every": 2}}

    @model_validator(mode="after")
    def _has_ray_for_an_address(self) -> Self:
        if self.workers.address is not None and self.workers.backend != "ray":
            raise InputError("workers.address goes only with workers.backend: ray")
        return self

    @property
    def learning_device(self) -> Device:
        return "cpu" if self.network.runs_in_kernel and self.device == "auto" else self.device

    @property
    def overlaps(self) -> bool:
        """Whether the next iteration's games are played while the learner works."""
        if self.selfplay.overlap is not None:
            return self.selfplay.overlap
        has_core_to_spare = self.network.runs_in_kernel and self.learner.threads == 1
        return has_core_to_spare or self.workers.backend == "ray"

    def check_machine(self) -> None:
        super().check_machine()
        play, available = self.selfplay, installed_memory()
        simulations = max(play.simulations, self.arena.simulations, self.eval.simulations)
        games = max(play.games, self.arena.games, self.eval.games)
        nodes = min(games, play.parallel_games) * capacity_for(simulations)
        if nodes >= 2**32 or nodes * NODE_BYTES / 3 > available:  # a third is typically touched
            raise InputError("selfplay.parallel_games times simulations is too much for memory")
        kind = board_class(self.game)
        game_bytes = kind.num_actions / 2 * (2 * kind.start.itemsize + kind.num_actions)
        if play.games * min(self.learner.window, self.iterations) * game_bytes > available:
            raise InputError("selfplay.games times learner.window is too much for memory")
