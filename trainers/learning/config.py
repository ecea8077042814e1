"""The settings that the trainers of torch networks share."""

import contextlib
import os
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from algorithms.machine import installed_memory
from algorithms.networks.checkpoint import Architecture, Network, lower_case
from algorithms.networks.shapes import LAYERS
from algorithms.networks.torch_io import find_device
from algorithms.options import Device, Real, Threads, Whole
from algorithms.tensor_files import PACKAGED
from trainers.runs.config import CountOrZero, Section, TrainingConfig, one_of
from uttt_env.errors import InputError
from uttt_env.games import board_class

_BYTES_PER_WEIGHT = 48  # with its gradient, the optimiser's state, and copies to save and play

Positive = Annotated[Real, Field(gt=0, le=10**6)]
NotNegative = Annotated[Real, Field(ge=0)]
BatchSize = Annotated[Whole, Field(ge=2, le=2**17)]


class OptimizerConfig(Section, frozen=True):
    optimizer: Annotated[str, one_of("muon", "adamw")] = "muon"
    averaging: bool = True
    batch_size: BatchSize = 4096
    learning_rate: Positive = 1e-2
    final_learning_rate: NotNegative = 1e-4
    decay_from: CountOrZero = 100
    decay_until: CountOrZero = 200
    weight_decay: NotNegative = 0.02
    threads: Threads = 1


class CodeConfig(Section, frozen=True):
    """The names of the caller's own code. They are labels, and nothing is ever run from them."""

    module: str | None = None
    loss: str | None = None
    optimizer: str | None = None


def _names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def filled(given: dict[str, Any], defaults: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return given | {name: keys | dict(given.get(name, {})) for name, keys in defaults.items()}


def _load_start(name: str, network: Any) -> Network:
    """For settings that describe the first packaged network, `packaged` still means that one."""
    shape = {key: lower_case(value) for key, value in dict(network).items()}
    if name.lower() == "packaged" and (
        shape.get("kind") == "compact" or (shape.get("hidden"), shape.get("kind")) == ("512", None)
    ):
        name = "packaged-v1"
    return Network.load(PACKAGED.get(name.lower(), name))


def _shape_from(start: Network, given: Any) -> dict[str, Any]:
    """The default width, which the presets spell out, gives way to that of a wider start."""
    shape, default = dict(given), Architecture().hidden
    if str(shape.get("hidden")) == str(default) and start.architecture.hidden > default:
        del shape["hidden"]
    return start.architecture.in_use() | shape


class NetworkConfig(TrainingConfig, frozen=True):
    fixed: ClassVar[tuple[str, ...]] = ("game", "network", "start_from")

    rules: Annotated[tuple[str, ...], BeforeValidator(_names), Field(min_length=1)] = ("standard",)
    device: Device = "auto"
    start_from: Annotated[str | None, BeforeValidator(_as_text)] = None
    network: Architecture = Architecture()
    learner: OptimizerConfig = OptimizerConfig()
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
                    given = given | {"network": _shape_from(network, given.get("network", {}))}
        given = filled(given, {"network": {"kind": "pattern" if game == "uttt" else "compact"}})
        return filled(given, cls.defaults_for(game, lower_case(dict(given["network"])["kind"])))

    @classmethod
    def defaults_for(cls, game: str, kind: object) -> dict[str, dict[str, Any]]:
        """By section, the defaults that differ for a game and a kind of network."""
        return {}

    @model_validator(mode="after")
    def _suits_the_game(self) -> Self:
        for rules in self.rules:
            board_class(self.game)(rules)
        if self.network.runs_in_kernel:
            LAYERS[self.network.kind](self.game, self.network.hidden)
        if self.learner.decay_until < self.learner.decay_from:
            raise InputError("learner.decay_until must not come before learner.decay_from")
        return self

    @property
    def learning_device(self) -> Device:
        return self.device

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
        if network.architecture.hidden < self.network.hidden:  # it is widened
            needed.pop("network.hidden", None)
        settings = self.settings()
        if unmet := [f"{key}={value}" for key, value in needed.items() if settings[key] != value]:
            raise InputError(f"start_from: {self.start_from} needs {' and '.join(unmet)}")
        return network

    def check_start(self) -> None:
        self.starting_network()

    def check_machine(self) -> None:
        find_device(self.device)
        weights = 2 * self.network.blocks * 9 * self.network.channels**2
        if self.network.kind == "resnet" and weights * _BYTES_PER_WEIGHT > installed_memory():
            raise InputError("network.blocks times network.channels squared is too much for memory")
