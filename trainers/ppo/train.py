"""The PPO loop."""

import functools
import os
from collections.abc import Iterator, Sequence

import torch

from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.networks.devices import seeded
from algorithms.networks.packing import from_group
from algorithms.networks.torch_io import as_searched, module_of, uncompiled
from algorithms.policies.ppo import PPOPolicy
from trainers.core.config import ConfigSource
from trainers.core.dashboard import Entries
from trainers.core.learner import Learner, Loss
from trainers.core.optimizer import OptimizerFactory
from trainers.core.run import Run, RunStatus, Watcher
from trainers.core.start import open_learning_run, state_of
from trainers.evaluation.play import against_yardsticks
from trainers.evaluation.players import Player
from trainers.ppo.config import PPOConfig
from trainers.ppo.loss import Batch
from trainers.ppo.report import Report
from trainers.ppo.rollout import Rollout, SelfPlayGames, advantages_of
from trainers.workers import Workers
from uttt_env.games import state_class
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
    code = {"module": module, "loss": loss, "optimizer": optimizer}
    with open_learning_run("ppo", PPOConfig, config, run_dir, overrides, code, watcher) as (
        run,
        learner,
    ):
        _train(run, learner)
        return run.status


def _train(run: Run[PPOConfig], learner: Learner) -> None:
    config = run.config
    games, pool = SelfPlayGames(config, learner.device), _stored_pool(run, learner)
    if run.saved_tensors:
        games.go_on_from(run.saved_tensors)

    run.keep_checkpoint(0, as_searched(learner.snapshot()))
    for iteration in run.remaining_iterations():
        report, seed = Report(), derive_seed(config.seed, iteration)
        with learner.iteration(iteration) as curves, seeded(seed, learner.device):
            opponent = uncompiled(module_of(pool[int(torch.randint(len(pool), ()))]))
            for left in reversed(range(config.selfplay.rollouts)):
                rollout, last_values = games.play(learner.module, opponent.to(learner.device))
                report.add_rollout(rollout)
                for batch in _batches(rollout, last_values, config):
                    if not left:
                        report.add_batch(learner.module, batch)
                    # In the mode that played the moves, or dropout and batch norm alone would
                    # change their chances, which PPO would take for learning.
                    learner.step(batch, train_mode=False)
                _update_statistics(learner.module, rollout, config.learner.batch_size)
        entries = report.entries()

        network = learner.candidate()
        if iteration % config.pool.every == 0:
            pool = [*pool, network][-config.pool.size :]
        if run.is_due(iteration, config.eval.every):
            entries |= _measure(network, config)
        network.save(run.status.best)
        run.keep_checkpoint(iteration, network)
        opponents = {f"pool/{place}": member.tensors for place, member in enumerate(pool)}
        state = state_of(learner, **opponents) | games.stored()
        run.complete(report.games, curves | entries, state)


def _batches(rollout: Rollout, last_values: torch.Tensor, config: PPOConfig) -> Iterator[Batch]:
    """The learner's own moves, shuffled for each epoch."""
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
            yield Batch._make([observations.float(), *rest, config])


@torch.no_grad()
def _update_statistics(module: torch.nn.Module, rollout: Rollout, size: int) -> None:
    """Between rollouts, let batch norm and its like see the positions in training mode."""
    if next(module.buffers(), None) is not None:
        observations = rollout.observations.flatten(0, 1)
        module.train()(observations[torch.randperm(len(observations))[:size]].float())


def _stored_pool(run: Run[PPOConfig], learner: Learner) -> list[Network]:
    """The learner's earlier selves, oldest first. A new run has only its starting network."""
    network, pool = learner.snapshot(), list[Network]()
    while tensors := from_group(f"pool/{len(pool)}", run.saved_tensors):
        pool.append(network.with_stored(tensors))
    return pool or [network]


def _measure(network: Network, config: PPOConfig) -> Entries:
    ours = Player("ppo", functools.partial(PPOPolicy, network, device=config.device))
    start = state_class(config.game)(config.rules[0])
    with Workers(1) as workers:  # these matches are mostly Python, which threads only slow
        return against_yardsticks(ours, ("random", "mcts"), start, config.eval, workers)
