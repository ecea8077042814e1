"""Gradient descent on the replay buffer."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from algorithms.networks.checkpoint import Network
from algorithms.networks.torch_io import (
    as_array,
    find_device,
    module_of,
    policy_and_value,
    seeded,
    torch_threads,
    weights_of,
)
from algorithms.search.budget import check_cancelled
from trainers.az.batch import Batch
from trainers.az.buffer import ReplayBuffer, Samples
from trainers.az.config import AZConfig, LearnerConfig
from trainers.az.loss import Loss, default_loss, log_policy
from trainers.az.muon import Muon
from uttt_env.errors import Failure, InputError, shown

OptimizerFactory: TypeAlias = Callable[[Iterable[torch.nn.Parameter]], torch.optim.Optimizer]

_SAMPLES_AT_ONCE = 2**15  # drawn together, since a draw visits every iteration's arrays


class Learner:
    def __init__(
        self,
        network: Network,
        config: AZConfig,
        loss: Loss | None = None,
        optimizer: OptimizerFactory | None = None,
    ) -> None:
        self._network, self._config, self._loss = network, config, loss or default_loss
        stays_on_cpu = network.architecture.runs_in_kernel and config.device == "auto"
        self._device = find_device("cpu" if stays_on_cpu else config.device)
        self._module = module_of(network).to(self._device)
        parameters = list(self._module.parameters())
        self.optimizer = (
            optimizer(parameters) if optimizer else _built_in(parameters, config.learner)
        )
        if not isinstance(self.optimizer, torch.optim.Optimizer):
            raise InputError(f"optimizer= must make a torch optimiser, not {shown(self.optimizer)}")
        self._full_rates = [group.get("lr") for group in self.optimizer.param_groups]
        self._means: dict[str, Tensor] = {}  # of the parameters, over the last iteration's steps

    def snapshot(self) -> Network:
        return replace(self._network, tensors=weights_of(self._module))

    def candidate(self) -> Network:
        """What is to play. A mean of the weights has far less of the last steps' noise."""
        means = {name: as_array(mean) for name, mean in self._means.items()}
        return replace(self._network, tensors=weights_of(self._module) | means)

    def fit(self, buffer: ReplayBuffer, iteration: int, seed: int) -> dict[str, float]:
        """Learn in proportion to the iteration's new positions. Return the curves to log."""
        config, started = self._config.learner, time.perf_counter()
        new = buffer.by_iteration[iteration]
        steps = max(1, round(config.samples_per_position * len(new.values) / config.batch_size))
        for group, rate in zip(self.optimizer.param_groups, self._full_rates, strict=True):
            if rate is not None:
                group["lr"] = rate * decay(config, iteration)

        history: dict[str, list[Tensor]] = defaultdict(list)
        with seeded(seed, self._device), torch_threads(config.threads):
            curves = self._test(new)
            self._module.train()
            for count, batch in enumerate(self._batches(buffer, steps, seed), start=1):
                check_cancelled()
                self._step(batch, history)
                if config.averaging:
                    self._update_means(count)

        means = {name: float(torch.stack(values).mean()) for name, values in history.items()}
        if not all(map(math.isfinite, means.values())) or not self.snapshot().is_finite():
            raise Failure(
                f"the loss stopped being finite in iteration {iteration}. The run is kept as it "
                "was before; resume it with a lower learner.learning_rate"
            )
        curves |= {
            "learning_rate": float(self.optimizer.param_groups[0].get("lr") or 0),
            "buffer_positions": len(buffer),
            "samples_per_second": steps * config.batch_size / (time.perf_counter() - started),
        }
        return {f"train/{name}": value for name, value in (curves | means).items()}

    def _step(self, batch: Batch, history: dict[str, list[Tensor]]) -> None:
        def backward() -> Any:
            self._module.zero_grad()
            terms = _checked(self._loss(self._module, batch))
            total = torch.stack(list(terms.values())).sum()
            total.backward()
            norms = [
                each.grad.norm() for each in self._module.parameters() if each.grad is not None
            ]
            for name, value in (terms | {"gradient_norm": torch.stack(norms).norm()}).items():
                history[name].append(value.detach())
            return total

        self.optimizer.step(backward)

    @torch.no_grad()
    def _update_means(self, count: int) -> None:
        for name, weights in self._module.named_parameters(remove_duplicate=False):
            self._means[name] = self._means.get(name, weights).lerp(weights, 1 / count)

    @torch.no_grad()
    def _test(self, new: Samples) -> dict[str, float]:
        """How the network does on a batch from games that it has not yet learned from."""
        stride = math.ceil(len(new.values) / self._config.learner.batch_size)
        batch = Batch(Samples(*(each[::stride].copy() for each in new)), self._config, self._device)
        outputs = self._module.eval()(batch.observations)
        logits, values = policy_and_value(outputs, *batch.policies.shape)
        ours, theirs = log_policy(logits, batch), batch.policies
        return {
            "entropy": float(-(ours.exp() * ours).sum(dim=1).mean()),
            "policy_kl": float((theirs.xlogy(theirs) - theirs * ours).sum(dim=1).mean()),
            "outcome_error": float((values - batch.outcomes).square().mean()),
        }

    def _batches(self, buffer: ReplayBuffer, steps: int, seed: int) -> Iterator[Batch]:
        size, rng = self._config.learner.batch_size, np.random.default_rng(seed)
        at_once = max(1, _SAMPLES_AT_ONCE // size)
        for done in range(0, steps, at_once):
            parts = min(at_once, steps - done)
            for samples in buffer.draw(parts * size, rng).split(parts):
                yield Batch(samples, self._config, self._device)


def decay(config: LearnerConfig, iteration: int) -> float:
    """The share of the full learning rate that an iteration uses."""
    last = config.final_learning_rate / config.learning_rate
    return float(np.interp(iteration, (config.decay_from, config.decay_until), (1, last)))


def _built_in(parameters: list[torch.nn.Parameter], config: LearnerConfig) -> torch.optim.Optimizer:
    kind = Muon if config.optimizer == "muon" else torch.optim.AdamW
    return kind(parameters, config.learning_rate, weight_decay=config.weight_decay, fused=True)


def _checked(terms: Any) -> dict[str, Tensor]:
    example = "as in {'policy_loss': ..., 'value_loss': ...}"
    if not isinstance(terms, Mapping) or not terms:
        raise InputError(f"a loss returns named terms, {example}, not {shown(terms)}")
    for name, term in terms.items():
        if not isinstance(term, Tensor) or term.numel() != 1:
            found = f"has shape {list(term.shape)}" if isinstance(term, Tensor) else "is no tensor"
            raise InputError(f"each term of a loss is a scalar tensor, but {shown(name)} {found}")
    if not any(term.requires_grad for term in terms.values()):
        raise InputError("no term of the loss depends on the module's weights")
    return {str(name): term.reshape(()).float() for name, term in terms.items()}
