"""The AlphaZero loop."""

import os
import time
from collections.abc import Sequence

from algorithms.networks.evaluator import ModuleFactory
from trainers.az import report
from trainers.az.config import AZConfig, CustomAZConfig
from trainers.az.judge import Judge
from trainers.az.players import Players
from trainers.az.selfplay import self_play
from trainers.az.trainee import Trainee
from trainers.runs.config import ConfigSource
from trainers.runs.folder import open_run
from trainers.runs.run import Run, RunStatus, Watcher
from trainers.workers import Workers, open_workers
from uttt_env.kernels.rng import derive_seed


def train_az(
    config: ConfigSource = None,
    run_dir: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    *,
    module: ModuleFactory | None = None,
    watcher: Watcher | None = None,
) -> RunStatus:
    """Train a network in a new run, or go on with the one in `run_dir`.

    `config` is a YAML file or a mapping of the same keys, and `overrides` are `key=value`. `module`
    makes your own torch module, in place of the built-in networks. `watcher` is called at the
    start and after each iteration.
    """
    kind = AZConfig if module is None else CustomAZConfig
    if module is not None:
        overrides = (*overrides, "network.kind=custom")
    with open_run("az", kind, config, run_dir, overrides, watcher) as run:
        trainee, players = Trainee(run, module), Players(run.config, module)
        pool = run.config.workers
        with open_workers(pool.backend, pool.count, pool.address, players.gpus) as workers:
            _train(run, trainee, players, workers)
        return run.status


def _train(run: Run[AZConfig], trainee: Trainee, players: Players, workers: Workers) -> None:
    config, judge = run.config, Judge(players, workers)
    for iteration in run.remaining_iterations():
        play_seed, fit_seed, arena_seed = (derive_seed(config.seed, iteration, n) for n in range(3))

        started = time.perf_counter()
        games = self_play(trainee.best, players, play_seed, workers)
        entries = report.on_self_play(games, time.perf_counter() - started)

        trainee.buffer.add(iteration, games.samples, config.learner.window)
        entries |= trainee.learner.fit(trainee.buffer, iteration, fit_seed)

        candidate, is_promoted = trainee.learner.snapshot(), not config.arena.gating
        if iteration % config.arena.every == 0:
            score = judge.arena(candidate, trainee.best, arena_seed).score
            is_promoted |= score >= config.arena.promote_at
            entries["arena/score"] = score
        if is_promoted:
            trainee.best = candidate
        entries["arena/promotions"] = run.status.metrics.get("arena/promotions", 0) + is_promoted

        if run.is_due(iteration, config.eval.every):
            entries |= judge.measure(trainee.best)
        run.complete(len(games.results), entries, trainee.save(iteration))
        trainee.drop_old_samples()
