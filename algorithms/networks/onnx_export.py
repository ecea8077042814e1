"""A checkpoint as an ONNX model, which is run against its torch module before it is kept."""

import contextlib
import importlib.util
import io
import logging
import os
import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.networks.torch_io import check_answers, module_of, sample_positions, uncompiled
from uttt_env.errors import InputError
from uttt_env.files import OutputFile, user_path
from uttt_env.formats import Format
from uttt_env.user_code import describe

FORMAT = Format("uttt-onnx", version=1)
OPSET = 18
INPUT, OUTPUTS = "observations", ["logits", "values"]
_TOLERANCE = 1e-3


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
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise InputError("exporting needs ONNX: install uttt-env with its extra [onnx]")
    if (file := user_path(path)).suffix.lower() != ".onnx":
        raise InputError(f"{file}: the name of an ONNX model must end in .onnx")
    network = Network.load(checkpoint, module)
    original = _PolicyAndValue(uncompiled(module_of(network))).eval()
    check_answers(original, network.game)
    observations, _ = sample_positions(network.game)
    out = OutputFile(file)
    try:
        model = _exported(original, observations[:2], network.game)
        difference = max(
            _difference(model, original, each) for each in (observations, observations[-1:])
        )
    except Exception as error:
        cause = describe(error.__cause__ or error)[:400]
        raise InputError(f"{checkpoint} cannot be exported: {cause}") from error
    out.write(model)
    return difference


def _exported(module: nn.Module, example: Tensor, game: str) -> bytes:
    import onnx

    with _silenced():
        program = torch.onnx.export(
            module,
            (example,),
            input_names=[INPUT],
            output_names=OUTPUTS,
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            dynamo=True,
        )
    assert program is not None
    model = program.model_proto
    for part in model.graph, *model.graph.node:  # its notes hold the paths of the user's files
        part.ClearField("metadata_props")
    onnx.helper.set_model_props(
        model, {key: str(got) for key, got in FORMAT.header.items()} | {"game": game}
    )
    return model.SerializeToString()


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """The exporter prints and logs its progress, and whole graphs when it fails."""
    level, sink = logging.root.manager.disable, io.StringIO()
    logging.disable()
    try:
        with (
            contextlib.redirect_stdout(sink),
            contextlib.redirect_stderr(sink),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        logging.disable(level)


@torch.no_grad()
def _difference(model: bytes, module: nn.Module, observations: Tensor) -> float:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # it raises its errors too
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    answers, largest = session.run(OUTPUTS, {INPUT: observations.numpy()}), 0.0
    for name, got, wanted in zip(OUTPUTS, answers, module(observations), strict=True):
        if got.shape != wanted.shape or not np.allclose(got, wanted, _TOLERANCE, _TOLERANCE):
            raise ValueError(f"its {name} differ in onnxruntime")
        is_finite = np.isfinite(got)  # a module may mask moves by itself, with -inf
        largest = max(largest, float(abs(got[is_finite] - wanted.numpy()[is_finite]).max()))
    return largest
