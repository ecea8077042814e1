"""One iteration's learning from the replay buffer."""

import math
import time

import numpy as np
import torch

from algorithms.networks.devices import seeded
from algorithms.networks.torch_io import policy_and_value
from trainers.az.buffer import ReplayBuffer, Samples
from trainers.az.config import AZConfig
from trainers.az.loss import Batch
from trainers.core.learner import Learner, log_policy
from uttt_env.kernels.rng import derive_seed

_SAMPLES_AT_ONCE = 2**15  # drawn together, since a draw visits every iteration's arrays


def fit(
    learner: Learner, buffer: ReplayBuffer, config: AZConfig, iteration: int, seed: int
) -> dict[str, float]:
    """Learn in proportion to the iteration's new positions. Return the curves to log."""
    new, size = buffer.by_iteration[iteration], config.learner.batch_size
    steps = max(1, round(config.learner.samples_per_position * len(new.values) / size))
    at_once, rng = max(1, _SAMPLES_AT_ONCE // size), np.random.default_rng(seed)
    started = time.perf_counter()
    with learner.iteration(iteration) as curves:
        with seeded(seed, learner.device):
            curves |= _test(learner, new, config)
        for done in range(0, steps, at_once):
            parts = min(at_once, steps - done)
            drawn = buffer.draw(parts * size, rng).split(parts)
            # In turns, since self-play's workers need torch's generator to make their modules.
            with seeded(derive_seed(seed, done), learner.device):
                for samples in drawn:
                    learner.step(Batch(samples, config, learner.device))
    return curves | {
        "train/buffer_positions": len(buffer),
        "train/samples_per_second": steps * size / (time.perf_counter() - started),
    }


@torch.no_grad()
def _test(learner: Learner, new: Samples, config: AZConfig) -> dict[str, float]:
    """How the network does on a batch from games that it has not yet learned from."""
    stride = math.ceil(len(new.values) / config.learner.batch_size)
    batch = Batch(Samples(*(each[::stride].copy() for each in new)), config, learner.device)
    outputs = learner.module.eval()(batch.observations)
    logits, values = policy_and_value(outputs, *batch.policies.shape)
    ours, theirs = log_policy(logits, batch.masks), batch.policies
    return {
        "train/entropy": float(-(ours.exp() * ours).sum(dim=1).mean()),
        "train/policy_kl": float((theirs.xlogy(theirs) - theirs * ours).sum(dim=1).mean()),
        "train/outcome_error": float((values - batch.outcomes).square().mean()),
    }
