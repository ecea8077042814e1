"""What the network learns. A loss returns named terms, and their sum is minimised."""

from typing import Any

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from trainers.az.batch import Batch
from trainers.learning.learner import log_policy

_DRAW_WEIGHT = 0.5


def default_loss(module: nn.Module, batch: Batch) -> dict[str, Tensor]:
    return default_terms(module(batch.observations), batch)


def default_terms(outputs: Any, batch: Batch) -> dict[str, Tensor]:
    terms = az_loss(outputs[0], outputs[1], batch)
    if hasattr(outputs, "draw_logits"):  # the pattern and compact networks have more to learn
        draw_loss = binary_cross_entropy_with_logits(outputs.draw_logits, batch.draws)
        terms["draw_loss"] = _DRAW_WEIGHT * draw_loss
        if sparsity := batch.config.learner.sparsity:
            terms["sparsity_loss"] = sparsity * outputs.hidden.mean()
    return terms


def az_loss(logits: Tensor, values: Tensor, batch: Batch) -> dict[str, Tensor]:
    """AlphaZero's terms: cross-entropy to the search's policy, and the value's squared error."""
    value_error = mse_loss(values.float().flatten(), batch.values)
    return {
        "policy_loss": -(batch.policies * log_policy(logits, batch.masks)).sum(dim=1).mean(),
        "value_loss": batch.config.learner.value_weight * value_error,
    }
