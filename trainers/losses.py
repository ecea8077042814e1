"""The default loss of whichever trainer made a batch, for a loss of one's own to add to."""

from typing import Any

from torch import Tensor

from trainers.az import batch as az_batch
from trainers.az import loss as az
from trainers.ppo import loss as ppo


def default_terms(outputs: Any, batch: az_batch.Batch | ppo.Batch) -> dict[str, Tensor]:
    """Every term of the trainer's default loss, given all that the module returned for a batch."""
    if isinstance(batch, ppo.Batch):
        return ppo.default_terms(outputs, batch)
    return az.default_terms(outputs, batch)
