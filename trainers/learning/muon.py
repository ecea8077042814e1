"""Muon (Jordan et al., 2024): momentum whose step is made orthogonal, for the hidden layers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_SMALLEST_MATRIX = 8
_NEGLIGIBLE = 1e-9  # its fourth power is still a normal float32


class Muon(torch.optim.AdamW):
    """AdamW for biases and thin layers, and Muon for the rest, scaled to share its learning rate.

    `torch.optim.Muon` takes matrices only, and works in bfloat16, which most CPUs do slowly.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weights in group["params"]:
                is_wide = weights.ndim > 1 and min(weights.shape[:2]) >= _SMALLEST_MATRIX
                if weights.grad is None or not is_wide:
                    continue
                if not (state := self.state[weights]):  # AdamW's loading wants a step
                    state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weights)}
                momentum = state["momentum"]
                momentum.lerp_(weights.grad, 1 - _MOMENTUM)
                step = _orthogonal(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(
                    step.reshape_as(weights), alpha=group["lr"] * 0.2 * max(step.shape) ** 0.5
                )
                weights.grad = None  # so that AdamW passes it over
        super().step()
        return loss


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    first, third, fifth = _NEWTON_SCHULZ
    # A dead unit's momentum fades towards denormal numbers, on which Intel CPUs are very slow.
    matrix = torch.nn.functional.hardshrink(matrix / (matrix.norm() + 1e-12), _NEGLIGIBLE)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix
