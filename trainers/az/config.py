"""The settings of `uttt train-az`. `configs/az.yaml` explains each one."""

import os
from typing import Annotated, Any, ClassVar, Self

import torch
from pydantic import BeforeValidator, Field, model_validator

from algorithms.machine import installed_memory
from algorithms.networks.checkpoint import PACKAGED, Architecture, Network
from algorithms.networks.modules import find_device
from algorithms.options import Device, Fraction, Real, Threads, Whole
from algorithms.search.tree import NODE_BYTES, capacity_for
from trainers.runs.config import Count, CountOrZero, Section, TrainingConfig, one_of
from uttt_env.errors import InputError
from uttt_env.files import user_path
from uttt_env.games import board_class
from uttt_env.games.operations import MAX_PLIES

_BYTES_PER_WEIGHT = 48  # with its gradient, the optimiser's state, and copies to save and play
_BYTES_PER_UNIT = 8000  # compact: one learner thread's gradients and activations

Positive = Annotated[Real, Field(gt=0, le=10**6)]
Simulations = Annotated[Whole, Field(ge=1, le=10**6)]
Plies = Annotated[Whole, Field(ge=0, le=MAX_PLIES)]


class SelfPlayConfig(Section, frozen=True):
    games: Count = 640
    parallel_games: Count = 32
    simulations: Simulations = 96
    search: Annotated[str, one_of("puct", "gumbel")] = "gumbel"
    exploration: Positive = 1.0
    noise_alpha: Positive = 0.6
    noise_fraction: Fraction = 0.25
    sampled_plies: Plies = 14
    gumbel_moves: Annotated[Whole, Field(ge=2, le=81)] = 8
    gumbel_scale: Positive = 1.0
    random_plies: Plies = 8
    td_lambda: Fraction = 0.8


class LearnerConfig(Section, frozen=True):
    window: Count = 20
    samples_per_position: Positive = 6
    batch_size: Annotated[Whole, Field(ge=2, le=2**17)] = 2048
    learning_rate: Positive = 2e-3
    final_learning_rate: Annotated[Real, Field(ge=0)] = 1e-4
    decay_from: CountOrZero = 100
    decay_until: CountOrZero = 200
    weight_decay: Annotated[Real, Field(ge=0)] = 0.1
    value_weight: Positive = 2.0
    sparsity: Annotated[Real, Field(ge=0)] = 0.15
    threads: Threads = 2


class ArenaConfig(Section, frozen=True):
    gating: bool = True
    promote_at: Fraction = 0.55
    every: Count = 2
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


def _names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class AZConfig(TrainingConfig, frozen=True):
    fixed: ClassVar[tuple[str, ...]] = ("game", "network", "start_from")
    has_module: ClassVar[bool] = False

    rules: Annotated[tuple[str, ...], BeforeValidator(_names), Field(min_length=1)] = ("standard",)
    iterations: Count = 200
    device: Device = "auto"
    start_from: Annotated[str | None, BeforeValidator(_as_text)] = None
    network: Architecture = Architecture()
    selfplay: SelfPlayConfig = SelfPlayConfig()
    learner: LearnerConfig = LearnerConfig()
    arena: ArenaConfig = ArenaConfig()
    eval: EvalConfig = EvalConfig()
    workers: WorkersConfig = WorkersConfig()

    @model_validator(mode="before")
    @classmethod
    def _no_gate_where_all_draw(cls, given: Any) -> Any:
        """Any two fair networks draw at tic-tac-toe, so a gate there would soon shut for good."""
        arena = given.get("arena", {})
        if board_class(str(given.get("game", "uttt"))).game == "tictactoe" and isinstance(
            arena, dict
        ):
            return given | {"arena": {"gating": False} | arena}
        return given

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        for rules in self.rules:
            board_class(self.game)(rules)
        if self.learner.decay_until < self.learner.decay_from:
            raise InputError("learner.decay_until must not come before learner.decay_from")
        if self.workers.address is not None and self.workers.backend != "ray":
            raise InputError("workers.address goes only with workers.backend: ray")
        return self

    def torch_device(self) -> torch.device:
        """Where the network learns and searches. The compact one lives in the CPU's kernels."""
        return find_device("cpu" if self.network.kind == "compact" else self.device)

    def starting_network(self) -> Network | None:
        """The network that `start_from` names, once it is known to fit these settings."""
        if self.start_from is None:
            return None
        is_packaged = self.start_from.lower() == "packaged"
        try:
            network = Network.load(PACKAGED if is_packaged else user_path(self.start_from))
        except InputError as error:
            raise InputError(f"start_from: {error}") from None
        needed = {"game": network.game} | {
            f"network.{key}": value for key, value in network.architecture.in_use().items()
        }
        settings = self.settings()
        if unmet := [f"{key}={value}" for key, value in needed.items() if settings[key] != value]:
            raise InputError(f"start_from: {self.start_from} needs {' and '.join(unmet)}")
        return network

    def check_start(self) -> None:
        self.starting_network()

    def check_machine(self) -> None:
        if self.network.kind == "custom" and not self.has_module:
            raise InputError("a custom network is trained from Python, with train_az(module=...)")
        find_device(self.device)
        play, available = self.selfplay, installed_memory()
        simulations = max(play.simulations, self.arena.simulations, self.eval.simulations)
        games = max(play.games, self.arena.games, self.eval.games)
        nodes = min(games, play.parallel_games) * capacity_for(simulations)
        if nodes >= 2**32 or nodes * NODE_BYTES / 3 > available:  # a third is typically touched
            raise InputError("selfplay.parallel_games times simulations is too much for memory")
        weights = 2 * self.network.blocks * 9 * self.network.channels**2
        if self.network.kind == "resnet" and weights * _BYTES_PER_WEIGHT > available:
            raise InputError("network.blocks times network.channels squared is too much for memory")
        per_thread = self.network.hidden * _BYTES_PER_UNIT
        if self.network.kind == "compact" and self.learner.threads * per_thread > available:
            raise InputError("network.hidden times learner.threads is too much for memory")
        kind = board_class(self.game)
        game_bytes = kind.num_actions / 2 * (kind.start.itemsize + kind.num_actions)
        if play.games * min(self.learner.window, self.iterations) * game_bytes > available:
            raise InputError("selfplay.games times learner.window is too much for memory")


class CustomAZConfig(AZConfig, frozen=True):
    """For a caller who brings a torch module."""

    has_module: ClassVar[bool] = True
