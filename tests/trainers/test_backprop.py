from contextlib import closing

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy

from algorithms.networks.features import CEILING
from algorithms.networks.modules import CompactModule
from tests.helpers import RULE_SETS, compact_inputs, random_game
from trainers.az.autograd import TorchBackward
from trainers.az.backprop import DRAW_WEIGHT, CompactBackward
from trainers.az.buffer import Samples
from trainers.az.config import LearnerConfig
from uttt_env import State

STATES = [s for seed in range(20) for s in random_game(seed, RULE_SETS[seed % 3])[0][:-1]]


def random_batch(size, rng):
    states = [STATES[index] for index in rng.integers(len(STATES), size=size)]
    masks = np.array([state.observe()["action_mask"] for state in states])
    shares = (rng.integers(1, 256, masks.shape) * masks).astype(np.uint8)
    values, draws = rng.uniform(-1, 1, size), rng.choice([0, 0.5, 1], size)
    return Samples(State.records(states), shares, values.astype("f"), draws.astype("f"))


def by_autograd(module, batch, config, draw_weight=DRAW_WEIGHT):
    inputs = torch.tensor(compact_inputs("uttt", batch.positions)).float()
    logits, values = module(inputs)
    log_policy = logits.masked_fill(torch.tensor(batch.policies == 0), -1e4).log_softmax(dim=1)
    shares = torch.tensor(batch.policies / batch.policies.sum(axis=1, keepdims=True))
    policy_loss = -(shares * log_policy).sum(dim=1).mean()
    value_loss = (values - torch.tensor(batch.values)).square().mean()
    activity = module.first(inputs).clamp(0, CEILING).mean()
    loss = policy_loss + config.value_weight * value_loss + config.sparsity * activity
    draw_loss = binary_cross_entropy(module.draw_chances(inputs), torch.tensor(batch.draws))
    loss += draw_weight * draw_loss
    entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
    gradients = torch.autograd.grad(loss, list(module.parameters()))
    return [policy_loss.item(), value_loss.item(), entropy.item(), draw_loss.item()], gradients


@pytest.mark.bounds
@pytest.mark.parametrize(
    ("hidden", "size", "threads"), [(5, 2, 3), (128, 700, 1), (200, 1100, 2), (8192, 3, 1)]
)
def test_the_kernels_gradients_equal_autograds(hidden, size, threads):
    torch.manual_seed(0)
    module, rng = CompactModule("uttt", hidden), np.random.default_rng(0)
    config = LearnerConfig(threads=threads, value_weight=3, sparsity=0.5)
    with closing(CompactBackward(module, config)) as backward:
        for _ in range(2):
            module.first.weight.data *= 4  # by the second time, some units reach the ceiling
            batch = random_batch(size, rng)
            losses, gradients = by_autograd(module, batch, config)
            assert backward(batch).tolist() == pytest.approx(losses, rel=1e-4)
            for parameter, expected in zip(module.parameters(), gradients, strict=True):
                torch.testing.assert_close(parameter.grad, expected, rtol=1e-3, atol=1e-5)


def test_torchs_gradients_for_any_module_follow_the_same_loss():
    module, config = CompactModule("uttt", 16), LearnerConfig(sparsity=0)
    batch = random_batch(50, np.random.default_rng(0))
    inputs = torch.tensor(compact_inputs("uttt", batch.positions)).float()
    losses, gradients = by_autograd(module, batch, config, draw_weight=0)
    module.register_forward_pre_hook(lambda *_: inputs)  # in place of the observations
    backward = TorchBackward(module, "uttt", config, torch.device("cpu"))
    assert backward(batch).tolist() == pytest.approx(losses[:3], rel=1e-4)
    torch.testing.assert_close([each.grad for each in module.parameters()][:-2], gradients[:-2])
