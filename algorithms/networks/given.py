"""A network in any form that a caller may give it: a checkpoint, a torch module or a function."""

import copy
import functools
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from algorithms.networks.batched import BatchedEvaluator
from algorithms.networks.checkpoint import COMPILED, CUSTOM, Architecture, ModuleFactory, Network
from algorithms.networks.evaluator import Evaluator, load_network, make_evaluator
from uttt_env.errors import InputError, short_repr
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array


@dataclass(frozen=True)
class GivenNetwork:
    source: Any  # a `Network`, a copy of a user's module, or a function
    game: str | None  # those last two do not say
    device: str

    @classmethod
    def of(
        cls, given: Any, module: ModuleFactory | str | None, game: str | None, device: str
    ) -> "GivenNetwork":
        """Later changes to a module's weights do not reach it."""
        if isinstance(given, str | os.PathLike | Network):
            given = load_network(given, module)
        elif module is not None:
            raise InputError("module= goes only with a checkpoint")
        elif _is_module(given):
            given = _copy_of(given)
        elif isinstance(given, type) or not callable(given):
            raise InputError(
                "a network is a checkpoint, a torch module such as Net(), or a function from "
                f"observations to (logits, values), not {short_repr(given)}"
            )
        game = game and board_class(game).game
        if isinstance(given, Network) and game not in (None, given.game):
            raise InputError(f"the network plays {given.game}, not {game}")
        return cls(given, given.game if isinstance(given, Network) else game, device)

    @property
    def architecture(self) -> Architecture:
        return self.source.architecture if isinstance(self.source, Network) else CUSTOM

    def new_evaluator(self, game: str, leaves: int) -> Evaluator:
        """For one thread."""
        if isinstance(self.source, Network):
            return make_evaluator(self.source, self.device, leaves)
        if not _is_module(self.source):
            return BatchedEvaluator(game, functools.partial(_on_floats, self.source), leaves)
        from algorithms.networks.inference import TorchModel

        return BatchedEvaluator(game, TorchModel(copy.deepcopy(self.source), self.device), leaves)


def _is_module(given: object) -> bool:
    return (torch := sys.modules.get("torch")) is not None and isinstance(given, torch.nn.Module)


def _copy_of(module: Any) -> Any:
    """As a `Network` if it is a built-in one, so that it is searched in the fastest way."""
    from algorithms.networks.torch_io import game_of, network_of

    if game_of(module) and (network := network_of(module)).architecture != CUSTOM:
        return network
    return copy.deepcopy(getattr(module, COMPILED, module))


def _on_floats(function: Callable[[Array], Any], observations: Array) -> Any:
    return function(observations.astype(np.float32))
