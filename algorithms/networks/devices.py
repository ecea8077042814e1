"""Where torch computes, and its process-wide state: threads, random numbers and Apple's GPU."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from algorithms.options import Device
from uttt_env.errors import InputError

_GENERATOR, _MPS = threading.RLock(), threading.RLock()


def find_device(name: Device) -> torch.device:
    """`auto` is the first of CUDA, Apple's MPS and the CPU that works."""
    if name == "auto":
        return torch.device(next(each for each in ("cuda", "mps", "cpu") if not _fault_of(each)))
    if fault := _fault_of(name):
        raise InputError(f"device '{name}' was asked for, but {fault}; use cpu or auto")
    return torch.device(name)


@functools.cache
def _fault_of(name: str) -> str | None:
    """A GPU that torch lists may still have too old a driver, or be too old for this build."""
    device = torch.device(name)
    if device.type == "cpu":
        return None
    backend: Any = torch.backends.mps if device.type == "mps" else torch.cuda
    with warnings.catch_warnings(action="ignore"):
        if not backend.is_available():
            return "this torch finds no such GPU that it can use"
        try:
            with exclusive(device):
                torch.ones(1, device=device).add(1).item()
        except (RuntimeError, AssertionError) as error:
            return f"it does not work: {str(error).splitlines()[0]}"
    return None


def exclusive(device: torch.device) -> contextlib.AbstractContextManager[object]:
    """Around all work on a device. MPS aborts or hangs if two threads use it at once."""
    return _MPS if device.type == "mps" else contextlib.nullcontext()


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
