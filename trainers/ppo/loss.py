"""What PPO minimises (Schulman et al., 2017). A loss returns named terms, which are summed."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from trainers.core.learner import log_policy
from trainers.ppo.config import PPOConfig


class Batch(NamedTuple):
    """Moves that the learner has just played, each as its mover saw it."""

    observations: Tensor  # float [batch, 9, 9, 10]
    masks: Tensor  # bool [batch, action]
    actions: Tensor  # long [batch]
    log_probabilities: Tensor  # [batch]: of each action, when it was played
    advantages: Tensor  # [batch]
    returns: Tensor  # [batch]: the value's targets
    config: PPOConfig

    def default_terms(self, outputs: Any) -> dict[str, Tensor]:
        return ppo_loss(outputs[0], outputs[1], self)


def ppo_loss(logits: Tensor, values: Tensor, batch: Batch) -> dict[str, Tensor]:
    """PPO's terms: the clipped objective, the value's squared error, and a bonus for entropy."""
    config, log_probs = batch.config.learner, log_policy(logits, batch.masks)
    ratios = log_ratios(log_probs, batch).exp()
    clipped = ratios.clamp(1 - config.clip, 1 + config.clip)
    advantages = batch.advantages - batch.advantages.mean()
    advantages = advantages / (advantages.std(correction=0) + 1e-8)
    entropy = -(log_probs.softmax(dim=1) * log_probs).sum(dim=1).mean()
    return {
        "policy_loss": -torch.min(ratios * advantages, clipped * advantages).mean(),
        "value_loss": config.value_weight * mse_loss(values.float().flatten(), batch.returns),
        "entropy_loss": -config.entropy_weight * entropy,
    }


def log_ratios(log_probs: Tensor, batch: Batch) -> Tensor:
    """Of each action's chance under `log_probs`, to its chance when it was played."""
    return log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probabilities
