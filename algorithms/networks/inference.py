"""A torch module made ready to answer batches quickly, on the CPU or a GPU."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from algorithms.networks.checkpoint import Network
from algorithms.networks.evaluator import ModuleFactory
from algorithms.networks.modules import ConvUnit, find_device, load_module
from uttt_env.errors import Failure, InputError
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array


class _FoldedUnit(nn.Module):
    """A `ConvUnit` with batch norm folded into its weights. On CUDA it is a single cuDNN call."""

    def __init__(self, unit: ConvUnit) -> None:
        super().__init__()
        self.conv = fuse_conv_bn_eval(unit.conv, unit.norm)

    def forward(self, planes: Tensor, shortcut: Tensor | None = None) -> Tensor:
        conv = self.conv
        if not planes.is_cuda or not torch.backends.cudnn.is_available():
            result = conv(planes)
            return (result if shortcut is None else result.add_(shortcut)).relu_()
        rest = (conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups)
        if shortcut is None:
            return torch.cudnn_convolution_relu(planes, conv.weight, *rest)  # type: ignore[arg-type]
        return torch.cudnn_convolution_add_relu(planes, conv.weight, shortcut, 1, *rest)  # type: ignore[arg-type]


def _fold(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, ConvUnit):
            setattr(module, name, _FoldedUnit(child))
        else:
            _fold(child)


class TorchModel:
    """Half precision on CUDA, where a call returns at once and the answer is collected later."""

    def __init__(self, network: Network, device: str, custom: ModuleFactory | None = None) -> None:
        self.device = find_device(device)
        self.is_asynchronous = self.device.type == "cuda"
        self._kind = board_class(network.game)
        self._dtype = torch.float16 if self.is_asynchronous else torch.float32
        self._module = load_module(network, custom).eval().requires_grad_(False)
        _fold(self._module)
        self._module.to(self.device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def new_buffer(self, shape: tuple[int, ...], dtype: type) -> Array:
        """Host memory, pinned if a GPU will read or write it."""
        buffer = torch.from_numpy(np.zeros(shape, dtype))
        return (buffer.pin_memory() if self.is_asynchronous else buffer).numpy()

    @torch.inference_mode()
    def forward(self, observations: Tensor) -> Tensor:
        """The bare network: [row, action] logits, and then the value as a last column."""
        logits, values = self._module(observations.to(self._dtype))
        if logits.shape != (len(observations), self._kind.num_actions) or values.numel() != len(
            observations
        ):
            raise InputError(
                f"a module must return logits [batch, {self._kind.num_actions}] and values "
                f"[batch], not {list(logits.shape)} and {list(values.shape)}"
            )
        return torch.cat((logits, values.reshape(-1, 1).clamp(-1, 1)), dim=1).float()

    @torch.inference_mode()
    def submit(self, observations: Array, rows: Array, answers: Array) -> Callable[[], None]:
        """Start on `observations[rows]`. Once the returned function has been called, `answers[n]`
        holds the answer for `rows[n]`."""
        size = _padded(len(rows), len(answers)) if self.is_asynchronous else len(rows)
        chosen = torch.from_numpy(np.resize(rows, size)).to(self.device, non_blocking=True)
        inputs = torch.from_numpy(observations).to(self.device, non_blocking=True)
        outputs = self.forward(inputs[chosen])
        is_finite = outputs.isfinite().all().to("cpu", non_blocking=True)
        torch.from_numpy(answers[:size]).copy_(outputs, non_blocking=True)
        done = (
            torch.cuda.current_stream(self.device).record_event() if self.is_asynchronous else None
        )

        def wait() -> None:
            if done is not None:
                done.synchronize()
            if not is_finite:
                raise Failure("the network's output is not finite")

        return wait


def _padded(count: int, limit: int) -> int:
    """One of few batch sizes, at most an eighth too large, since cuDNN plans for each new one."""
    step = max(64, 1 << max(0, count.bit_length() - 4))
    return min(limit, count + -count % step)
