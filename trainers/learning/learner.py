"""Gradient descent on a module, whatever its batches hold."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.checkpoint import Network
from algorithms.networks.torch_io import (
    as_array,
    find_device,
    module_of,
    seeded,
    torch_threads,
    weights_of,
)
from algorithms.search.budget import check_cancelled
from trainers.learning.config import NetworkConfig, OptimizerConfig
from trainers.learning.muon import Muon
from uttt_env.errors import Failure, InputError, shown

Loss: TypeAlias = Callable[[nn.Module, Any], Mapping[str, Tensor]]
OptimizerFactory: TypeAlias = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]


class Learner:
    def __init__(
        self,
        network: Network,
        config: NetworkConfig,
        loss: Loss,
        optimizer: OptimizerFactory | None = None,
    ) -> None:
        self._network, self._config, self._loss = network, config.learner, loss
        self.device = find_device(config.learning_device)
        self.module = module_of(network).to(self.device)
        self._optimizer: torch.optim.Optimizer | None = None
        if optimizer:  # at once, so that a mistake in it costs no games
            self._set_optimizer(optimizer(list(self.module.parameters())))
        self._history: dict[str, list[Tensor]] = defaultdict(list)  # of this iteration's terms
        self._means: dict[str, Tensor] = {}  # of the parameters, over this iteration's steps
        self._steps = 0

    @property
    def optimizer(self) -> torch.optim.Optimizer:
        """Torch loads its compiler with the first optimiser, so play starts before ours is made."""
        return self._optimizer or self._set_optimizer(_built_in(self.module, self._config))

    def _set_optimizer(self, optimizer: Any) -> torch.optim.Optimizer:
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise InputError(f"optimizer= must make a torch optimiser, not {shown(optimizer)}")
        self._full_rates = [group.get("lr") for group in optimizer.param_groups]
        self._optimizer = optimizer
        return optimizer

    def snapshot(self) -> Network:
        return replace(self._network, tensors=weights_of(self.module))

    def candidate(self) -> Network:
        """What is to play. A mean of the weights has far less of the last steps' noise."""
        means = {name: as_array(mean) for name, mean in self._means.items()}
        return replace(self._network, tensors=weights_of(self.module) | means)

    @contextlib.contextmanager
    def iteration(self, number: int, seed: int) -> Iterator[dict[str, float]]:
        """Around an iteration's steps. It gives the curves to log, and adds its own at the end."""
        for group, rate in zip(self.optimizer.param_groups, self._full_rates, strict=True):
            if rate is not None:
                group["lr"] = rate * decay(self._config, number)
        curves = {"train/learning_rate": float(self.optimizer.param_groups[0].get("lr") or 0)}
        self._history.clear()
        self._steps = 0
        with seeded(seed, self.device), torch_threads(self._config.threads):
            yield curves

        means = {name: float(torch.stack(terms).mean()) for name, terms in self._history.items()}
        if not all(map(math.isfinite, means.values())) or not self.snapshot().is_finite():
            raise Failure(
                f"the loss stopped being finite in iteration {number}. The run is kept as it "
                "was before; resume it with a lower learner.learning_rate"
            )
        curves |= {f"train/{name}": mean for name, mean in means.items()}

    def step(self, batch: Any) -> None:
        def backward() -> Any:
            self.module.zero_grad()
            terms = _checked(self._loss(self.module, batch))
            total = torch.stack(list(terms.values())).sum()
            total.backward()
            norms = [each.grad.norm() for each in self.module.parameters() if each.grad is not None]
            for name, value in (terms | {"gradient_norm": torch.stack(norms).norm()}).items():
                self._history[name].append(value.detach())
            return total

        check_cancelled()
        self.module.train()
        self.optimizer.step(backward)
        self._steps += 1
        if self._config.averaging:
            self._update_means()

    @torch.no_grad()
    def _update_means(self) -> None:
        for name, weights in self.module.named_parameters(remove_duplicate=False):
            self._means[name] = self._means.get(name, weights).lerp(weights, 1 / self._steps)


def decay(config: OptimizerConfig, iteration: int) -> float:
    """The share of the full learning rate that an iteration uses."""
    last = config.final_learning_rate / config.learning_rate
    return float(np.interp(iteration, (config.decay_from, config.decay_until), (1, last)))


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """Over the legal moves. The others get a finite number, which a chance of 0 cancels."""
    return logits.float().where(masks, -1e4).log_softmax(dim=1)


def _built_in(module: nn.Module, config: OptimizerConfig) -> torch.optim.Optimizer:
    kind = Muon if config.optimizer == "muon" else torch.optim.AdamW
    rate, shrinking = config.learning_rate, config.weight_decay
    return kind(module.parameters(), rate, weight_decay=shrinking, fused=True)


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
