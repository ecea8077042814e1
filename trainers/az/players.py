"""How a run's networks become players, on whichever worker needs them."""

import functools
from dataclasses import dataclass

import torch

from algorithms.networks.checkpoint import Network
from algorithms.networks.evaluator import Evaluator, ModuleFactory, make_evaluator
from algorithms.policies.az import AZSquad
from trainers.az.config import AZConfig
from trainers.matches.play import Entrant

_WORKERS_PER_GPU = 4


@dataclass(frozen=True)
class Players:
    config: AZConfig
    module: ModuleFactory | None = None

    @property
    def gpus(self) -> float:
        """What a Ray worker reserves."""
        return 0 if self.config.torch_device().type == "cpu" else 1 / _WORKERS_PER_GPU

    def evaluator(self, network: Network) -> Evaluator:
        torch.set_num_threads(1)  # a core for each worker, and the same sums however many there are
        return make_evaluator(network, self.config.device, self.module)

    def squad(self, network: Network, simulations: int) -> AZSquad:
        return AZSquad(self.evaluator(network), simulations)

    def entrant(self, name: str, network: Network, simulations: int) -> Entrant:
        return Entrant(name, functools.partial(self.squad, network, simulations))
