"""One step of REINFORCE with a baseline."""

from dataclasses import replace

import numpy as np

from algorithms.linear.model import LinearModel
from trainers.linear.config import LinearConfig
from trainers.linear.selfplay import Experience
from trainers.runs.dashboard import Entries
from uttt_env.kernels.compiler import Array


def reinforce(
    model: LinearModel, experience: Experience, config: LinearConfig, iteration: int
) -> tuple[LinearModel, Entries]:
    """Make moves likelier by how much better their games ended than the baseline expected.

    The step is scaled by how much each mix of features varies (the natural gradient), so that a
    rare feature learns as fast as a common one. The baseline moves towards a least-squares fit.
    """
    learner, games = config.learner, config.selfplay.games
    gradients, states = experience.gradients.astype(float), experience.states.astype(float)
    errors = experience.results - states @ model.baseline
    advantages = experience.results - (states @ model.baseline).clip(-1, 1)

    rate = learner.learning_rate / (1 + (iteration - 1) / learner.halved_after)
    gradient = advantages @ gradients / games - learner.weight_decay * model.weights
    damping = learner.damping + rate * learner.weight_decay  # so that decay never overshoots
    step = rate * _scaled(gradient, gradients, games, damping)
    refit = learner.baseline_rate * _scaled(errors @ states / games, states, games, learner.damping)

    entries = {
        "learner/baseline_error": float(np.mean(advantages**2)),
        "learner/entropy": float(experience.surprises.mean()),
        "learner/step": float(np.linalg.norm(step)),
    }
    return replace(model, weights=model.weights + step, baseline=model.baseline + refit), entries


def _scaled(gradient: Array, rows: Array, games: int, damping: float) -> Array:
    return np.linalg.solve(rows.T @ rows / games + damping * np.eye(len(gradient)), gradient)
