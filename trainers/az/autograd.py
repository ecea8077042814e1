"""The gradients of a ResNet, or of a user's own module, from torch."""

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.modules import observations_of
from trainers.az.buffer import Samples
from trainers.az.config import LearnerConfig
from uttt_env.games.operations import write_mask
from uttt_env.kernels.compiler import Array, kernel

_ILLEGAL_LOGIT = -1e4


class TorchBackward:
    """Called with a batch, it sets the module's gradients and returns the mean losses."""

    curves = ("policy_loss", "value_loss", "entropy")

    def __init__(
        self, module: nn.Module, game: str, config: LearnerConfig, device: torch.device
    ) -> None:
        self._module, self._game, self._config, self._device = module, game, config, device
        torch.set_num_threads(config.threads)

    def __call__(self, batch: Samples) -> Tensor:
        legal = np.empty(batch.policies.shape, np.int8)
        _write_masks(batch.positions, legal)
        observations = observations_of(self._game, batch.positions)
        planes, masks, shares, targets = (
            torch.from_numpy(array).to(self._device).float()
            for array in (observations, legal, batch.policies, batch.values)
        )
        with torch.autocast("cuda", torch.bfloat16, enabled=self._device.type == "cuda"):
            logits, values = self._module(planes)
        log_policy = (logits.float() + (1 - masks) * _ILLEGAL_LOGIT).log_softmax(dim=1)
        policy_loss = -((shares * log_policy).sum(dim=1) / shares.sum(dim=1)).mean()
        value_loss = (values.float().flatten() - targets).square().mean()

        self._module.zero_grad()
        (policy_loss + self._config.value_weight * value_loss).backward()
        with torch.no_grad():
            entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
            return torch.stack((policy_loss, value_loss, entropy))

    def close(self) -> None:
        """It holds nothing but memory."""


@kernel
def _write_masks(positions: Array, masks: Array) -> None:
    for row, position in enumerate(positions):
        write_mask(position, position.to_move, masks[row])
