"""A network apart from torch: its shape and its weights, which is what a checkpoint holds.

The layers of the two networks that search inside a kernel are listed here, as (inputs, outputs).
The torch modules are built from them, and a checkpoint is held to them before a kernel reads it.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

import numpy as np
import pydantic
from pydantic import Field

from algorithms.games import count_inputs
from algorithms.games.inputs import WORD_BITS
from algorithms.games.uttt.inputs import PLAIN_WORDS
from algorithms.games.uttt.patterns import PATTERN_INPUTS, WHOLE_INPUTS
from algorithms.options import Integer, explain
from algorithms.tensor_files import TensorFormat, checkpoint_file
from uttt_env.errors import InputError, naming, short_repr
from uttt_env.games import state_class
from uttt_env.kernels.compiler import Array
from uttt_env.user_code import resolve

DEFAULT_HIDDEN, MAX_HIDDEN = 128, 8192
CEILING = 4.0  # the compact network's first ReLU is clipped here, which bounds its integer sums
VALUE_UNITS = 32  # in the last hidden layer of either network
VECTOR = 32  # the pattern network's numbers for one board
SECOND_UNITS = 16

COMPILED = "_orig_mod"  # the attribute in which the wrapper from torch.compile keeps a module

ModuleFactory: TypeAlias = Callable[[], Any]  # makes a user's own torch module
Kind: TypeAlias = Literal["pattern", "compact", "resnet", "custom"]
KINDS = get_args(Kind)
Hidden = Annotated[Integer, Field(ge=1, le=MAX_HIDDEN)]
Blocks = Annotated[Integer, Field(ge=1, le=80)]
Channels = Annotated[Integer, Field(ge=1, le=1024)]


def pattern_layers(game: str, hidden: int) -> dict[str, tuple[int, int]]:
    if game != "uttt":
        raise InputError(f"the pattern network is for uttt; for {game}, use the compact one")
    return {
        "encoder.0": (PATTERN_INPUTS.shape[1], 64),
        "encoder.2": (64, 64),
        "encoder.4": (64, VECTOR),
        "boards": (10 * VECTOR, hidden),  # the nine boards, then the forced one again
        "whole": (WHOLE_INPUTS, hidden),
        "policy": (hidden, 81),
        "second": (hidden, SECOND_UNITS),
        "third": (SECOND_UNITS, VALUE_UNITS),
        "results": (VALUE_UNITS + SECOND_UNITS, 2),  # the value, and the chance of a draw
    }


def compact_layers(game: str, hidden: int) -> dict[str, tuple[int, int]]:
    return {
        "first": (count_inputs(game), hidden),
        "policy": (hidden, state_class(game).num_actions),
        "second": (hidden, VALUE_UNITS),
        "value": (VALUE_UNITS, 1),
        "draw": (VALUE_UNITS, 1),
    }


LAYERS = {"pattern": pattern_layers, "compact": compact_layers}


class Architecture(pydantic.BaseModel, frozen=True, extra="forbid"):
    kind: Kind = "pattern"
    hidden: Hidden = DEFAULT_HIDDEN  # pattern, compact: units in the first layer
    blocks: Blocks = 6  # resnet
    channels: Channels = 64  # resnet

    @property
    def runs_in_kernel(self) -> bool:
        """Whether the search evaluates it by itself, on the CPU and with no torch."""
        return self.kind in LAYERS

    def in_use(self) -> dict[str, object]:
        """The kind, and only the sizes that it reads."""
        sizes = {"resnet": ["blocks", "channels"], "custom": []}.get(self.kind, ["hidden"])
        return self.model_dump(include={"kind", *sizes})


CUSTOM = Architecture(kind="custom")


def plain_name(key: str) -> str:
    """A weight's name, which is the same whether or not its module is compiled."""
    return key.replace(f"{COMPILED}.", "")


def module_factory(module: ModuleFactory | str | None) -> ModuleFactory | None:
    """What a caller gave as `module=`: a class, a function, or the name of either."""
    factory = resolve(module) if isinstance(module, str) else module
    if hasattr(factory, "state_dict") and not isinstance(factory, type):
        name = type(factory).__name__
        raise InputError(f"module= wants the class, not an instance: write {name}, not {name}()")
    if factory is not None and not callable(factory):
        raise InputError(f"module= wants a torch module's class, not {short_repr(module)}")
    return factory


@dataclass(frozen=True, eq=False)
class Network:
    """All that a learner, a search or a worker needs to rebuild a network. It never changes."""

    game: str
    architecture: Architecture
    tensors: dict[str, Array]  # the torch module's state_dict
    factory: ModuleFactory | None = None  # of a user's own module; it is never stored

    def save(self, path: Path) -> None:
        header = {"game": self.game, "architecture": self.architecture.model_dump()}
        FORMAT.save(path, header, self.tensors)

    @classmethod
    def load(
        cls, checkpoint: str | os.PathLike[str], module: ModuleFactory | str | None = None
    ) -> Self:
        """Read a checkpoint, the best one in a run folder, or a packaged one."""
        path, factory = checkpoint_file(checkpoint), module_factory(module)
        header, tensors = FORMAT.load(path)
        with naming(path):
            try:
                architecture = Architecture.model_validate(header.get("architecture"))
            except pydantic.ValidationError as error:
                raise explain(error, Architecture.model_fields, "key") from None
            game = state_class(header.get("game", "")).game
            return cls(game, architecture, {}, factory).with_stored(tensors)

    def with_stored(self, tensors: dict[str, Array]) -> Self:
        """This network with weights from a file, checked as far as can be here."""
        network = type(self)(self.game, self.architecture, tensors, self.factory)
        expected: dict[str, tuple[int, ...]] = {}
        if self.architecture.runs_in_kernel:
            layers = LAYERS[self.architecture.kind](self.game, self.architecture.hidden)
            for name, (inputs, outputs) in layers.items():
                expected |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
            network.check_shapes(expected, allow_more=True)
        # A user's own layers may hold infinities on purpose, as an attention mask does.
        ours = tensors if self.architecture.kind == "resnet" else expected
        if not all(np.isfinite(tensors[name]).all() for name in ours):
            raise InputError("some weights are not finite")
        return network

    def check_shapes(self, expected: dict[str, tuple[int, ...]], allow_more: bool = False) -> None:
        """With `allow_more`, there may be further tensors: the layers that a subclass added."""
        for name in sorted(expected if allow_more else expected.keys() | self.tensors.keys()):
            found = self.tensors[name].shape if name in self.tensors else None
            if found != expected.get(name):
                raise InputError(
                    f"the weights do not fit the network: '{name[:60]}' has shape {found}, "
                    f"where {expected.get(name)} is expected"
                )

    def __deepcopy__(self, memo: object) -> Self:
        return self


def add_tactical_inputs(
    tensors: dict[str, Array], name: str, fill: Literal["constant", "mean"] = "constant"
) -> None:
    """Widen a tensor, if it is shaped like the compact network's first layer in version 1."""
    plain = PLAIN_WORDS * WORD_BITS
    if name in tensors and tensors[name].shape[1:] == (plain,):
        tensors[name] = np.pad(tensors[name], ((0, 0), (0, count_inputs("uttt") - plain)), fill)


def add_draw_head(tensors: dict[str, Array], prefix: str = "") -> None:
    tensors.setdefault(f"{prefix}draw.weight", np.zeros((1, VALUE_UNITS), np.float32))
    tensors.setdefault(f"{prefix}draw.bias", np.zeros(1, np.float32))


def drop_compiled_names(tensors: dict[str, Array]) -> None:
    for name in list(tensors):
        tensors[plain_name(name)] = tensors.pop(name)


def _draw_head(header: dict[str, Any], tensors: dict[str, Array]) -> None:
    if "first.weight" in tensors:
        add_draw_head(tensors)


FORMAT = TensorFormat(
    "uttt-network",
    version=5,
    upgrades={
        1: lambda header, tensors: add_tactical_inputs(tensors, "first.weight"),
        2: _draw_head,
        4: lambda header, tensors: drop_compiled_names(tensors),
    },
)
