"""How a run's networks become players, on whichever worker needs them."""

import functools
from dataclasses import dataclass

import torch

from algorithms.networks.checkpoint import Network
from algorithms.networks.evaluator import Evaluator, ModuleFactory, make_evaluator
from algorithms.networks.modules import find_device
from algorithms.policies.az import AZSquad
from trainers.az.config import AZConfig
from trainers.matches.play import Entrant
from trainers.workers import core_count

_MOST_TREE_THREADS = 8  # enough to feed one GPU


@dataclass(frozen=True)
class Players:
    config: AZConfig
    module: ModuleFactory | None = None

    @property
    def need_gpu(self) -> bool:
        """The compact network may learn on a GPU, but always searches on the CPU."""
        is_compact = self.config.network.kind == "compact"
        return not is_compact and find_device(self.config.device).type == "cuda"

    def evaluator(self, network: Network) -> Evaluator:
        if self.need_gpu:
            threads = min(core_count(), _MOST_TREE_THREADS)
            return make_evaluator(network, self.config.device, self.module, threads=threads)
        torch.set_num_threads(1)  # a core for each worker, and the same sums however many there are
        return make_evaluator(network, "cpu", self.module)

    def squad(self, network: Network, simulations: int) -> AZSquad:
        return AZSquad(self.evaluator(network), simulations)

    def entrant(self, name: str, network: Network, simulations: int) -> Entrant:
        return Entrant(name, functools.partial(self.squad, network, simulations))
