"""Keeping the search from reading a head of a built-in network that the loss does not train.

Such a head turns into noise as the layers below it learn. So its weights are set to zero, which
stands for no opinion: equal priors, a value of 0, or the chance of a draw that the search assumes
for any network without that head.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

_ALL = slice(None)
# By kind: a layer below all heads, and each head's last layer with its rows there.
_LAYERS: dict[str, tuple[str, dict[str, tuple[str, slice | int]]]] = {
    "pattern": (
        "boards",
        {"policy": ("policy", _ALL), "value": ("results", 0), "draw": ("results", 1)},
    ),
    "compact": ("first", {name: (name, _ALL) for name in ("policy", "value", "draw")}),
    "resnet": ("stem.conv", {"policy": ("policy", _ALL), "value": ("value.2", _ALL)}),
    "custom": ("", {}),
}


class UntrainedHeads:
    """Watches one iteration. `weights` are those that may learn, so a frozen head is left alone."""

    def __init__(self, kind: str, weights: Mapping[str, Tensor]) -> None:
        trunk, heads = _LAYERS[kind]
        self._weights, self._trunk = weights, weights.get(f"{trunk}.weight", torch.zeros(()))
        self._trunk_before = self._trunk.detach().clone()
        self._heads = {name: head for name, head in heads.items() if f"{head[0]}.weight" in weights}

    def note_gradients(self) -> None:
        for name, (layer, rows) in list(self._heads.items()):
            gradient = self._weights[f"{layer}.weight"].grad
            if gradient is not None and gradient[rows].any():
                del self._heads[name]

    @torch.no_grad()
    def clear(self, means: Mapping[str, Tensor]) -> list[str]:
        """Zero the heads that got no gradient, here and in `means`, and return their names."""
        if torch.equal(self._trunk, self._trunk_before):
            return []
        for layer, rows in self._heads.values():
            for weights in self._weights, means:
                for name in weights.keys() & {f"{layer}.weight", f"{layer}.bias"}:
                    weights[name][rows] = 0
        return list(self._heads)
