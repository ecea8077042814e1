"""The settings of `uttt train-az`. `configs/az.yaml` explains each one."""

import contextlib
import os
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from algorithms.machine import installed_memory
from algorithms.networks.checkpoint import Architecture, Network, lower_case
from algorithms.networks.shapes import LAYERS
from algorithms.networks.torch_io import find_device
from algorithms.options import Device, Fraction, Real, Threads, Whole
from algorithms.search.tree import NODE_BYTES, capacity_for
from algorithms.tensor_files import PACKAGED
from trainers.runs.config import Count, CountOrZero, Section, TrainingConfig, one_of
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.games.operations import MAX_PLIES

_BYTES_PER_WEIGHT = 48  # with its gradient, the optimiser's state, and copies to save and play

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
    "arena": {"gating": True, "every": 2},
}

Positive = Annotated[Real, Field(gt=0, le=10**6)]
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


class LearnerConfig(Section, frozen=True):
    optimizer: Annotated[str, one_of("muon", "adamw")] = "muon"
    averaging: bool = True
    window: Count = 40
    samples_per_position: Positive = 5
    batch_size: Annotated[Whole, Field(ge=2, le=2**17)] = 4096
    learning_rate: Positive = 1e-2
    final_learning_rate: Annotated[Real, Field(ge=0)] = 1e-4
    decay_from: CountOrZero = 100
    decay_until: CountOrZero = 200
    weight_decay: Annotated[Real, Field(ge=0)] = 0.02
    value_weight: Positive = 10.0
    sparsity: Annotated[Real, Field(ge=0)] = 0
    threads: Threads = 1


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


class CodeConfig(Section, frozen=True):
    """The names of the caller's own code. They are labels, and nothing is ever run from them."""

    module: str | None = None
    loss: str | None = None
    optimizer: str | None = None


def _names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _filled(given: dict[str, Any], defaults: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return given | {name: keys | dict(given.get(name, {})) for name, keys in defaults.items()}


def _load_start(name: str, network: Any) -> Network:
    """For settings that describe the first packaged network, `packaged` still means that one."""
    shape = {key: lower_case(value) for key, value in dict(network).items()}
    if name.lower() == "packaged" and (
        shape.get("kind") == "compact" or shape.get("hidden") == "512"
    ):
        name = "packaged-v1"
    return Network.load(PACKAGED.get(name.lower(), name))


class AZConfig(TrainingConfig, frozen=True):
    fixed: ClassVar[tuple[str, ...]] = ("game", "network", "start_from")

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
    code: CodeConfig = CodeConfig()

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_that_suit(cls, given: Any) -> Any:
        """Settings that are left out follow from `start_from`, the game and the network."""
        game = board_class(str(given.get("game", "uttt"))).game
        if isinstance(start := _as_text(given.get("start_from")), str):
            with contextlib.suppress(InputError):  # a run that is under way no longer needs it
                network = _load_start(start, given.get("network", {}))
                if network.game == game:
                    given = _filled(given, {"network": network.architecture.in_use()})
        given = _filled(given, {"network": {"kind": "pattern" if game == "uttt" else "compact"}})
        if game == "tictactoe":  # any two fair networks draw, so a gate would soon shut for good
            given = _filled(given, {"arena": {"gating": False}})
        is_pattern = lower_case(dict(given["network"]).get("kind")) == "pattern"
        return given if is_pattern else _filled(given, _OTHER_DEFAULTS)

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        for rules in self.rules:
            board_class(self.game)(rules)
        if self.network.runs_in_kernel:
            LAYERS[self.network.kind](self.game, self.network.hidden)
        if self.learner.decay_until < self.learner.decay_from:
            raise InputError("learner.decay_until must not come before learner.decay_from")
        if self.workers.address is not None and self.workers.backend != "ray":
            raise InputError("workers.address goes only with workers.backend: ray")
        return self

    @property
    def overlaps(self) -> bool:
        """Whether the next iteration's games are played while the learner works."""
        if self.selfplay.overlap is not None:
            return self.selfplay.overlap
        has_core_to_spare = self.network.runs_in_kernel and self.learner.threads == 1
        return has_core_to_spare or self.workers.backend == "ray"

    def starting_network(self) -> Network | None:
        """The network that `start_from` names, once it is known to fit these settings."""
        if self.start_from is None:
            return None
        try:
            network = _load_start(self.start_from, self.network)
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
        kind = board_class(self.game)
        game_bytes = kind.num_actions / 2 * (2 * kind.start.itemsize + kind.num_actions)
        if play.games * min(self.learner.window, self.iterations) * game_bytes > available:
            raise InputError("selfplay.games times learner.window is too much for memory")
