"""The settings that the trainers of torch networks share."""

import os
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from algorithms.machine import installed_memory
from algorithms.networks.checkpoint import (
    DEFAULT_HIDDEN,
    KINDS,
    LAYERS,
    Architecture,
    Blocks,
    Channels,
    Hidden,
    Network,
)
from algorithms.networks.devices import find_device
from algorithms.options import Device, Integer, Positive, Real, Threads
from trainers.core.config import CountOrZero, Section, TrainingConfig, one_of, setting
from uttt_env.errors import InputError, naming
from uttt_env.games import board_class

_BYTES_PER_WEIGHT = 48  # with its gradient, the optimiser's state, and copies to save and play

NotNegative = Annotated[Real, Field(ge=0)]
BatchSize = Annotated[Integer, Field(ge=2, le=2**17)]
NetworkKind = Annotated[str, one_of("auto", *KINDS)]
OptimizerName = Annotated[str, one_of("muon", "adamw")]
RuleSets = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda got: got.replace(",", " ").split() if isinstance(got, str) else got),
    Field(min_length=1),
]
Checkpoint = Annotated[
    str | None, BeforeValidator(lambda got: os.fspath(got) if isinstance(got, os.PathLike) else got)
]


class NetworkSection(Section, frozen=True):
    kind: NetworkKind = setting(
        "auto", "pattern, compact or resnet; auto is start_from's, or pattern (compact beyond uttt)"
    )
    hidden: Hidden = setting(DEFAULT_HIDDEN, "pattern, compact: units in the first layer")
    blocks: Blocks = setting(6, "resnet: residual blocks")
    channels: Channels = setting(64, "resnet: their width")


class OptimizerConfig(Section, frozen=True):
    optimizer: OptimizerName = setting("muon", "muon or adamw")
    averaging: bool = setting(True, "what plays is the mean of the weights over an iteration")
    batch_size: BatchSize = setting(4096, "samples in a gradient step")
    learning_rate: Positive = setting(1e-2, "until decay_from; it scales your own optimiser's too")
    final_learning_rate: NotNegative = setting(1e-4, "from decay_until, unless above learning_rate")
    decay_from: CountOrZero = setting(100, "the iteration at which the rate begins to fall")
    decay_until: CountOrZero = setting(200, "the iteration at which its linear fall ends")
    weight_decay: NotNegative = setting(0.02, "a step shrinks the weights by this times the rate")
    threads: Threads = setting(1, "a seed gives the same run only with the same number")


class CodeConfig(Section, frozen=True):
    module: str | None = setting(None, "the name given as --module")
    loss: str | None = setting(None, "the name given as --loss")
    optimizer: str | None = setting(None, "the name given as --optimizer")


class NetworkConfig(TrainingConfig, frozen=True):
    fixed: ClassVar[tuple[str, ...]] = ("game", "network", "start_from")

    rules: RuleSets = setting(("standard",), "games take these in turn; matches use the first")
    device: Device = setting("auto", "cpu, cuda, cuda:N or mps; auto takes a GPU where that helps")
    start_from: Checkpoint = setting(
        None, "in place of random weights: a checkpoint, a run's folder, packaged or packaged-v1"
    )
    network: NetworkSection = NetworkSection()
    learner: OptimizerConfig = OptimizerConfig()
    code: CodeConfig = setting(CodeConfig(), "a run notes your own code here, and never runs it")

    @model_validator(mode="after")
    def _suits_the_game(self) -> Self:
        for rules in self.rules:
            board_class(self.game)(rules)
        if self.architecture.runs_in_kernel:
            LAYERS[self.architecture.kind](self.game, self.network.hidden)
        if self.learner.decay_until < self.learner.decay_from:
            raise InputError("learner.decay_until must not come before learner.decay_from")
        return self

    @property
    def architecture(self) -> Architecture:
        usual = "pattern" if self.game == "uttt" else "compact"
        kind = usual if self.network.kind == "auto" else self.network.kind
        return Architecture.model_validate(self.network.model_dump() | {"kind": kind})

    @property
    def learning_device(self) -> Device:
        return self.device

    def with_network(self, shape: dict[str, Any]) -> Self:
        return self.model_copy(update={"network": NetworkSection(**shape)})

    def starting_network(self) -> Network | None:
        """The network that `start_from` names."""
        if self.start_from is None:
            return None
        with naming("start_from"):
            network = Network.load(self.start_from)
        if network.game != self.game:
            raise InputError(f"start_from: {self.start_from} needs game={network.game}")
        return network

    def check_fits(self, start: Network) -> None:
        needed, ours = start.architecture.in_use(), self.architecture.model_dump()
        if start.architecture.hidden < self.network.hidden:  # it is widened
            needed.pop("hidden", None)
        if unmet := [f"network.{key}={got}" for key, got in needed.items() if ours[key] != got]:
            raise InputError(f"start_from: {self.start_from} needs {' and '.join(unmet)}")

    def check_machine(self) -> None:
        find_device(self.device)
        weights = 2 * self.network.blocks * 9 * self.network.channels**2
        if self.network.kind == "resnet" and weights * _BYTES_PER_WEIGHT > installed_memory():
            raise InputError("network.blocks times network.channels squared is too much for memory")
