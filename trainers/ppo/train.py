"""The PPO loop."""

import functools
import os
import time
from collections.abc import Sequence

import torch

from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.networks.torch_io import module_of
from algorithms.policies.ppo import PPOPolicy
from trainers.learning.learner import Learner, Loss, OptimizerFactory
from trainers.learning.start import group_in, open_learning_run, state_of
from trainers.matches.play import Entrant
from trainers.ppo.config import PPOConfig
from trainers.ppo.loss import Batch, default_loss
from trainers.ppo.rollout import Games, Rollout, advantages_of
from trainers.runs.config import ConfigSource
from trainers.runs.dashboard import Entries
from trainers.runs.run import Run, RunStatus, Watcher
from trainers.runs.yardsticks import against_yardsticks
from trainers.workers import Workers
from uttt_env import State
from uttt_env.kernels.rng import derive_seed


def train_ppo(
    config: ConfigSource = None,
    run_dir: str | os.PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    *,
    module: ModuleFactory | str | None = None,
    loss: Loss | str | None = None,
    optimizer: OptimizerFactory | str | None = None,
    watcher: Watcher | None = None,
) -> RunStatus:
    """Train a network by masked PPO in a new run, or go on with the one in `run_dir`.

    The arguments are those of `train_az`, but a loss is given PPO's batch.
    """
    with open_learning_run(
        *("ppo", PPOConfig, default_loss, config, run_dir, overrides),
        module=module,
        loss=loss,
        optimizer=optimizer,
        watcher=watcher,
    ) as (run, learner):
        _train(run, learner)
        return run.status


def _train(run: Run[PPOConfig], learner: Learner) -> None:
    config, games, pool = run.config, Games(run.config, learner.device), _stored_pool(run, learner)
    if run.saved_tensors:
        games.go_on_from(run.saved_tensors["observations"])

    run.keep_checkpoint(0, learner.snapshot())
    for iteration in run.remaining_iterations():
        started, tallies = time.perf_counter(), []
        with learner.iteration(iteration, derive_seed(config.seed, iteration)) as curves:
            rival = module_of(pool[int(torch.randint(len(pool), ()))]).to(learner.device)
            for _ in range(config.selfplay.rollouts):
                rollout, last_values = games.play(learner.module, rival)
                _learn(learner, rollout, last_values, config)
                tallies.append(_tally(rollout))
        finished, entries = _report(torch.stack(tallies), time.perf_counter() - started)

        network = learner.candidate()
        if iteration % config.pool.every == 0:
            pool = [*pool, network][-config.pool.size :]
        if run.is_due(iteration, config.eval.every):
            entries |= _measure(network, config)
        network.save(run.status.best)
        run.keep_checkpoint(iteration, network)
        rivals = {f"pool/{place}": member.tensors for place, member in enumerate(pool)}
        state = state_of(learner, **rivals) | {"observations": games.observations}
        run.complete(finished, curves | entries, state)


def _learn(
    learner: Learner, rollout: Rollout, last_values: torch.Tensor, config: PPOConfig
) -> None:
    play = config.selfplay
    advantages = advantages_of(rollout, last_values, play.gamma, play.gae_lambda)
    columns = [
        each.flatten(0, 1) for each in (*rollout[:4], advantages, advantages + rollout.values)
    ]
    own = rollout.is_own.flatten().nonzero()[:, 0]
    batches = round(len(own) / config.learner.batch_size) or 1
    for _ in range(config.learner.epochs if len(own) else 0):
        for rows in own[torch.randperm(len(own))].tensor_split(batches):
            observations, *rest = (column.index_select(0, rows) for column in columns)
            learner.step(Batch._make([observations.float(), *rest, config]))


def _stored_pool(run: Run[PPOConfig], learner: Learner) -> list[Network]:
    """The learner's earlier selves, oldest first. A new run has only its starting network."""
    network, pool = learner.snapshot(), list[Network]()
    while tensors := group_in(run.saved_tensors, f"pool/{len(pool)}"):
        pool.append(network.with_stored(tensors))
    return pool or [network]


def _tally(rollout: Rollout) -> torch.Tensor:
    draws = rollout.ended & (rollout.rewards == 0)
    counts = (
        rollout.ended.sum(),
        draws.sum(),
        rollout.ended.numel(),
        -rollout.log_probabilities.sum(),
    )
    return torch.tensor([float(count) for count in counts])


def _report(tallies: torch.Tensor, seconds: float) -> tuple[int, Entries]:
    games, draws, moves, surprise = tallies.sum(dim=0).tolist()
    entries = {
        "selfplay/games_per_second": games / seconds,
        "selfplay/moves_per_second": moves / seconds,
        "train/entropy": surprise / moves,
    }
    if games:
        entries |= {"selfplay/game_length": moves / games, "selfplay/draws": draws / games}
    return round(games), entries


def _measure(network: Network, config: PPOConfig) -> Entries:
    ours = Entrant("ppo", functools.partial(PPOPolicy, network, device=config.device))
    with Workers(1) as workers:  # these matches are mostly Python, which threads only slow
        return against_yardsticks(
            ours, ("random", "mcts"), State(config.rules[0]), config.eval, workers
        )
