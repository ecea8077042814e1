"""A torch module made ready to answer the search's batches, on any device."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from algorithms.networks.checkpoint import Network
from algorithms.networks.devices import exclusive, find_device
from algorithms.networks.modules import ConvUnit, ResNet
from algorithms.networks.torch_io import module_of, policy_and_value, uncompiled
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array

_LOWEST_LOGIT = -1e9  # a module may mask moves by itself, with -inf


class TorchModel:
    """Reads observations from one buffer, and writes logits and then the value to another.

    A user's module runs just as it is written, in evaluation mode.
    """

    def __init__(self, network: Network, device: str) -> None:
        self._kind, self._device = board_class(network.game), find_device(device)
        self._module = uncompiled(module_of(network)).eval().requires_grad_(False)
        if type(self._module) is ResNet:
            _fold_batch_norm(self._module)
            self._module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        with exclusive(self._device):
            self._module.to(self._device)

    def reserve(self, rows: int) -> tuple[Array, Array]:
        """New buffers, for the observations and for the answers."""
        self._observations = np.zeros((rows, *self._kind.observation_shape), np.int8)
        self._answers = np.zeros((rows, self._kind.num_actions + 1), np.float32)
        return self._observations, self._answers

    def evaluate(self, rows: int) -> None:
        """Answer the first `rows` observations."""
        with exclusive(self._device):
            observations = torch.from_numpy(self._observations[:rows]).to(self._device)
            self._answers[:rows] = self.forward(observations).cpu().numpy()

    @torch.no_grad()
    def forward(self, observations: Tensor) -> Tensor:
        """The bare network."""
        outputs = self._module(observations.float())
        logits, values = policy_and_value(outputs, len(observations), self._kind.num_actions)
        return torch.cat((logits.clamp(min=_LOWEST_LOGIT), values.clamp(-1, 1)[:, None]), dim=1)


def _fold_batch_norm(resnet: ResNet) -> None:
    for unit in list(resnet.modules()):
        if isinstance(unit, ConvUnit):
            unit.conv = fuse_conv_bn_eval(unit.conv, unit.norm)
            unit.norm = nn.Identity()  # type: ignore[assignment]
