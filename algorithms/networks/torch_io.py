"""Between a `Network`, which is plain arrays, and the torch module that it stands for."""

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from algorithms.networks.checkpoint import Architecture, ModuleFactory, Network
from algorithms.networks.modules import CompactNet, PatternNet, ResNet
from algorithms.options import Device
from uttt_env.errors import InputError, shown
from uttt_env.files import check_new_file, user_path
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array

_BUILT_IN = {"pattern": PatternNet, "compact": CompactNet, "resnet": ResNet}
_GENERATOR = threading.RLock()


def load_module(
    checkpoint: str | os.PathLike[str] = "packaged", module: ModuleFactory | str | None = None
) -> nn.Module:
    """A checkpoint, or a run's best one, as a torch module on the CPU, in evaluation mode.

    It takes float observations, and returns the logits, the values, and perhaps more. A network of
    your own needs its class again, as `module`, since a checkpoint holds no code.
    """
    return module_of(Network.load(checkpoint, module)).eval()


def save_module(module: nn.Module, path: str | os.PathLike[str], game: str | None = None) -> None:
    """Write a checkpoint that `az` plays. A module of your own is for `game`, by default uttt."""
    if not isinstance(module, nn.Module):
        raise InputError(f"save_module takes a torch module and then a path, not {shown(module)}")
    file = user_path(path)
    is_in_run = any((folder / "run.json").exists() for folder in file.absolute().parents[:2])
    check_new_file(file, may_exist=not is_in_run)
    built_in: Any = module
    if type(module) in _BUILT_IN.values():
        blank = Network(built_in.game, built_in.architecture, {})
    else:
        blank = Network(board_class(game or "uttt").game, Architecture(kind="custom"), {})
    blank.with_stored(weights_of(module)).save(file)


def new_module(network: Network, seed: int = 0) -> nn.Module:
    """A module of the network's kind, with fresh weights."""
    if network.factory is None and network.architecture.kind == "custom":
        raise InputError(
            "this network is a torch module of your own, and a checkpoint holds no code: "
            "give its class as module=, or as --module when training"
        )
    with seeded(seed):
        if network.factory is None:
            return _BUILT_IN[network.architecture.kind](network.game, network.architecture)
        module = network.factory()
        if not isinstance(module, nn.Module):
            raise InputError(f"module= must make a torch module, but it made {shown(module)}")
        kind = board_class(network.game)
        starts = torch.tensor(kind().observe()["observation"]).float().repeat(2, 1, 1, 1)
        with torch.no_grad():  # this also gives lazy layers their shapes
            policy_and_value(module.cpu().eval()(starts), len(starts), kind.num_actions)
        return module.train()


def module_of(network: Network) -> nn.Module:
    """A module with the network's weights. Shapes are checked before any memory is taken."""
    if network.factory is None and network.architecture.kind in _BUILT_IN:
        with torch.device("meta"):
            module = _BUILT_IN[network.architecture.kind](network.game, network.architecture)
    else:
        module = new_module(network)
    blank = module.state_dict()
    network.check_shapes({name: tuple(got.shape) for name, got in blank.items()})
    weights = {name: torch.tensor(network.tensors[name], dtype=blank[name].dtype) for name in blank}
    module.load_state_dict(weights, assign=network.factory is None)
    return module


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: as_array(tensor) for name, tensor in module.state_dict().items()}


def as_array(tensor: Tensor) -> Array:
    """A copy. NumPy has no bfloat16, so that becomes float32."""
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy().copy()


def policy_and_value(outputs: Any, rows: int, actions: int) -> tuple[Tensor, Tensor]:
    """The first two things that a module returned, checked."""
    given = outputs[:2] if isinstance(outputs, tuple | list) else [outputs]
    shapes = [
        list(each.shape) if isinstance(each, Tensor) else type(each).__name__ for each in given
    ]
    if shapes not in ([[rows, actions], [rows]], [[rows, actions], [rows, 1]]):
        raise InputError(
            f"a module must return logits [batch, {actions}] and values [batch], but for a batch "
            f"of {rows} it returned {' and '.join(map(str, shapes))}"
        )
    return given[0].float(), given[1].float().flatten()


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Meanwhile, torch's global generator is this thread's alone. Then it is put back."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with _GENERATOR, torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Meanwhile, torch computes on this many threads. Then its setting is put back."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def find_device(name: Device) -> torch.device:
    """`auto` is CUDA if there is any, then Apple's MPS, and otherwise the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available(), "cpu": 1}
    device = torch.device(next(filter(counts.get, counts)) if name == "auto" else name)
    if (device.index or 0) >= counts[device.type]:
        is_built = torch.version.cuda if device.type == "cuda" else torch.backends.mps.is_built()
        why = (
            f"finds {counts[device.type] or 'no'} such GPU" if is_built else "was built without it"
        )
        raise InputError(f"device '{name}' was asked for, but this torch {why}; use cpu or auto")
    return device
