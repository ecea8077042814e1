"""Keeping the search from reading a head of a built-in network that the loss does not train.

Such a head turns into noise as the layers below it learn. So its weights are set to zero, which
stands for no opinion: equal priors, a value of 0, or the chance of a draw that the search assumes
for any network without that head.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

_ALL = slice(None)
_PATTERN, _RESNET = ("encoder.", "boards.", "whole."), ("stem.", "places", "tower.")


class _Head(NamedTuple):
    layer: str  # its last one
    below: tuple[str, ...]  # how the names of the weights that feed it begin
    rows: slice | int = _ALL


_HEADS = {
    "pattern": {
        "policy": _Head("policy", _PATTERN),
        "value": _Head("results", (*_PATTERN, "second.", "third."), 0),
        "draw": _Head("results", (*_PATTERN, "second.", "third."), 1),
    },
    "compact": {
        "policy": _Head("policy", ("first.",)),
        "value": _Head("value", ("first.", "second.")),
        "draw": _Head("draw", ("first.", "second.")),
    },
    "resnet": {"policy": _Head("policy", _RESNET), "value": _Head("value.2", _RESNET)},
    "custom": {},
}


class UntrainedHeads:
    """Watches one iteration. `weights` are those that may learn, so a frozen head is left alone."""

    def __init__(self, kind: str, weights: Mapping[str, Tensor]) -> None:
        self._weights, self._trained = weights, set[str]()  # those that have had a gradient
        heads = _HEADS[kind].items()
        self._heads = {name: head for name, head in heads if f"{head.layer}.weight" in weights}

    def note_gradients(self) -> None:
        for name, (layer, _, rows) in list(self._heads.items()):
            gradient = self._weights[f"{layer}.weight"].grad
            if gradient is not None and gradient[rows].any():
                del self._heads[name]
        if self._heads:
            self._trained |= {name for name, got in self._weights.items() if got.grad is not None}

    @torch.no_grad()
    def clear(self, means: Mapping[str, Tensor]) -> list[str]:
        """Zero the heads that got no gradient, here and in `means`, and return their names."""
        cleared = [
            name
            for name, head in self._heads.items()
            if any(trained.startswith(head.below) for trained in self._trained)
        ]
        for layer, _, rows in map(self._heads.__getitem__, cleared):
            for weights in self._weights, means:
                for name in weights.keys() & {f"{layer}.weight", f"{layer}.bias"}:
                    weights[name][rows] = 0
        return cleared
