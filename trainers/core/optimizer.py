"""Optimisers: Muon, and any one's learning rate, steps and stored state in a run."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.packing import pack, unpack
from trainers.core.network_config import OptimizerConfig
from uttt_env.errors import InputError, short_repr
from uttt_env.kernels.compiler import Array

OptimizerFactory: TypeAlias = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_SMALLEST_MATRIX = 8
_NEGLIGIBLE = 1e-9  # its fourth power is still a normal float32


def scheduled_rate(config: OptimizerConfig, iteration: int) -> float:
    """The learning rate of an iteration. It never rises, even if the final one is set higher."""
    last = min(config.final_learning_rate / config.learning_rate, 1)
    share = np.interp(iteration, (config.decay_from, config.decay_until), (1, last))
    return config.learning_rate * float(share)


class Optimizer:
    """The built-in optimiser, or the one that `factory` makes.

    A user's has the rates that it was made with while `learner.learning_rate` is at its default,
    and they change in proportion to that setting and its schedule.
    """

    def __init__(
        self, module: nn.Module, config: OptimizerConfig, factory: OptimizerFactory | None
    ) -> None:
        self._config, self._is_users = config, factory is not None
        self._inner: Any = (factory or self._built_in)(list(module.parameters()))
        if not isinstance(self._inner, torch.optim.Optimizer):
            raise InputError(
                f"optimizer= must make a torch optimiser, not {short_repr(self._inner)}"
            )
        self._nominal_rate = (type(config)() if factory else config).learning_rate
        self._full_rates = [group.get("lr") for group in self._inner.param_groups]
        self._as_made = [dict(map(_fingerprint, group.items())) for group in self._groups()]
        self._takes_closure = self._is_users and bool(
            inspect.signature(self._inner.step).parameters
        )
        # A schedule-free optimiser swaps its own average of the weights in for `eval`.
        self.averages = hasattr(self._inner, "train") and hasattr(self._inner, "eval")

    def begin(self, iteration: int) -> float:
        """Get ready for an iteration's steps. Return the first group's learning rate."""
        rate = scheduled_rate(self._config, iteration)
        for group, full_rate in zip(self._inner.param_groups, self._full_rates, strict=True):
            if full_rate is not None:
                group["lr"] = rate * (full_rate / self._nominal_rate)
        if self.averages:
            self._inner.train()
        return float(self._inner.param_groups[0].get("lr") or 0)

    def end(self) -> None:
        if self.averages:
            self._inner.eval()

    def step(self, backward: Callable[[], Tensor]) -> None:
        """Call `backward`, then step. A user's optimiser gets a closure too, which repeats the work
        only if the weights or their gradients have changed since, as in L-BFGS or SAM."""
        loss = backward()
        if not self._takes_closure:
            self._inner.step()
            return
        computed_at = [self._checksums()]

        def closure() -> Tensor:
            return loss if computed_at and computed_at.pop() == self._checksums() else backward()

        self._inner.step(closure)

    @torch.no_grad()
    def _checksums(self) -> list[float]:
        weights = [each for group in self._inner.param_groups for each in group["params"]]
        tensors = [*weights, *(each.grad for each in weights if each.grad is not None)]
        return torch.stack([each.float().norm() for each in tensors]).tolist()

    def arrays(self) -> dict[str, Array]:
        """Its state, and the entries of its groups that have changed since it was made."""
        changes = [
            {key: got for key, got in group.items() if _fingerprint((key, got)) not in made.items()}
            for group, made in zip(self._groups(), self._as_made, strict=True)
        ]
        state = self._inner.state_dict() | {"param_groups": changes}
        state["state"] = dict(sorted(state["state"].items(), key=lambda item: repr(item[0])))
        state["nominal_rate"] = self._nominal_rate
        return pack((type(self._inner).__name__, state), "the optimiser")

    def restore(self, arrays: Mapping[str, Array], stored_rate: float) -> None:
        """`stored_rate` is the `learner.learning_rate` with which the run was saved."""
        fresh, name = self._inner.state_dict(), type(self._inner).__name__
        kind, stored = unpack(arrays)
        nominal_rate, has_types = (
            stored.pop("nominal_rate") or stored_rate,
            stored.pop("has_types", True),
        )
        if self._is_users:
            self._nominal_rate = nominal_rate
        changes = stored["param_groups"] or [{}] * len(fresh["param_groups"])
        if kind != name or len(changes) != len(fresh["param_groups"]):
            other = name if kind != name else "other parameter groups"
            raise InputError(
                f"this run learned with {kind}, and cannot go on with {other}; "
                "start a new run with start_from set to this one"
            )
        groups = [made | later for made, later in zip(fresh["param_groups"], changes, strict=True)]
        self._inner.load_state_dict(fresh | stored | {"param_groups": groups})

        # Torch casts the state to each parameter's type, and fused steps need its memory layout.
        for group, numbered in zip(self._inner.param_groups, groups, strict=True):
            for weights, number in zip(group["params"], numbered["params"], strict=True):
                for key, saved in stored["state"].get(number, {}).items():
                    if isinstance(saved, Tensor):
                        loaded = self._inner.state[weights][key]
                        like = weights if saved.ndim and saved.shape == weights.shape else loaded
                        dtype = saved.dtype if has_types else loaded.dtype
                        self._inner.state[weights][key] = torch.empty_like(like, dtype=dtype).copy_(
                            saved
                        )

    def _built_in(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        kind = Muon if self._config.optimizer == "muon" else torch.optim.AdamW
        rate, decay = self._config.learning_rate, self._config.weight_decay
        return kind(parameters, rate, weight_decay=decay, fused=True)

    def _groups(self) -> list[dict[str, Any]]:
        return [
            {key: got for key, got in group.items() if key not in ("params", "lr")}
            for group in self._inner.param_groups
        ]


def _fingerprint(item: tuple[str, Any]) -> tuple[str, object]:
    """A group's entry in a form that can be compared, and that later changes do not reach."""
    key, value = item
    try:
        return key, [array.tobytes() for array in pack(value, "").values()]
    except InputError:  # such as a function, which is part of how the optimiser was made
        return key, id(value)


class Muon(torch.optim.AdamW):
    """AdamW for biases and thin layers, and Muon for the rest, scaled to share its learning rate.

    `torch.optim.Muon` takes matrices only, and works in bfloat16, which most CPUs do slowly.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weights in group["params"]:
                is_wide = weights.ndim > 1 and min(weights.shape[:2]) >= _SMALLEST_MATRIX
                if weights.grad is None or not is_wide:
                    continue
                if not (state := self.state[weights]):  # AdamW's loading wants a step
                    state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weights)}
                momentum = state["momentum"]
                momentum.lerp_(weights.grad, 1 - _MOMENTUM)
                step = _orthogonal(weights.grad.lerp(momentum, _MOMENTUM).flatten(1))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(
                    step.reshape_as(weights), alpha=group["lr"] * 0.2 * max(step.shape) ** 0.5
                )
                weights.grad = None  # so that AdamW passes it over
        super().step()
        return loss


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    first, third, fifth = _NEWTON_SCHULZ
    # A dead unit's momentum fades towards denormal numbers, on which Intel CPUs are very slow.
    matrix = torch.nn.functional.hardshrink(matrix / (matrix.norm() + 1e-12), _NEGLIGIBLE)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix
