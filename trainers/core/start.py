"""How a run that trains a torch network begins or goes on, and how its learner is stored."""

import contextlib
import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch

from algorithms.networks.checkpoint import (
    CUSTOM,
    LAYERS,
    ModuleFactory,
    Network,
    module_factory,
)
from algorithms.networks.devices import torch_threads
from algorithms.networks.modules import CompactNet, PatternNet
from algorithms.networks.packing import from_group, in_group
from algorithms.networks.torch_io import (
    architecture_of,
    check_answers,
    module_of,
    new_module,
    uncompiled,
    weights_of,
)
from trainers.core.config import ConfigSource
from trainers.core.folder import open_trainer_run, saved_config
from trainers.core.learner import IN_TORCH, Learner, default_loss
from trainers.core.network_config import NetworkConfig, NetworkSection
from trainers.core.run import Run, Watcher
from uttt_env.errors import InputError, short_repr
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import derive_seed
from uttt_env.user_code import resolve

Config = TypeVar("Config", bound=NetworkConfig)

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def open_learning_run(
    trainer: str,
    kind: type[Config],
    config: ConfigSource,
    run_dir: str | os.PathLike[str] | None,
    overrides: Sequence[str],
    code: Mapping[str, Any],
    watcher: Watcher | None,
) -> Iterator[tuple[Run[Config], Learner]]:
    """Like `open_trainer_run`, with the learner: fresh, or as last saved.

    `code` has what the caller gave as `module`, `loss` and `optimizer`.
    """
    factory, loss = module_factory(code["module"]), function_of("loss", code["loss"])
    functions = loss or default_loss, function_of("optimizer", code["optimizer"])

    def resolve(given: Config, stored: Config | None) -> Config:
        check_labels(dict(given.code), code)
        resolved = resolve_network(given, stored, factory)
        if stored is None:  # so that a mistake in the start or the module leaves no folder
            network = _first_network(resolved, factory)
            if factory:
                check_answers(uncompiled(module_of(network)), network.game)
        return resolved

    overrides = [*overrides, *labels(code)]
    with open_trainer_run(trainer, kind, config, run_dir, overrides, watcher, resolve) as run:
        if saved := run.saved_tensors:
            blank = Network(run.config.game, run.config.architecture, {}, factory)
            learner = Learner(
                blank.with_stored(from_group("learner", saved)), run.config, *functions
            )
            stored_rate = saved_config(run.path, kind).learner.learning_rate
            learner.optimizer.restore(from_group("optimiser", saved), stored_rate)
        else:
            learner = Learner(_first_network(run.config, factory), run.config, *functions)
        with torch_threads(torch.get_num_threads()):  # which the run's players may change
            yield run, learner


def resolve_network(config: Config, stored: Config | None, factory: ModuleFactory | None) -> Config:
    """Fill in `network`, the only settings that follow from anything else.

    The network is a resumed run's own, or else the module's, or else that of `start_from`, or else
    the game's default. The keys that were given are laid over that, except for the default
    width, and for a section that only repeats the defaults, as in `az.yaml`.
    """
    wanted = config.network.model_dump(exclude_defaults=True)
    if wanted or config.network.model_fields_set != set(NetworkSection.model_fields):
        wanted |= config.network.model_dump(include={"blocks", "channels"}, exclude_unset=True)
    if stored:
        base = stored.architecture
    elif factory:
        module = uncompiled(new_module(Network(config.game, CUSTOM, {}, factory)))
        base = CUSTOM if wanted.get("kind") == "custom" else architecture_of(module)
        if base == CUSTOM and isinstance(module, PatternNet | CompactNet) and "kind" not in wanted:
            _log.warning(IN_TORCH)
        if base.runs_in_kernel and wanted.get("hidden", base.hidden) != base.hidden:
            raise InputError(
                f"network.hidden is {wanted['hidden']}, but the module has {base.hidden} units; "
                f"set its width in its code, with super().__init__(hidden={wanted['hidden']})"
            )
    elif start := config.starting_network():
        base = start.architecture
    else:
        base = config.architecture

    if factory:
        wanted.pop("kind", None)
    elif "hidden" in config.network.model_fields_set and config.network.hidden > base.hidden:
        wanted["hidden"] = config.network.hidden
    return config.with_network(base.model_dump() | wanted)


def untrained_network(config: NetworkConfig, factory: ModuleFactory | None = None) -> Network:
    blank = Network(config.game, config.architecture, {}, factory)
    return replace(blank, tensors=weights_of(new_module(blank, derive_seed(config.seed, 0))))


def state_of(learner: Learner, **others: Mapping[str, Array]) -> dict[str, Array]:
    """The tensors for a run's state: the learner's, and those of `others`, as `group/name`."""
    groups = {"learner": learner.snapshot().tensors, "optimiser": learner.optimizer.arrays()}
    named = (in_group(group, tensors) for group, tensors in (groups | others).items())
    return {name: tensor for tensors in named for name, tensor in tensors.items()}


def _first_network(config: NetworkConfig, factory: ModuleFactory | None) -> Network:
    """The weights of `start_from`, where there are any. Any further hidden units are fresh, and
    nothing reads them at first."""
    fresh, start = untrained_network(config, factory), config.starting_network()
    if start is None:
        return fresh
    if factory is None:
        config.check_fits(start)
    if not start.architecture.runs_in_kernel:
        return fresh.with_stored(start.tensors)

    layers = LAYERS[start.architecture.kind](start.game, start.architecture.hidden)
    tensors = {name: tensor.copy() for name, tensor in fresh.tensors.items()}
    for name, known in start.tensors.items():
        room = tensors.get(name, np.empty(()))
        if (
            name in tensors
            and room.ndim == known.ndim
            and np.all(np.less_equal(known.shape, room.shape))
        ):
            if known.shape[1:] != room.shape[1:]:
                room[:] = 0
            room[tuple(map(slice, known.shape))] = known
        elif name.rpartition(".")[0] in layers:  # and not one that a subclass added
            raise InputError(
                f"start_from: {config.start_from} is a {start.architecture.kind} network of "
                f"{start.architecture.hidden} units, so the module must be a subclass of that "
                f"network with super().__init__(hidden={start.architecture.hidden})"
            )
    return fresh.with_stored(tensors)


def function_of(role: str, given: Callable[..., Any] | str | None) -> Callable[..., Any] | None:
    """What a caller gave for a role such as `loss`: a function, or the name of one."""
    function = resolve(given) if isinstance(given, str) else given
    if function is not None and not callable(function):
        raise InputError(f"{role}= wants a function, not {short_repr(given)}")
    return function


def labels(code: Mapping[str, Any]) -> list[str]:
    """Overrides that name the code given for each role."""
    return [
        f"code.{role}={json.dumps(name_of(got))}" for role, got in code.items() if got is not None
    ]


def check_labels(stored: Mapping[str, str | None], code: Mapping[str, Any]) -> None:
    """Refuse to go on silently with the built-in piece in place of the caller's own."""
    for role, label in stored.items():
        if label is not None and code[role] is None:
            way_back = "" if role == "module" else f", or --set code.{role}=null for the built-in"
            raise InputError(
                f"this run has its own {role}, {short_repr(label)}, and a run holds no code: "
                f"give it again with --{role} or {role}={way_back}"
            )


def name_of(given: Any) -> str:
    if isinstance(given, str):
        return given
    named = getattr(given, "func", given)  # of a partial
    named = named if hasattr(named, "__qualname__") else type(named)
    return f"{named.__module__}.{named.__qualname__}"
