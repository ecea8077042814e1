"""How much of a ResNet's speed the batched search keeps: on a GPU if there is one."""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from algorithms import AZPolicy
from algorithms.networks.checkpoint import Network
from algorithms.networks.inference import TorchModel
from algorithms.networks.torch_io import module_of
from scripts.benchmarks.harness import ROOT, Figure, rates, ratio
from trainers.az.config import AZConfig
from trainers.az.selfplay import self_play
from trainers.core.config import read_layers
from trainers.core.start import untrained_network
from trainers.workers import Workers
from uttt_env import State


def preset(*overrides: str) -> tuple[AZConfig, Network]:
    config = AZConfig.from_settings(*read_layers(ROOT / "configs" / "az_resnet.yaml", overrides))
    return config, untrained_network(config)


def bare(model: TorchModel, device: str, batch: int) -> Callable[[], float]:
    """The network alone, on inputs that are already there."""
    observations = (torch.rand(batch, *State.observation_shape) < 0.2).to(device, torch.int8)
    step: Callable[[], Any] = functools.partial(model.forward, observations)
    step()

    def repeat() -> float:
        for _ in range(500):
            step()
        torch.ones(1, device=device).cpu()  # waits for the GPU
        return 500 * batch

    return repeat


def keeps_up(config: AZConfig, network: Network, threads: int, repeats: int) -> Iterator[Figure]:
    batch, games = config.parallel_games(network.architecture), config.selfplay.games
    leaves: list[int] = []

    def play() -> float:
        rows: list[int] = []
        forward = TorchModel.forward

        def counted(model: TorchModel, observations: torch.Tensor) -> object:
            rows.append(len(observations))
            return forward(model, observations)

        with mock.patch.object(TorchModel, "forward", counted):
            self_play(network, config, 0, workers)
        leaves.append(sum(rows))
        return leaves[-1]

    with Workers(threads) as workers:
        play()
        torch.set_num_threads(1)
        model = TorchModel(module_of(network), config.device)
        alone = bare(model, config.device, batch)
        ours, baseline = rates(play, alone, repeats=repeats, clock=time.perf_counter)
    what = f"{config.network.blocks}×{config.network.channels} on {config.device}, batch {batch}"
    yield ratio(f"{what}: self-play leaves a second, to the bare network", ours, baseline)
    yield Figure(f"{what}: games a second", f"{ours / leaves[0] * games:,.1f}")


def one_move() -> Figure:
    _, network = preset("network.blocks=10", "network.channels=160")
    torch.set_num_threads(2)
    with tempfile.TemporaryDirectory() as folder:
        network.save(path := Path(folder, "resnet.safetensors"))
        policies = [AZPolicy(800, checkpoint=path, device="cpu", batch=size) for size in (16, 1)]
    moves = (functools.partial(lambda az: az.analyze(State()).nodes, az) for az in policies)
    batched, single = rates(*moves, repeats=1, clock=time.perf_counter)
    return ratio("10×160, 800 simulations a move: a second, batched to singly", batched, single)


def run() -> Iterator[Figure]:
    if torch.cuda.is_available():
        yield Figure("GPU", torch.cuda.get_device_name())
        yield from keeps_up(*preset("device=cuda"), threads=8, repeats=1)
        return
    network = ("device=cpu", "network.blocks=3", "network.channels=32")
    games = ("selfplay.games=64", "selfplay.parallel_games=64", "selfplay.simulations=8")
    yield from keeps_up(*preset(*network, *games), threads=1, repeats=3)
    yield one_move()
