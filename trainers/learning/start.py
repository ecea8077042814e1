"""How a run that trains a torch network begins or goes on, and how its learner is stored."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import torch

from algorithms.networks.checkpoint import (
    ModuleFactory,
    Network,
    add_tactical_inputs,
    module_factory,
)
from algorithms.networks.torch_io import new_module, torch_threads, weights_of
from trainers.learning.code import check_labels, function_of, labels
from trainers.learning.config import NetworkConfig
from trainers.learning.learner import Learner, Loss, OptimizerFactory
from trainers.learning.optimizer_state import optimizer_arrays, restore_optimizer
from trainers.runs.config import ConfigSource
from trainers.runs.folder import open_run
from trainers.runs.run import Run, Watcher
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import derive_seed

Config = TypeVar("Config", bound=NetworkConfig)


@contextlib.contextmanager
def open_learning_run(
    trainer: str,
    kind: type[Config],
    default_loss: Loss,
    config: ConfigSource,
    run_dir: str | os.PathLike[str] | None,
    overrides: Sequence[str],
    *,
    module: ModuleFactory | str | None,
    loss: Loss | str | None,
    optimizer: OptimizerFactory | str | None,
    watcher: Watcher | None,
) -> Iterator[tuple[Run[Config], Learner]]:
    """Like `open_run`, with the caller's own code, and the learner: fresh, or as last saved."""
    factory = module_factory(module)
    functions = function_of("loss", loss) or default_loss, function_of("optimizer", optimizer)
    code = {"module": module, "loss": loss, "optimizer": optimizer}
    overrides = [*overrides, *labels(code), *(["network.kind=custom"] if module else [])]

    def check(config: Config) -> None:
        check_labels(dict(config.code), code)
        untrained_network(config, factory)

    with open_run(trainer, kind, config, run_dir, overrides, watcher, check) as run:
        network, saved = untrained_network(run.config, factory), run.saved_tensors
        if saved:
            network = network.with_stored(group_in(saved, "learner"))
        elif start := run.config.starting_network():
            network = network.with_stored(_widened(start, network))
        learner = Learner(network, run.config, *functions)
        if saved:
            restore_optimizer(learner.optimizer, _optimizer_state(run.config, saved))
        with torch_threads(torch.get_num_threads()):  # which the run's players may change
            yield run, learner


def untrained_network(config: NetworkConfig, factory: ModuleFactory | None = None) -> Network:
    blank = Network(config.game, config.network, {}, factory)
    return replace(blank, tensors=weights_of(new_module(blank, derive_seed(config.seed, 0))))


def state_of(learner: Learner, **others: Mapping[str, Array]) -> dict[str, Array]:
    """The tensors for a run's state: the learner's, and those of `others`, as `group/name`."""
    own = {"learner": learner.snapshot().tensors, "optimiser": optimizer_arrays(learner.optimizer)}
    groups = own | others
    return {f"{group}/{name}": got for group in groups for name, got in groups[group].items()}


def group_in(tensors: Mapping[str, Array], group: str) -> dict[str, Array]:
    prefix = f"{group}/"
    return {key.removeprefix(prefix): got for key, got in tensors.items() if key.startswith(prefix)}


def _widened(start: Network, fresh: Network) -> dict[str, Array]:
    """`start`'s weights, with any further hidden units of `fresh`, which nothing reads at first."""
    if not start.architecture.runs_in_kernel:
        return start.tensors
    tensors = {name: tensor.copy() for name, tensor in fresh.tensors.items()}
    for name, known in start.tensors.items():
        if known.shape[1:] != tensors[name].shape[1:]:
            tensors[name][:] = 0
        tensors[name][tuple(map(slice, known.shape))] = known
    return tensors


def _optimizer_state(config: NetworkConfig, saved: Mapping[str, Array]) -> dict[str, Array]:
    tensors = group_in(saved, "optimiser")
    if config.network.kind == "compact":
        add_tactical_inputs(config.game, tensors, "0.exp_avg")
        add_tactical_inputs(config.game, tensors, "0.exp_avg_sq", "mean")  # or steps leap
    return tensors
