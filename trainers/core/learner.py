"""Gradient descent on a module, whatever its batches hold."""

import contextlib
import functools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from algorithms.networks.checkpoint import Network, plain_name
from algorithms.networks.devices import exclusive, find_device, torch_threads
from algorithms.networks.packing import as_array
from algorithms.networks.torch_io import as_searched, module_of, weights_of
from algorithms.search.budget import check_cancelled
from trainers.core.heads import UntrainedHeads
from trainers.core.network_config import NetworkConfig
from trainers.core.optimizer import Optimizer, OptimizerFactory
from uttt_env.errors import Failure, InputError, short_repr

Loss: TypeAlias = Callable[[nn.Module, Any], Mapping[str, Tensor]]

IN_TORCH = "the module's forward does not agree with its parent's, so the search runs it in torch"
_STATISTICS = (".running_mean", ".running_var")  # batch norm's, which must match the weights

_log = logging.getLogger(__name__)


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
        self._make_optimizer = functools.partial(Optimizer, self.module, config.learner, optimizer)
        if optimizer:  # at once, so that a mistake in it costs no games
            self.optimizer = self._make_optimizer()
        self._say_once = functools.cache(_log.warning)
        # A new network under the default loss has no head to lose, though PPO trains no draw.
        self._reports_heads = bool(config.start_from or config.code.loss)
        self._history: dict[str, list[Tensor]] = defaultdict(list)  # of this iteration's terms
        self._means: dict[str, Tensor] = {}  # of the weights, over this iteration's steps

    @functools.cached_property
    def optimizer(self) -> Optimizer:
        """Torch loads its compiler with the first optimiser, so play starts before ours is made."""
        return self._make_optimizer()

    def snapshot(self) -> Network:
        return replace(self._network, tensors=weights_of(self.module))

    def candidate(self) -> Network:
        """What is to play. A mean of the weights has far less of the last steps' noise."""
        means = {name: as_array(mean) for name, mean in self._means.items()}
        tensors = {name: means.get(name, got) for name, got in weights_of(self.module).items()}
        network = as_searched(replace(self._network, tensors=tensors))
        if network.architecture.kind != self._network.architecture.kind:
            self._say_once(IN_TORCH)
        return network

    @contextlib.contextmanager
    def iteration(self, number: int) -> Iterator[dict[str, float]]:
        """Around an iteration's steps. It gives the curves to log, and adds its own at the end."""
        with exclusive(self.device), torch_threads(self._config.threads):
            curves = {"train/learning_rate": self.optimizer.begin(number)}
            self._history.clear()
            self._means, self._steps = {}, 0
            self._heads = UntrainedHeads(self._network.architecture.kind, self._weights())
            yield curves
            self.optimizer.end()
            for head in self._heads.clear(self._means):
                if self._reports_heads:
                    self._say_once(f"no term of the loss trains the {head} head, so it is cleared")

            history = {name: torch.stack(terms) for name, terms in self._history.items()}
            self._check_finite(history, number)
            curves |= {f"train/{name}": float(terms.mean()) for name, terms in history.items()}

    def step(self, batch: Any, train_mode: bool = True) -> None:
        """Without `train_mode`, the module answers as it does in play: no dropout, and batch norm
        by its running statistics."""

        @torch.enable_grad()
        def backward() -> Tensor:
            self.module.zero_grad()
            terms = _checked(self._loss(self.module, batch))
            total = torch.stack(list(terms.values())).sum()
            total.backward()
            self._heads.note_gradients()
            norms = [each.grad.norm() for each in self.module.parameters() if each.grad is not None]
            for name, value in (terms | {"gradient_norm": torch.stack(norms).norm()}).items():
                self._history[name].append(value.detach())
            return total

        check_cancelled()
        self.module.train(train_mode)
        for part in () if train_mode else self.module.modules():
            if isinstance(part, nn.RNNBase):  # cuDNN has their gradients only in training mode
                part.train().dropout = 0.0
        self.optimizer.step(backward)
        self._steps += 1
        if self._config.averaging and not self.optimizer.averages:
            self._update_means()

    def _weights(self) -> dict[str, Tensor]:
        """All that learning changes gradually, by its name in a checkpoint."""
        parameters = self.module.named_parameters(remove_duplicate=False)
        buffers = self.module.named_buffers(remove_duplicate=False)
        return {plain_name(name): got for name, got in parameters if got.requires_grad} | {
            plain_name(name): got for name, got in buffers if name.endswith(_STATISTICS)
        }

    @torch.no_grad()
    def _update_means(self) -> None:
        for name, weights in self._weights().items():
            weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
            self._means[name] = self._means.get(name, weights).lerp(weights, 1 / self._steps)

    def _check_finite(self, history: dict[str, Tensor], iteration: int) -> None:
        for name, terms in history.items() if iteration == 1 else ():
            if not terms[0].isfinite():
                raise InputError(
                    f"{short_repr(name)} is {float(terms[0])} before any step was taken, so the "
                    "cause is in the module or the loss"
                )
        if not all(got.isfinite().all() for got in (*history.values(), *self._weights().values())):
            raise Failure(
                f"the loss stopped being finite in iteration {iteration}. The run is kept as it "
                "was before; resume it with a lower learner.learning_rate"
            )


def log_policy(logits: Tensor, masks: Tensor) -> Tensor:
    """Over the legal moves. The others get a finite number, which a chance of 0 cancels."""
    return logits.float().where(masks, -1e4).log_softmax(dim=1)


def _checked(terms: Any) -> dict[str, Tensor]:
    example = "as in {'policy_loss': ..., 'value_loss': ...}"
    if not isinstance(terms, Mapping) or not terms:
        raise InputError(f"a loss returns named terms, {example}, not {short_repr(terms)}")
    for name, term in terms.items():
        if not isinstance(term, Tensor) or term.numel() != 1:
            found = f"has shape {list(term.shape)}" if isinstance(term, Tensor) else "is no tensor"
            raise InputError(
                f"each term of a loss is a scalar tensor, but {short_repr(name)} {found}"
            )
    if not any(term.requires_grad for term in terms.values()):
        raise InputError("no term of the loss depends on the module's weights")
    return {str(name): term.reshape(()).float() for name, term in terms.items()}


def default_terms(outputs: Any, batch: Any) -> dict[str, Tensor]:
    """Every term of the trainer's default loss, given all that the module returned for a batch."""
    return batch.default_terms(outputs)


def default_loss(module: nn.Module, batch: Any) -> dict[str, Tensor]:
    return default_terms(module(batch.observations), batch)
