"""The loop of the linear learner."""

import functools
import os
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from algorithms.linear import LinearModel
from algorithms.policies.linear import LinearPolicy
from trainers.core.config import ConfigSource
from trainers.core.dashboard import Entries
from trainers.core.folder import open_trainer_run
from trainers.core.run import Run, RunStatus, Watcher
from trainers.evaluation.play import against_yardsticks, play_match
from trainers.evaluation.players import Player
from trainers.linear.config import LinearConfig
from trainers.linear.selfplay import Experience, self_play
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import derive_seed

_PARTS = ("weights", "baseline")


def train_linear(
    config: ConfigSource = None,
    run_dir: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    *,
    watcher: Watcher | None = None,
) -> RunStatus:
    """Train a linear policy in a new run, or go on with the one in `run_dir`.

    The arguments are those of `train_az`.
    """
    with open_trainer_run("linear", LinearConfig, config, run_dir, overrides, watcher) as run:
        with Workers(1) as workers:  # these matches are mostly Python, which threads only slow
            _train(run, workers)
        return run.status


def _train(run: Run[LinearConfig], workers: Workers) -> None:
    config, start = run.config, state_class(run.config.game)(run.config.rules)
    model, best = _restored(run, "learner"), _restored(run, "best")
    match = functools.partial(play_match, start=start, workers=workers, openings=0)
    run.keep_checkpoint(0, model)
    for iteration in run.remaining_iterations():
        play_seed, arena_seed = (derive_seed(config.seed, iteration, n) for n in range(2))

        started = time.perf_counter()
        experience = self_play(model, start, config.selfplay.games, play_seed)
        seconds = time.perf_counter() - started
        model, entries = reinforce(model, experience, config, iteration)

        score = match(_entrant(model), _entrant(best), games=config.arena.games, seed=arena_seed)
        if is_promoted := score.score >= config.arena.promote_at:
            best = model
        entries |= _weight_curves(model) | {
            "selfplay/games_per_second": config.selfplay.games / seconds,
            "selfplay/game_length": len(experience.results) / config.selfplay.games,
            "arena/score": score.score,
            "arena/promotions": run.status.metrics.get("arena/promotions", 0) + is_promoted,
        }
        if run.is_due(iteration, config.eval.every):
            names = ("random", "mcts")
            entries |= against_yardsticks(
                _entrant(model), names, start, config.eval, workers, plies=0
            )

        best.save(run.status.best)
        run.keep_checkpoint(iteration, model)
        run.complete(config.selfplay.games, entries, _tensors(learner=model, best=best))


def _entrant(model: LinearModel) -> Player:
    return Player("linear", functools.partial(LinearPolicy, model))


def _weight_curves(model: LinearModel) -> Entries:
    named = zip(model.features.moves, model.weights.tolist(), strict=True)
    return {f"weights/{name}": weight for name, weight in named}


def _tensors(**models: LinearModel) -> dict[str, Array]:
    return {f"{role}/{part}": getattr(models[role], part) for role in models for part in _PARTS}


def _restored(run: Run[LinearConfig], role: str) -> LinearModel:
    model = LinearModel.untrained(run.config.game)
    if not run.saved_tensors:
        return model
    weights, baseline = (run.saved_tensors.get(f"{role}/{part}", np.empty(0)) for part in _PARTS)
    if (weights.shape, baseline.shape) != (model.weights.shape, model.baseline.shape):
        raise InputError(f"{run.path} was trained with other features; start a new run")
    return replace(model, weights=weights, baseline=baseline)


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
        "learner/entropy": float(experience.neg_log_probs.mean()),
        "learner/step": float(np.linalg.norm(step)),
    }
    return replace(model, weights=model.weights + step, baseline=model.baseline + refit), entries


def _scaled(gradient: Array, rows: Array, games: int, damping: float) -> Array:
    return np.linalg.solve(rows.T @ rows / games + damping * np.eye(len(gradient)), gradient)
