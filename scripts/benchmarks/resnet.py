"""How much of a ResNet's speed the batched search keeps: on a GPU if there is one."""

import functools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from algorithms import AZPolicy
from algorithms.networks.batched import BatchedEvaluator
from algorithms.networks.checkpoint import Network
from algorithms.networks.inference import TorchModel
from scripts.benchmarks.harness import ROOT, Figure, rates, ratio
from trainers.az.config import AZConfig
from trainers.az.learner import Learner
from trainers.az.players import Players
from trainers.az.selfplay import SelfPlayer
from trainers.runs.config import read_layers
from uttt_env import State


def preset(*overrides: str) -> tuple[AZConfig, Network]:
    config = AZConfig.from_settings(*read_layers(ROOT / "configs" / "az_resnet.yaml", overrides))
    return config, Learner(config, None, seed=0).snapshot()


def bare(model: TorchModel, batch: int, leaves: int) -> float:
    observations = (torch.rand(batch, *State.observation_shape) < 0.2).to(model.device, torch.int8)
    for _ in range(leaves // batch):
        answers = model.forward(observations)
    answers.cpu()  # waits for the GPU
    return leaves // batch * batch


def self_play(config: AZConfig, network: Network, batch: int, repeats: int) -> Iterator[Figure]:
    player, games = SelfPlayer(network, Players(config)), config.selfplay.parallel_games
    model, evaluator = TorchModel(network, config.device), player.evaluator
    assert isinstance(evaluator, BatchedEvaluator)
    leaves_played = []

    def play() -> float:
        before = evaluator.evaluated
        player.run((0, games, 0))
        leaves_played.append(evaluator.evaluated - before)
        return leaves_played[-1]

    play()
    alone = functools.partial(bare, model, batch, leaves_played[0] // 4)
    ours, baseline = rates(play, alone, repeats=repeats, clock=time.perf_counter)
    shape = f"{config.network.blocks}×{config.network.channels}"
    what = f"{shape} on {config.device}, batch {batch}"
    yield ratio(f"{what}: self-play leaves a second, to the bare network", ours, baseline, 0.7)
    yield Figure(f"{what}: games a second", f"{ours / leaves_played[0] * games:,.1f}")


def one_move() -> Figure:
    _, network = preset("network.blocks=10", "network.channels=160")
    torch.set_num_threads(2)
    with tempfile.TemporaryDirectory() as folder:
        network.save(path := Path(folder, "resnet.safetensors"))
        policies = [AZPolicy(800, checkpoint=path, device="cpu", batch=size) for size in (16, 1)]
    moves = (functools.partial(lambda az: az.analyze(State()).nodes, az) for az in policies)
    batched, single = rates(*moves, repeats=1, clock=time.perf_counter)
    return ratio(
        "10×160, 800 simulations a move: a second, batched to singly", batched, single, 1.5
    )


def run() -> Iterator[Figure]:
    if torch.cuda.is_available():
        yield Figure("GPU", torch.cuda.get_device_name())
        yield from self_play(*preset("device=cuda"), batch=4096, repeats=1)
        return
    small = ("network.blocks=3", "network.channels=32", "selfplay.simulations=8")
    yield from self_play(*preset("device=cpu", "selfplay.parallel_games=64", *small), 64, repeats=3)
    yield one_move()
