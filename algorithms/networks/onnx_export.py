"""A checkpoint as an ONNX model, which is run against its torch module before it is kept."""

import importlib.util
import io
import os
import warnings

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.networks.torch_io import module_of
from algorithms.user_code import describe
from uttt_env.errors import InputError
from uttt_env.files import check_new_file, user_path, write_atomically
from uttt_env.games import board_class

VERSION = 1
OPSET = 17
INPUT, OUTPUTS = "observations", ["logits", "values"]
_TOLERANCE = 1e-3
_CHECKED_GAMES = 6


class _PolicyAndValue(nn.Module):
    """The two outputs that every network has, without those that only its loss reads."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.module(observations)
        return outputs[0], outputs[1].flatten()


def export_onnx(
    checkpoint: str | os.PathLike[str],
    path: str | os.PathLike[str],
    module: ModuleFactory | str | None = None,
) -> float:
    """Write a new file. Returns the most by which onnxruntime's outputs differ from torch's."""
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise InputError("exporting needs ONNX: install uttt-env with its extra [onnx]")
    network = Network.load(checkpoint, module)
    if network.architecture.kind == "compact":
        raise InputError(
            f"{checkpoint} is a compact network, whose inputs come from compiled code that ONNX "
            "cannot hold; pattern networks, ResNets and your own modules can be exported"
        )
    original, observations = _PolicyAndValue(module_of(network)).eval(), _positions(network.game)
    check_new_file(file := user_path(path))
    try:
        model = _traced(original, observations[:2], network.game)
        difference = max(
            _difference(model, original, each) for each in (observations, observations[-1:])
        )
    except Exception as error:
        raise InputError(f"{checkpoint} cannot be exported: {describe(error)[:400]}") from error
    write_atomically(file, model)
    return difference


def _positions(game: str) -> Tensor:
    """The observations of some random games, under each rule set in turn."""
    kind, rng, observations = board_class(game), np.random.default_rng(0), []
    for number in range(_CHECKED_GAMES):
        state = kind(kind.rule_sets[number % len(kind.rule_sets)])
        while not state.is_over:
            observations.append(state.observe()["observation"])
            state = state.play(rng.choice(state.legal_actions()))
    return torch.tensor(np.array(observations)).float()


def _traced(module: nn.Module, example: Tensor, game: str) -> bytes:
    import onnx

    with warnings.catch_warnings(action="ignore"):  # of what tracing may miss, which is checked
        torch.onnx.export(
            module,
            (example,),
            written := io.BytesIO(),  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=OUTPUTS,
            dynamic_axes={name: {0: "batch"} for name in (INPUT, *OUTPUTS)},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(written.getvalue())
    onnx.helper.set_model_props(
        model, {"format": "uttt-onnx", "version": str(VERSION), "game": game}
    )
    return model.SerializeToString()


@torch.no_grad()
def _difference(model: bytes, module: nn.Module, observations: Tensor) -> float:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # it raises its errors too
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    answers, largest = session.run(OUTPUTS, {INPUT: observations.numpy()}), 0.0
    for name, got, wanted in zip(OUTPUTS, answers, module(observations), strict=True):
        if got.shape != wanted.shape or not np.allclose(got, wanted, _TOLERANCE, _TOLERANCE):
            raise ValueError(
                f"its {name} differ in onnxruntime, as when `forward` branches on data"
            )
        is_finite = np.isfinite(got)  # a module may mask moves by itself, with -inf
        largest = max(largest, float(abs(got[is_finite] - wanted.numpy()[is_finite]).max()))
    return largest
