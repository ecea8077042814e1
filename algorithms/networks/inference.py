"""A torch module made ready to answer the search's batches, on any device."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from algorithms.networks.devices import exclusive, find_device
from algorithms.networks.modules import ConvUnit, ResNet
from algorithms.networks.torch_io import uncompiled
from uttt_env.kernels.compiler import Array


class TorchModel:
    """It takes the module for its own. A user's runs just as it is written, in evaluation mode."""

    def __init__(self, module: nn.Module, device: str) -> None:
        self._device = find_device(device)
        self._module = uncompiled(module).eval().requires_grad_(False)
        if type(self._module) is ResNet:
            _fold_batch_norm(self._module)
            self._module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        with exclusive(self._device):
            self._module.to(self._device)

    def __call__(self, observations: Array) -> object:
        """What the module returns, with the logits and the values as NumPy arrays."""
        if self._device.type == "cpu":  # NumPy converts faster; a GPU is sent the bytes
            observations = observations.astype(np.float32)
        with exclusive(self._device):
            outputs = self.forward(torch.from_numpy(observations).to(self._device))
            if not isinstance(outputs, tuple | list):
                return outputs
            return [
                each.float().numpy(force=True) if isinstance(each, Tensor) else each
                for each in outputs[:2]
            ]

    @torch.inference_mode()
    def forward(self, observations: Tensor) -> object:
        """The bare network."""
        return self._module(observations.float())


def _fold_batch_norm(resnet: ResNet) -> None:
    for unit in list(resnet.modules()):
        if isinstance(unit, ConvUnit):
            unit.conv = fuse_conv_bn_eval(unit.conv, unit.norm)
            unit.norm = nn.Identity()  # type: ignore[assignment]
