"""Gradient descent on the replay buffer."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor

from algorithms.networks.checkpoint import Network
from algorithms.networks.evaluator import ModuleFactory
from algorithms.networks.modules import (
    CompactModule,
    find_device,
    new_module,
    observations_of,
    weights_of,
)
from trainers.az.backprop import CompactBackward
from trainers.az.buffer import Batch, ReplayBuffer
from trainers.az.config import AZConfig
from uttt_env.errors import Failure
from uttt_env.kernels.compiler import Array

_SAMPLES_AT_ONCE = 2**15  # drawn together
_ILLEGAL_LOGIT = -1e4
_LOSSES = ("train/policy_loss", "train/value_loss", "train/entropy")


class Learner:
    def __init__(self, config: AZConfig, custom: ModuleFactory | None, seed: int) -> None:
        self._game, self._architecture, self._config = config.game, config.network, config.learner
        self._device = find_device("cpu" if config.network.kind == "compact" else config.device)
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
        totals = torch.zeros(len(_LOSSES), device=self._device)
        with torch.random.fork_rng(devices=[]), self._backward() as backward:
            torch.manual_seed(seed)  # for a custom module with dropout
            for batch in self._batches(buffer, steps, seed):
                totals += backward(batch)
                self._optimiser.step()
        if not totals.isfinite().all() or not self.snapshot().is_finite():
            raise Failure(
                f"the loss stopped being finite in iteration {iteration}. The run is kept as it "
                "was before; resume it with a lower learner.learning_rate"
            )
        return dict(zip(_LOSSES, (totals / steps).tolist(), strict=True)) | {
            "train/learning_rate": self.learning_rate(iteration),
            "train/buffer_positions": len(buffer),
            "train/samples_per_second": steps * config.batch_size / (time.perf_counter() - started),
        }

    def _batches(self, buffer: ReplayBuffer, steps: int, seed: int) -> Iterator[Batch]:
        size, rng = self._config.batch_size, np.random.default_rng(seed)
        at_once = max(1, _SAMPLES_AT_ONCE // size)
        for done in range(0, steps, at_once):
            parts = min(at_once, steps - done)
            yield from buffer.draw(parts * size, rng).split(parts)

    def _backward(self) -> AbstractContextManager[Callable[[Batch], Tensor]]:
        """What sets the module's gradients for a batch, and returns its `_LOSSES`."""
        if isinstance(self._module, CompactModule):
            torch.set_num_threads(1)  # torch's idle threads would spin beside the kernel's
            return CompactBackward(self._module, self._config)
        torch.set_num_threads(self._config.threads)
        return nullcontext(self._torch_backward)

    def _torch_backward(self, batch: Batch) -> Tensor:
        arrays = (observations_of(self._game, batch.positions), *batch[1:])
        planes, shares, targets, masks = (
            torch.from_numpy(array).to(self._device, non_blocking=True).float() for array in arrays
        )
        with torch.autocast("cuda", torch.bfloat16, enabled=self._device.type == "cuda"):
            logits, values = self._module(planes)
        log_policy = (logits.float() + (1 - masks) * _ILLEGAL_LOGIT).log_softmax(dim=1)
        policy_loss = -((shares * log_policy).sum(dim=1) / shares.sum(dim=1)).mean()
        value_loss = (values.float().flatten() - targets).square().mean()

        self._optimiser.zero_grad()
        (policy_loss + self._config.value_weight * value_loss).backward()
        with torch.no_grad():
            entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
            return torch.stack((policy_loss, value_loss, entropy))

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
