"""Between a `Network`, which is plain arrays, and the torch module that it stands for."""

import copy
import functools
import os
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.batched import checked_outputs
from algorithms.networks.checkpoint import (
    COMPILED,
    CUSTOM,
    Architecture,
    ModuleFactory,
    Network,
    plain_name,
)
from algorithms.networks.devices import seeded
from algorithms.networks.modules import CompactNet, PatternNet, ResNet, built_in
from algorithms.networks.packing import as_array, from_group, in_group, pack, unpack
from uttt_env.errors import InputError, short_repr
from uttt_env.files import check_new_file, user_path
from uttt_env.games import GivenGame, board_class, typed_game
from uttt_env.kernels.compiler import Array

_SAMPLE_GAMES = 6


def load_module(
    checkpoint: str | os.PathLike[str] = "packaged", module: ModuleFactory | str | None = None
) -> nn.Module:
    """A checkpoint, or a run's best one, as a torch module on the CPU, in evaluation mode.

    It takes float observations, and returns the logits, the values, and perhaps more. A network of
    your own needs its class again, as `module`, since a checkpoint holds no code. Without that, a
    subclass of `PatternNet` loads as its parent.
    """
    return module_of(Network.load(checkpoint, module)).eval()


def save_module(
    module: nn.Module, path: str | os.PathLike[str], game: GivenGame | None = None
) -> None:
    """Write a checkpoint that `az` plays. A module of your own is for `game`, by default uttt."""
    network, file = network_of(module, game_of(module) or game), user_path(path)
    is_in_run = any((folder / "run.json").exists() for folder in file.absolute().parents[:2])
    check_new_file(file, may_exist=not is_in_run)
    network.save(file)


def network_of(module: nn.Module, game: GivenGame | None = None) -> Network:
    """A copy of a module's weights. Only a built-in network knows its `game`."""
    if not isinstance(module, nn.Module):
        raise InputError(f"expected a torch module, not {short_repr(module)}")
    if not all(weights.isfinite().all() for weights in module.parameters()):
        raise InputError("some weights of the module are not finite")
    game = board_class(typed_game(game or game_of(module) or "uttt")).game
    if game_of(module) not in (None, game):
        raise InputError(f"the module plays {game_of(module)}, not {game}")
    return Network(game, architecture_of(module), {}).with_stored(weights_of(module))


def game_of(module: nn.Module) -> str | None:
    inner = getattr(module, COMPILED, module)
    return inner.game if isinstance(inner, PatternNet | CompactNet | ResNet) else None


def new_module(network: Network, seed: int = 0) -> nn.Module:
    """A module of the network's kind, with fresh weights."""
    if network.factory is None and network.architecture.kind == "custom":
        raise InputError(
            "this network is a torch module of your own, and a checkpoint holds no code: "
            "give its class as module=, or as --module when training"
        )
    with seeded(seed):
        if network.factory is None:
            return built_in(network.game, network.architecture)
        module = network.factory()
        if not isinstance(module, nn.Module):
            raise InputError(f"module= must make a torch module, but it made {short_repr(module)}")
        _answers(module.cpu(), network.game, rows=2)  # this also gives lazy layers their shapes
        return module.train()


def module_of(network: Network) -> nn.Module:
    """A module with the network's weights. Shapes are checked before any memory is taken."""
    is_built_in = network.factory is None and network.architecture.kind != "custom"
    if is_built_in:
        with torch.device("meta"):
            module = built_in(network.game, network.architecture)
    else:
        module = new_module(network)

    state, tensors = module.state_dict(), dict(network.tensors)
    blank = {key: got for key, got in state.items() if isinstance(got, Tensor)}
    for key in state.keys() - blank.keys():  # from `get_extra_state`
        state[key] = unpack(packed := from_group(plain_name(key), tensors))
        for name in in_group(plain_name(key), packed):
            del tensors[name]
    shapes = {plain_name(key): tuple(got.shape) for key, got in blank.items()}
    has_subclass_layers = is_built_in and network.architecture.runs_in_kernel
    replace(network, tensors=tensors).check_shapes(shapes, allow_more=has_subclass_layers)
    for key, got in blank.items():
        state[key] = torch.tensor(tensors[plain_name(key)], dtype=got.dtype)
    module.load_state_dict(state, assign=is_built_in)
    return module


def weights_of(module: nn.Module) -> dict[str, Array]:
    weights = {}
    for key, got in module.state_dict().items():
        if isinstance(got, Tensor):
            weights[plain_name(key)] = as_array(got)
        else:
            weights |= in_group(plain_name(key), pack(got, "the module's extra state"))
    return weights


def uncompiled(module: nn.Module) -> nn.Module:
    """The module, changed to run as it is written. Batches of ever new sizes would have it compiled
    again and again, and its answers would depend on the sizes that came before."""
    module = getattr(module, COMPILED, module)
    module._compiled_call_impl = None  # which `module.compile()` sets
    for name, child in list(module._modules.items()):
        module._modules[name] = child if child is None else uncompiled(child)
    return module


def architecture_of(module: nn.Module) -> Architecture:
    """That of a built-in network if the module plays just as one would, and otherwise `custom`.

    So a subclass may add layers and outputs, and is still baked into the search's kernel.
    """
    inner = getattr(module, COMPILED, module)
    if type(inner) is ResNet:
        return inner.architecture
    if not isinstance(inner, PatternNet | CompactNet):
        return CUSTOM
    if any(weights.dtype != torch.float32 for weights in inner.parameters()):
        inner = copy.deepcopy(inner).float()
    try:
        parent = module_of(Network(inner.game, inner.architecture, weights_of(inner)))
    except InputError:  # it has replaced some of its parent's layers
        return CUSTOM
    with seeded(0):
        pairs = zip(_answers(inner, inner.game), _answers(parent, inner.game), strict=False)
    agrees = all(torch.allclose(ours, parents, rtol=1e-4, atol=1e-4) for ours, parents in pairs)
    return inner.architecture if agrees else CUSTOM


def as_searched(network: Network) -> Network:
    """The network, marked to run in torch if its own module no longer plays as its parent does."""
    if network.factory is None or not network.architecture.runs_in_kernel:
        return network
    return replace(network, architecture=architecture_of(uncompiled(module_of(network))))


def check_answers(module: nn.Module, game: str) -> None:
    """Refuse a module that gives NaN, before something else is blamed for it."""
    with seeded(0):
        policies, values, *_ = _answers(module, game)
    for name, answers in ("logits", policies), ("values", values):
        if answers.isnan().any():
            raise InputError(f"the module gives {name} that are NaN, in positions of random games")


def policy_and_value(outputs: Any, rows: int, actions: int) -> tuple[Tensor, Tensor]:
    """The first two things that a module returned, checked."""
    logits, values = checked_outputs(outputs, rows, actions)
    return torch.as_tensor(logits).float(), torch.as_tensor(values).float().flatten()


def sample_positions(game: str) -> tuple[Tensor, Tensor]:
    """The observations and masks of some random games, under each rule set in turn."""
    observations, masks = _sample_positions(game)
    return torch.tensor(observations).float(), torch.tensor(masks).bool()


@functools.cache
def _sample_positions(game: str) -> tuple[Array, Array]:
    kind, rng, seen = board_class(game), np.random.default_rng(0), []
    for number in range(_SAMPLE_GAMES):
        state = kind(kind.rule_sets[number % len(kind.rule_sets)])
        while not state.is_over:
            seen.append(state.observe())
            state = state.play(rng.choice(state.legal_actions()))
    observations, masks = ([each[key] for each in seen] for key in ("observation", "action_mask"))
    return np.array(observations), np.array(masks)


@torch.no_grad()
def _answers(module: nn.Module, game: str, rows: int | None = None) -> list[Tensor]:
    """What the search would read on the sample: policies, values, and any logits of a draw."""
    observations, masks = (each[:rows] for each in sample_positions(game))
    modes = [(part, part.training) for part in module.modules()]
    device = next(module.parameters(), observations).device
    outputs = getattr(module, COMPILED, module).eval()(observations.to(device))
    for part, is_training in modes:
        part.training = is_training
    logits, values = (each.cpu() for each in policy_and_value(outputs, *masks.shape))
    draws = [outputs.draw_logits.float().cpu()] if hasattr(outputs, "draw_logits") else []
    legal = logits.clamp(min=-1e9).where(masks | logits.isnan(), -torch.inf)
    return [legal.softmax(dim=1), values, *draws]
