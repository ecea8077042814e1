"""What the network learns: a batch, and the named terms of the loss, whose sum is minimised."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from trainers.az.buffer import Samples
from trainers.az.config import AZConfig
from trainers.core.learner import log_policy
from trainers.episodes import Episodes
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array

_DRAW_WEIGHT = 0.5


class Batch:
    """Samples as tensors on the module's device, each as its mover sees it, under one symmetry.

    A field is made when it is first read. All are float32 but for the masks.
    """

    def __init__(self, samples: Samples, config: AZConfig, device: torch.device) -> None:
        self.config = config  # the run's settings, such as `learner.value_weight`
        self._samples, self._device = samples, device
        self._episodes = samples.episodes(board_class(config.game))

    def __len__(self) -> int:
        return len(self._samples.values)

    @cached_property
    def observations(self) -> Tensor:
        """[batch, row, col, plane]"""
        return self._floats(self._episodes.positions.observations())

    @cached_property
    def masks(self) -> Tensor:
        """bool [batch, action]: the legal moves."""
        return torch.from_numpy(self._episodes.positions.masks()).to(self._device)

    @cached_property
    def policies(self) -> Tensor:
        """[batch, action]: the search's policy, which sums to 1."""
        shares = self._floats(self._samples.policies)
        return shares.div_(shares.sum(dim=1, keepdim=True))

    @cached_property
    def values(self) -> Tensor:
        """[batch]: the search's values, blended with the outcome by `selfplay.td_lambda`."""
        return self._floats(self._samples.values)

    @cached_property
    def draws(self) -> Tensor:
        """[batch]: 1 if the game was drawn, and 0 if not."""
        return self._floats(self._samples.draws)

    @cached_property
    def outcomes(self) -> Tensor:
        """[batch]: the game's result: 1, 0 or -1."""
        return self._floats(self._with_endings("outcomes").outcomes())

    @cached_property
    def final_observations(self) -> Tensor:
        """[batch, row, col, plane]: how the game ended."""
        return self._floats(self._with_endings("final_observations").final_observations())

    @cached_property
    def plies_left(self) -> Tensor:
        """[batch]: the moves from the position to the end, which is at least 1."""
        return self._floats(self._with_endings("plies_left").plies_left)

    def default_terms(self, outputs: Any) -> dict[str, Tensor]:
        terms = az_loss(outputs[0], outputs[1], self)
        if hasattr(outputs, "draw_logits"):  # the pattern and compact networks have more to learn
            draw_loss = binary_cross_entropy_with_logits(outputs.draw_logits, self.draws)
            terms["draw_loss"] = _DRAW_WEIGHT * draw_loss
            if sparsity := self.config.learner.sparsity:
                terms["sparsity_loss"] = sparsity * outputs.hidden.mean()
        return terms

    def _with_endings(self, field: str) -> Episodes:
        if not self._samples.plies_left.all():
            raise InputError(
                f"the loss reads batch.{field}, but this run holds samples of an earlier release, "
                "which did not store how games ended. Start a new run with start_from=THIS_RUN, "
                "or go on with the built-in loss for learner.window iterations"
            )
        return self._episodes

    def _floats(self, array: Array) -> Tensor:
        floats = array.astype(np.float32)  # NumPy asks for huge pages, so it faults far less
        return torch.from_numpy(floats).to(self._device)


def az_loss(logits: Tensor, values: Tensor, batch: Batch) -> dict[str, Tensor]:
    """AlphaZero's terms: cross-entropy to the search's policy, and the value's squared error."""
    value_error = mse_loss(values.float().flatten(), batch.values)
    return {
        "policy_loss": -(batch.policies * log_policy(logits, batch.masks)).sum(dim=1).mean(),
        "value_loss": batch.config.learner.value_weight * value_error,
    }
