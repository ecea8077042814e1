"""Write a pattern network of the default width that answers as a wider one does.

    python -m scripts.distil_network OUT TEACHER...

The teacher is the mean of the weights of those named, which must descend from one network.
"""

import sys

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import algorithms
from algorithms.networks.checkpoint import DEFAULT_HIDDEN
from algorithms.networks.pattern import PatternEvaluator
from algorithms.networks.torch_io import network_of
from trainers.core.learner import log_policy
from trainers.core.network_config import OptimizerConfig
from trainers.core.optimizer import Optimizer
from uttt_env import States

RULES = "most_boards", "standard", "most_boards", "standard", "backend"
GAMES, SIMULATIONS = 12_000, 12  # under each of those
STEPS, BATCH, RATE = 8000, 4096, 2e-3
DRAW_WEIGHT, POLICY_WEIGHT = 0.05, 0.015  # beside the value's squared error
_SAMPLE = 40_000  # positions by which the units are chosen

rng = np.random.default_rng(0)


def mean_of(checkpoints: list[str]) -> torch.nn.Module:
    modules = list(map(algorithms.load_module, checkpoints))
    weights = [module.state_dict() for module in modules]
    modules[0].load_state_dict(
        {name: torch.stack([each[name] for each in weights]).mean(0) for name in weights[0]}
    )
    return modules[0]


def random_moves(states: States) -> np.ndarray:
    masks = states.masks()
    return (masks * rng.random(masks.shape)).argmax(axis=1)


def positions_of(teacher: torch.nn.Module) -> States:
    """Those of its games, and as many one random move off the line, as a search meets them."""
    search = algorithms.BatchSearch(teacher, SIMULATIONS, noise_fraction=0.25, move_noise=0.1)
    seen = []
    for rules in RULES:
        states, ply = States.start(GAMES, rules=rules), 0
        while len(states):
            aside = states.play(random_moves(states))
            seen += [states, aside[~aside.is_over]]
            is_random = rng.random(len(states)) < (0.5 if ply < 8 else 0.03)
            best = search(states, seed=int(rng.integers(2**63))).actions
            states = states.play(np.where(is_random, random_moves(states), best))
            states, ply = states[~states.is_over], ply + 1
    return States.concatenate(seen)


def observed(states: States) -> Tensor:
    return torch.from_numpy(states.observations().astype(np.float32))


@torch.no_grad()
def pruned(teacher: torch.nn.Module, sample: States) -> algorithms.PatternNet:
    """Drop, one by one, the hidden unit whose work the others can best take over."""
    hidden, weights = teacher(observed(sample)).hidden.double(), teacher.state_dict()
    covariance = hidden.T.cov() + 1e-6 * torch.eye(hidden.shape[1])
    kept = list(range(len(covariance)))
    while True:
        inverse = covariance[kept][:, kept].inverse()
        regression = covariance[:, kept] @ inverse  # of every unit on those that are kept
        if len(kept) == DEFAULT_HIDDEN:
            break
        harm = (weights["second.weight"].double() @ regression).square().sum(0) / inverse.diag()
        del kept[int(harm.argmin())]

    for name in "boards.weight", "boards.bias", "whole.weight", "whole.bias":
        weights[name] = weights[name][kept]
    offset = hidden.mean(0) - regression @ hidden.mean(0)[kept]
    for layer in "second", "policy":
        weights[f"{layer}.bias"] = (
            weights[f"{layer}.bias"] + weights[f"{layer}.weight"] @ offset.float()
        )
        weights[f"{layer}.weight"] = weights[f"{layer}.weight"] @ regression.float()
    student = algorithms.PatternNet()
    student.load_state_dict(weights)
    return student


def loss_of(student: algorithms.PatternNet, teacher: PatternEvaluator, states: States) -> Tensor:
    """The teacher also sees each position under a second symmetry, which evens out some error."""
    turned = states.transformed(rng.integers(8, size=len(states)))
    logits, values, draws = map(torch.from_numpy, teacher.evaluate(states.records()))
    values = (values + torch.from_numpy(teacher.evaluate(turned.records())[1])) / 2
    outputs, masks = student(observed(states)), torch.from_numpy(states.masks())
    policy_loss = -(log_policy(logits, masks).exp() * log_policy(outputs.logits, masks)).sum(1)
    return (
        functional.mse_loss(outputs.values, values)
        + DRAW_WEIGHT * functional.binary_cross_entropy_with_logits(outputs.draw_logits, draws)
        + POLICY_WEIGHT * policy_loss.mean()
    )


def distilled(teacher: torch.nn.Module) -> algorithms.PatternNet:
    positions, evaluator = positions_of(teacher), PatternEvaluator(network_of(teacher))

    def draw(count: int) -> States:
        states = positions[rng.integers(len(positions), size=count)]
        return states.transformed(rng.integers(8, size=count))

    student = pruned(teacher, draw(_SAMPLE))
    schedule = OptimizerConfig(
        learning_rate=RATE, final_learning_rate=0, decay_from=0, decay_until=STEPS
    )
    optimizer = Optimizer(student, schedule, None)

    def backward() -> Tensor:
        student.zero_grad()
        (loss := loss_of(student, evaluator, draw(BATCH))).backward()
        return loss

    for step in range(STEPS):
        optimizer.begin(step)
        optimizer.step(backward)
    return student


if __name__ == "__main__":
    out, *teachers = sys.argv[1:]
    algorithms.save_module(distilled(mean_of(teachers)), out)
