"""A torch module made ready to answer batches quickly, on the CPU or a GPU."""

import threading
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from algorithms.networks.checkpoint import Network
from algorithms.networks.evaluator import ModuleFactory
from algorithms.networks.modules import ConvUnit, find_device, load_module
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array

_RECORDING = threading.Lock()  # torch records one CUDA graph at a time


class _FoldedUnit(nn.Module):
    """A `ConvUnit` with batch norm folded into its weights. On CUDA it is a single cuDNN call."""

    def __init__(self, unit: ConvUnit) -> None:
        super().__init__()
        self.conv = fuse_conv_bn_eval(unit.conv, unit.norm)

    def forward(self, planes: Tensor, shortcut: Tensor | None = None) -> Tensor:
        conv: Any = self.conv
        if not planes.is_cuda:
            result = conv(planes)
            return (result if shortcut is None else result.add_(shortcut)).relu_()
        rest = (conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups)
        if shortcut is None:
            return torch.cudnn_convolution_relu(planes, conv.weight, *rest)
        return torch.cudnn_convolution_add_relu(planes, conv.weight, shortcut, 1, *rest)


def _fold(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, ConvUnit):
            setattr(module, name, _FoldedUnit(child))
        else:
            _fold(child)


class TorchModel:
    """Reads observations from one buffer, and writes logits and then the value to another."""

    def __init__(self, module: Any, game: str, device: torch.device, dtype: torch.dtype) -> None:
        self._kind, self._dtype = board_class(game), dtype
        _fold(module.eval().requires_grad_(False))
        self._module = module.to(device, dtype, memory_format=torch.channels_last)

    def reserve(self, rows: int) -> tuple[Array, Array]:
        """New buffers, for the observations and for the answers."""
        self._observations = self._new_buffer((rows, *self._kind.observation_shape), torch.int8)
        self._answers = self._new_buffer((rows, self._kind.num_actions + 1), torch.float32)
        return self._observations.numpy(), self._answers.numpy()

    @torch.no_grad()
    def evaluate(self, rows: int) -> None:
        """Answer the first `rows` observations."""
        self._answers[:rows] = self.forward(self._observations[:rows])

    def forward(self, observations: Tensor) -> Tensor:
        """The bare network."""
        rows, actions = len(observations), self._kind.num_actions
        logits, values = self._module(observations.to(self._dtype))
        if logits.shape != (rows, actions) or values.numel() != rows:
            raise InputError(
                f"a module must return logits [batch, {actions}] and values [batch], "
                f"not {list(logits.shape)} and {list(values.shape)}"
            )
        return torch.cat((logits, values.reshape(-1, 1).clamp(-1, 1)), dim=1).float()

    def _new_buffer(self, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        return torch.zeros(shape, dtype=dtype)


class CudaModel(TorchModel):
    """Half precision, on a stream of its own, so one worker's transfers overlap another's work.

    Launching the layers one by one from Python would take longer than running them, so each batch
    size is recorded once as a CUDA graph. A user's own module may not allow that, and is launched.
    """

    def __init__(self, module: nn.Module, game: str, device: torch.device, records: bool) -> None:
        self._stream, self._records = torch.cuda.Stream(device), records
        # Streams come from a pool of 32 for each priority, so ours may be another thread's too.
        self._recorder = torch.cuda.Stream(device, priority=-1)
        self._done = torch.cuda.Event(blocking=True)
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}
        with torch.cuda.stream(self._stream):
            super().__init__(module, game, device, torch.float16)

    def reserve(self, rows: int) -> tuple[Array, Array]:
        buffers = super().reserve(_padded(rows))
        with _RECORDING, torch.cuda.stream(self._stream):
            self._graphs, self._pool = {}, torch.cuda.graph_pool_handle()
            self._inputs = self._observations.to(self._stream.device)
            self._outputs = self._answers.to(self._stream.device)
        return buffers

    @torch.no_grad()
    def evaluate(self, rows: int) -> None:
        size = _padded(rows)
        with torch.cuda.stream(self._stream):
            self._inputs[:rows].copy_(self._observations[:rows], non_blocking=True)
            if size in self._graphs:
                self._graphs[size].replay()
            else:
                self._launch(size)
                if self._records:
                    self._record(size)
            self._answers[:rows].copy_(self._outputs[:rows], non_blocking=True)
            self._done.record()
        self._done.synchronize()

    def _launch(self, size: int) -> None:
        self._outputs[:size] = self.forward(self._inputs[:size])

    def _record(self, size: int) -> None:
        with _RECORDING, torch.cuda.stream(self._recorder):
            graph = self._graphs[size] = torch.cuda.CUDAGraph()
            graph.capture_begin(self._pool, capture_error_mode="relaxed")
            self._launch(size)
            graph.capture_end()

    def _new_buffer(self, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        return torch.zeros(shape, dtype=dtype, pin_memory=True)


def _padded(rows: int) -> int:
    """One of few batch sizes: a multiple of 32, and when large, at most an eighth too large."""
    return rows + -rows % max(32, 1 << max(0, rows.bit_length() - 4))


def make_model(network: Network, device: str, custom: ModuleFactory | None = None) -> TorchModel:
    module, found = load_module(network, custom), find_device(device)
    if found.type == "cuda":
        return CudaModel(module, network.game, found, records=custom is None)
    return TorchModel(module, network.game, found, torch.float32)
