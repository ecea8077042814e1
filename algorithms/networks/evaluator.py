"""The one interface behind which any network searches."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from algorithms.networks.checkpoint import Network
from algorithms.networks.compact import CompactEvaluator
from algorithms.search.puct import Settings
from algorithms.search.tree import Forest

ModuleFactory: TypeAlias = Callable[[], Any]  # makes a user's own torch module


class Evaluator(Protocol):
    game: str

    def search(self, forest: Forest, settings: Settings) -> None:
        """Run PUCT on every tree until its budget is spent or its root is proven."""


def make_evaluator(
    network: Network, device: str = "cpu", module: ModuleFactory | None = None, leaves: int = 1
) -> Evaluator:
    """An evaluator for one thread. The compact network runs in the kernel. Any other runs in torch
    on `device`, in batches of up to `leaves` from each tree."""
    if network.architecture.kind == "compact":
        return CompactEvaluator(network)

    from algorithms.networks.batched import BatchedEvaluator
    from algorithms.networks.inference import make_model

    return BatchedEvaluator(network.game, make_model(network, device, module), leaves)
