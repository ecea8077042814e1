"""The one interface behind which any network searches."""

from typing import Protocol

from algorithms.networks.batched import BatchedEvaluator
from algorithms.networks.checkpoint import Network
from algorithms.networks.compact import CompactEvaluator
from algorithms.networks.integers import BLOCK
from algorithms.networks.pattern import PatternEvaluator
from algorithms.search.puct import Settings
from algorithms.search.tree import Forest


class Evaluator(Protocol):
    game: str

    def search(self, forest: Forest, settings: Settings) -> None:
        """Run PUCT on every tree until its budget is spent or its root is proven."""


def make_evaluator(network: Network, device: str = "cpu", leaves: int = 1) -> Evaluator:
    """An evaluator for one thread. The pattern and compact networks run in the kernel. Any other
    runs in torch on `device`, in batches of up to `leaves` from each tree."""
    if network.architecture.kind == "pattern":
        return PatternEvaluator(network)
    if network.architecture.kind == "compact":
        return CompactEvaluator(network)

    from algorithms.networks.inference import TorchModel

    return BatchedEvaluator(network.game, TorchModel(network, device), leaves)


def default_settings(network: Network) -> Settings:
    """The search that suits a kind of network."""
    if network.architecture.kind == "pattern":
        return Settings(exploration=0.65, visit_bonus=0.06, expand_all=True)
    return Settings()


def playing_settings(network: Network) -> Settings:
    """The same for `az`. Self-play always reads the policy head, which it trains.

    In a wide pattern network, that head gains about as much as the time that it takes. Without it,
    a simulation is quicker, and so nearer in time to one of `packaged-v1`.
    """
    settings = default_settings(network)
    if settings.expand_all and network.architecture.hidden > BLOCK:
        return settings._replace(policy_weight=0.0, value_temperature=0.15)
    return settings
