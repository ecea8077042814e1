"""The AlphaZero loop."""

import functools
import os
from collections.abc import Sequence

import torch

from algorithms.networks.checkpoint import ModuleFactory, Network, module_factory
from algorithms.networks.torch_io import torch_threads
from trainers.az import report
from trainers.az.config import AZConfig
from trainers.az.evaluation import measure, play_arena
from trainers.az.learner import OptimizerFactory
from trainers.az.loss import Loss
from trainers.az.selfplay import Games, self_play
from trainers.az.state import TrainingState, untrained_network
from trainers.runs.code import check_labels, function_of, labels
from trainers.runs.config import ConfigSource
from trainers.runs.dashboard import Entries
from trainers.runs.folder import open_run
from trainers.runs.run import Run, RunStatus, Watcher
from trainers.workers import Workers, open_workers
from trainers.workers.background import in_background
from uttt_env.kernels.rng import derive_seed

_PLAYING, _LEARNING, _ARENA = range(3)  # each has a seed of its own in each iteration
_GPU_SHARE = 0.25  # of a Ray worker whose network runs in torch


def train_az(
    config: ConfigSource = None,
    run_dir: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    *,
    module: ModuleFactory | str | None = None,
    loss: Loss | str | None = None,
    optimizer: OptimizerFactory | str | None = None,
    watcher: Watcher | None = None,
) -> RunStatus:
    """Train a network in a new run, or go on with the one in `run_dir`.

    `config` is a YAML file or a mapping of the same keys, and `overrides` are `key=value`.

    `module()` makes your own torch module, `loss(module, batch)` returns named terms to minimise,
    and `optimizer(parameters)` makes a torch optimiser. Each may be named as `package.file.name`.
    `watcher(status)` is called at the start and after each iteration, and a mapping that it returns
    after one is logged.
    """
    factory = module_factory(module)
    learning = function_of("loss", loss), function_of("optimizer", optimizer)
    code = {"module": module, "loss": loss, "optimizer": optimizer}
    overrides = [*overrides, *labels(code), *(["network.kind=custom"] if module else [])]

    def check(config: AZConfig) -> None:
        check_labels(dict(config.code), code)
        untrained_network(config, factory)

    with open_run("az", AZConfig, config, run_dir, overrides, watcher, check) as run:
        state = TrainingState(run, untrained_network(run.config, factory), *learning)
        with torch_threads(torch.get_num_threads()), _open_workers(run.config) as workers:
            _train(run, state, workers)
        return run.status


def _train(run: Run[AZConfig], state: TrainingState, workers: Workers) -> None:
    config, next_games = run.config, None

    def play(network: Network, iteration: int) -> Games:
        return self_play(network, config, derive_seed(config.seed, iteration, _PLAYING), workers)

    run.keep_checkpoint(0, state.best)
    for iteration in run.remaining_iterations():
        games, next_games = next_games or play(state.player, iteration), None
        state.buffer.add(iteration, games.samples, config.learner.window)

        seed = derive_seed(config.seed, iteration, _LEARNING)
        learn = functools.partial(state.learner.fit, state.buffer, iteration, seed)
        if config.overlaps and iteration < config.iterations:
            with in_background(learn) as learning:
                next_games = play(state.best, iteration + 1)
                entries = learning.result()
        else:
            entries = learn()

        previous = state.best
        result, scores = _challenge(run, state, iteration, workers)
        state.player = previous if config.overlaps else state.best
        if run.is_due(iteration, config.eval.every):
            scores |= measure(state.learner.candidate(), config, workers)
        entries |= report.on_self_play(games) | scores
        run.complete(len(games.results), entries, state.save(iteration, result))
        state.drop_old_samples()


def _challenge(
    run: Run[AZConfig], state: TrainingState, iteration: int, workers: Workers
) -> tuple[Network, Entries]:
    """Let what was just learned challenge the best network. Return the run's result so far."""
    arena, candidate, entries = run.config.arena, state.learner.candidate(), Entries()
    is_better = not arena.gating
    if run.is_due(iteration, arena.every):
        seed = derive_seed(run.config.seed, iteration, _ARENA)
        entries["arena/score"] = play_arena(candidate, state.best, run.config, seed, workers).score
        is_better |= entries["arena/score"] >= arena.promote_at
    entries["arena/promotions"] = state.promotions + is_better
    # A match that is held only because the run ends must not sway a run that is resumed from here.
    if is_better and (not arena.gating or iteration % arena.every == 0):
        state.best, state.promotions = candidate, state.promotions + 1
    return candidate if is_better else state.best, entries


def _open_workers(config: AZConfig) -> Workers:
    pool, wants_gpu = config.workers, not config.network.runs_in_kernel and config.device != "cpu"
    return open_workers(pool.backend, pool.count, pool.address, _GPU_SHARE * wants_gpu)
