"""The AlphaZero loop."""

import functools
import os
from collections.abc import Sequence

from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.search.budget import cancellable_pool
from trainers.az.config import AZConfig
from trainers.az.evaluation import measure, on_self_play, play_arena
from trainers.az.fit import fit
from trainers.az.selfplay import SelfPlayResult, self_play
from trainers.az.state import TrainingState
from trainers.core.config import ConfigSource
from trainers.core.dashboard import Entries
from trainers.core.learner import Loss
from trainers.core.optimizer import OptimizerFactory
from trainers.core.run import Run, RunStatus, Watcher
from trainers.core.start import open_learning_run
from trainers.workers import Workers, open_workers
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
    code = {"module": module, "loss": loss, "optimizer": optimizer}
    with open_learning_run("az", AZConfig, config, run_dir, overrides, code, watcher) as (
        run,
        learner,
    ):
        state = TrainingState(run, learner)
        with _open_workers(run.config) as workers:
            _train(run, state, workers)
        return run.status


def _train(run: Run[AZConfig], state: TrainingState, workers: Workers) -> None:
    config, next_games = run.config, None

    def play(network: Network, iteration: int) -> SelfPlayResult:
        return self_play(network, config, derive_seed(config.seed, iteration, _PLAYING), workers)

    run.keep_checkpoint(0, state.best)
    for iteration in run.remaining_iterations():
        games, next_games = next_games or play(state.player, iteration), None
        state.buffer.add(iteration, games.samples, config.learner.window)

        seed = derive_seed(config.seed, iteration, _LEARNING)
        learn = functools.partial(fit, state.learner, state.buffer, config, iteration, seed)
        if config.overlaps and iteration < config.iterations:
            with cancellable_pool(1) as background:
                learning = background.submit(learn)
                next_games = play(state.best, iteration + 1)
                entries = learning.result()
        else:
            entries = learn()

        previous, candidate = state.best, state.learner.candidate()
        result, scores = _challenge(run, state, candidate, iteration, workers)
        state.player = previous if config.overlaps else state.best
        if run.is_due(iteration, config.eval.every):
            scores |= measure(candidate, config, workers)
        entries |= on_self_play(games) | scores
        result.save(run.status.best)
        run.keep_checkpoint(iteration, candidate)
        run.complete(len(games.results), entries, state.save(iteration))
        state.drop_old_samples()


def _challenge(
    run: Run[AZConfig], state: TrainingState, candidate: Network, iteration: int, workers: Workers
) -> tuple[Network, Entries]:
    """Let what was just learned challenge the best network. Return the run's result so far."""
    arena, entries = run.config.arena, Entries()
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
    pool = config.workers
    wants_gpu = not config.architecture.runs_in_kernel and config.device != "cpu"
    return open_workers(pool.backend, pool.count, pool.address, _GPU_SHARE * wants_gpu)
