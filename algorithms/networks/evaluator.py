"""The one interface behind which any network searches."""

import os
from typing import Protocol

from algorithms.networks.batched import BatchedEvaluator
from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.networks.compact import CompactEvaluator
from algorithms.networks.pattern import PatternEvaluator
from algorithms.search.puct import Settings
from algorithms.search.tree import Forest
from uttt_env.kernels.compiler import Array


class Evaluator(Protocol):
    game: str

    def search(self, forest: Forest, settings: Settings) -> None:
        """Run PUCT on every tree until its budget is spent or its root is proven."""

    def evaluate(self, positions: Array) -> tuple[Array, ...]:
        """Each unfinished position's logits and its value, and perhaps more."""


def make_evaluator(network: Network, device: str = "cpu", leaves: int = 1) -> Evaluator:
    """An evaluator for one thread. The pattern and compact networks run in the kernel. Any other
    runs in torch on `device`, in batches of up to `leaves` from each tree."""
    if network.architecture.kind == "pattern":
        return PatternEvaluator(network)
    if network.architecture.kind == "compact":
        return CompactEvaluator(network)

    from algorithms.networks.inference import TorchModel
    from algorithms.networks.torch_io import module_of

    return BatchedEvaluator(network.game, TorchModel(module_of(network), device), leaves)


def load_network(
    checkpoint: Network | str | os.PathLike[str], module: ModuleFactory | str | None
) -> Network:
    """A checkpoint's network, which runs in torch if the user's `module` plays differently."""
    if isinstance(checkpoint, Network):
        return checkpoint
    network = Network.load(checkpoint, module)
    if module is None:
        return network
    from algorithms.networks.torch_io import as_searched  # here, as it loads torch

    return as_searched(network)
