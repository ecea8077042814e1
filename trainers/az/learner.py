"""Gradient descent on the replay buffer."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing

import numpy as np
import torch
from torch import Tensor

from algorithms.networks.checkpoint import Network
from algorithms.networks.evaluator import ModuleFactory
from algorithms.networks.modules import CompactModule, new_module, weights_of
from trainers.az.autograd import TorchBackward
from trainers.az.backprop import CompactBackward
from trainers.az.buffer import ReplayBuffer, Samples
from trainers.az.config import AZConfig
from uttt_env.errors import Failure
from uttt_env.kernels.compiler import Array

_SAMPLES_AT_ONCE = 2**15  # drawn together, since a draw visits every iteration's arrays


class Learner:
    def __init__(self, config: AZConfig, custom: ModuleFactory | None, seed: int) -> None:
        self._game, self._architecture, self._config = config.game, config.network, config.learner
        self._device = config.torch_device()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._module = new_module(config.game, config.network, custom).to(self._device)
        self._optimiser = torch.optim.AdamW(
            self._module.parameters(), weight_decay=self._config.weight_decay, fused=True
        )

    def snapshot(self) -> Network:
        return Network(self._game, self._architecture, weights_of(self._module))

    def learning_rate(self, iteration: int) -> float:
        config = self._config
        span = (config.decay_from, config.decay_until)
        return float(np.interp(iteration, span, (config.learning_rate, config.final_learning_rate)))

    def fit(self, buffer: ReplayBuffer, iteration: int, seed: int) -> dict[str, float]:
        """Learn in proportion to the iteration's new positions. Return the curves to log."""
        config, started = self._config, time.perf_counter()
        new_positions = len(buffer.by_iteration[iteration].values)
        steps = max(1, round(config.samples_per_position * new_positions / config.batch_size))
        self._optimiser.param_groups[0]["lr"] = self.learning_rate(iteration)
        with torch.random.fork_rng(devices=[]), closing(self._backward()) as backward:
            torch.manual_seed(seed)  # for a custom module with dropout
            totals = torch.zeros(len(backward.curves), device=self._device)
            for batch in self._batches(buffer, steps, seed):
                totals += backward(batch)
                self._optimiser.step()
        if not totals.isfinite().all() or not self.snapshot().is_finite():
            raise Failure(
                f"the loss stopped being finite in iteration {iteration}. The run is kept as it "
                "was before; resume it with a lower learner.learning_rate"
            )
        losses = zip(backward.curves, (totals / steps).tolist(), strict=True)
        return {f"train/{name}": mean for name, mean in losses} | {
            "train/learning_rate": self.learning_rate(iteration),
            "train/buffer_positions": len(buffer),
            "train/samples_per_second": steps * config.batch_size / (time.perf_counter() - started),
        }

    def _batches(self, buffer: ReplayBuffer, steps: int, seed: int) -> Iterator[Samples]:
        size, rng = self._config.batch_size, np.random.default_rng(seed)
        at_once = max(1, _SAMPLES_AT_ONCE // size)
        for done in range(0, steps, at_once):
            parts = min(at_once, steps - done)
            yield from buffer.draw(parts * size, rng).split(parts)

    def _backward(self) -> CompactBackward | TorchBackward:
        if isinstance(self._module, CompactModule):
            return CompactBackward(self._module, self._config)
        return TorchBackward(self._module, self._game, self._config, self._device)

    def optimiser_state(self) -> dict[str, Array]:
        state = self._optimiser.state_dict()["state"]
        return {
            f"{index}.{name}": tensor.cpu().numpy()
            for index, tensors in state.items()
            for name, tensor in tensors.items()
        }

    def restore(self, network: Network, optimiser_state: Mapping[str, Array]) -> None:
        network.check_shapes({name: got.shape for name, got in weights_of(self._module).items()})
        self._module.load_state_dict(
            {name: torch.tensor(got) for name, got in network.tensors.items()}
        )
        state: dict[int, dict[str, Tensor]] = {}
        for key, array in optimiser_state.items():
            index, _, name = key.partition(".")
            state.setdefault(int(index), {})[name] = torch.tensor(array)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
