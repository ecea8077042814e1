"""The one interface behind which any network searches."""

from typing import Protocol

from algorithms.networks.batched import BatchedEvaluator
from algorithms.networks.checkpoint import Network
from algorithms.networks.compact import CompactEvaluator
from algorithms.networks.pattern import PatternEvaluator
from algorithms.search.all_children import AllChildren
from algorithms.search.one_leaf import OneLeaf
from algorithms.search.puct import Settings
from algorithms.search.tree import Forest

ALPHAZERO = Settings(OneLeaf())
ALL_CHILDREN = Settings(AllChildren(), exploration=0.65, visit_bonus=0.06)
VALUES_ONLY = ALL_CHILDREN._replace(
    expansion=AllChildren(value_temperature=0.15, policy_weight=0.0)
)
# In a pattern network with more units than this, the policy head gains no more than its time costs.
_WIDEST_WITH_POLICY = 128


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


def training_preset(network: Network) -> Settings:
    """Self-play always reads the policy head, which it trains."""
    return ALL_CHILDREN if network.architecture.kind == "pattern" else ALPHAZERO


def playing_preset(network: Network) -> Settings:
    """The search of `az`, before its options."""
    is_wide = network.architecture.hidden > _WIDEST_WITH_POLICY
    return (
        VALUES_ONLY
        if network.architecture.kind == "pattern" and is_wide
        else training_preset(network)
    )
