"""A network apart from torch: its shape and its weights, which is what a checkpoint holds."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pydantic
from pydantic import BeforeValidator, Field

from algorithms.networks.features import (
    MAX_HIDDEN,
    PLAIN_WORDS,
    VALUE_UNITS,
    WORD_BITS,
    count_features,
)
from algorithms.options import Whole, explain
from algorithms.tensor_files import TensorFormat, checkpoint_file
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.kernels.compiler import Array

FORMAT = TensorFormat("uttt-network", version=3)
PACKAGED = Path(__file__).with_name("pretrained.safetensors")

lower_case: Callable[[object], object] = lambda name: str(name).strip().lower()  # noqa: E731


class Architecture(pydantic.BaseModel, frozen=True, extra="forbid"):
    kind: Annotated[Literal["compact", "resnet", "custom"], BeforeValidator(lower_case)] = "compact"
    hidden: Annotated[Whole, Field(ge=1, le=MAX_HIDDEN)] = 512  # compact: units in the first layer
    blocks: Annotated[Whole, Field(ge=1, le=80)] = 6  # resnet
    channels: Annotated[Whole, Field(ge=1, le=1024)] = 64  # resnet

    def in_use(self) -> dict[str, object]:
        """The kind, and only the sizes that it reads."""
        sizes = {"compact": ["hidden"], "resnet": ["blocks", "channels"], "custom": []}[self.kind]
        return self.model_dump(include={"kind", *sizes})


@dataclass(frozen=True, eq=False)
class Network:
    game: str
    architecture: Architecture
    tensors: dict[str, Array]  # the torch module's state_dict

    def save(self, path: Path) -> None:
        header = {"game": self.game, "architecture": self.architecture.model_dump()}
        FORMAT.save(path, header, self.tensors)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a checkpoint, or the best one in a run folder."""
        path = checkpoint_file(path)
        header, tensors = FORMAT.load(path)
        try:
            architecture = Architecture.model_validate(header.get("architecture"))
            network = cls.from_stored(
                state_class(header.get("game", "")).game, architecture, tensors
            )
            if architecture.kind == "compact":
                network.check_shapes(compact_shapes(network.game, architecture.hidden))
            if not network.is_finite():
                raise InputError("some weights are not finite")
        except pydantic.ValidationError as error:
            raise InputError(
                f"{path}: {explain(error, Architecture.model_fields, 'key')}"
            ) from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return network

    @classmethod
    def from_stored(cls, game: str, architecture: Architecture, tensors: dict[str, Array]) -> Self:
        """Version 2 had no draw head, and version 1 no tactical inputs either: zeros fill in."""
        if architecture.kind == "compact" and "draw.weight" not in tensors:
            tensors = tensors | {
                "draw.weight": np.zeros((1, VALUE_UNITS), np.float32),
                "draw.bias": np.zeros(1, np.float32),
            }
            add_tactical_inputs(game, tensors, "first.weight")
        return cls(game, architecture, tensors)

    def is_finite(self) -> bool:
        return all(np.isfinite(tensor).all() for tensor in self.tensors.values())

    def check_shapes(self, expected: dict[str, tuple[int, ...]]) -> None:
        for name in sorted(expected.keys() | self.tensors.keys()):
            found = self.tensors[name].shape if name in self.tensors else None
            if found != expected.get(name):
                raise InputError(
                    f"the weights do not fit the network: '{name[:60]}' has shape {found}, "
                    f"where {expected.get(name)} is expected"
                )


def add_tactical_inputs(
    game: str, tensors: dict[str, Array], name: str, fill: Literal["constant", "mean"] = "constant"
) -> None:
    """Widen a tensor that has the shape of a first layer of format version 1."""
    plain = PLAIN_WORDS * WORD_BITS
    if game == "uttt" and name in tensors and tensors[name].shape[1:] == (plain,):
        tensors[name] = np.pad(tensors[name], ((0, 0), (0, count_features(game) - plain)), fill)


def compact_shapes(game: str, hidden: int) -> dict[str, tuple[int, ...]]:
    """The shape of each tensor of the compact network."""
    layers = {
        "first": (hidden, count_features(game)),
        "policy": (state_class(game).num_actions, hidden),
        "second": (VALUE_UNITS, hidden),
        "value": (1, VALUE_UNITS),
        "draw": (1, VALUE_UNITS),
    }
    weights = {f"{name}.weight": shape for name, shape in layers.items()}
    return weights | {f"{name}.bias": shape[:1] for name, shape in layers.items()}
