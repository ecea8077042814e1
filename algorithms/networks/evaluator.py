"""The one interface behind which any network searches."""

import os
from typing import TypeAlias

from algorithms.networks.batched import BatchedEvaluator
from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.networks.compact import CompactEvaluator
from algorithms.networks.in_kernel import KernelEvaluator
from algorithms.networks.pattern import PatternEvaluator

Evaluator: TypeAlias = KernelEvaluator | BatchedEvaluator  # each can `search` and `evaluate`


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
