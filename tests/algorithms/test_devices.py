import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from algorithms.networks import devices, inference
from algorithms.networks.devices import find_device
from algorithms.networks.torch_io import module_of
from tests.helpers import small_network
from uttt_env import InputError


@pytest.fixture
def machine(monkeypatch):
    """Sets the GPUs that torch lists, and those of them that work."""

    def ones(size, device):
        if device.type not in working:
            raise RuntimeError("The NVIDIA driver on your system is too old\nPlease update it")
        return torch.zeros(size)

    def set_up(listed, works):
        working.extend(works)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int("cuda" in listed))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: "cuda" in listed)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in listed)
        monkeypatch.setattr(torch, "ones", ones)

    working = []
    monkeypatch.setattr(devices, "_fault_of", devices._fault_of.__wrapped__)
    return set_up


@pytest.mark.parametrize(
    ("listed", "works", "found"),
    [
        ([], [], "cpu"),
        (["mps"], ["mps"], "mps"),
        (["cuda"], ["cuda"], "cuda"),
        (["cuda"], [], "cpu"),
    ],
)
def test_auto_takes_the_first_device_that_works(machine, listed, works, found):
    machine(listed, works)
    assert find_device("auto").type == found


@pytest.mark.parametrize(
    ("listed", "cause"), [([], "finds no such GPU"), (["cuda"], "too old; use")]
)
def test_a_gpu_that_is_asked_for_and_cannot_be_used_is_named(machine, listed, cause):
    machine(listed, [])
    with pytest.raises(InputError, match=f"'cuda' was asked for.*{cause}"):
        find_device("cuda")


def test_threads_take_turns_on_apples_gpu(monkeypatch):
    busy, overlaps = threading.Lock(), []

    def forward(self, observations):
        overlaps.append(busy.locked())
        with busy:
            time.sleep(0.01)
        return torch.zeros(1, 82)

    def evaluate(model):
        model(np.zeros((1, 9, 9, 10), np.int8))

    as_mps = SimpleNamespace(type="mps")
    monkeypatch.setattr(inference, "exclusive", lambda device: devices.exclusive(as_mps))
    monkeypatch.setattr(inference.TorchModel, "forward", forward)
    models = [inference.TorchModel(module_of(small_network("resnet")), "cpu") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(evaluate, models))
    assert overlaps == [False] * 4
