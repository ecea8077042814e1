"""Any torch optimiser's state as plain arrays, for a run's state file."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from algorithms.networks.torch_io import as_array
from uttt_env.errors import InputError
from uttt_env.kernels.compiler import Array

_OUTLINE = "outline"  # JSON: the optimiser's class, and its state with each tensor's name in place


def optimizer_arrays(optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    arrays: dict[str, Array] = {}

    def set_aside(tensor: Any) -> dict[str, str]:
        arrays[name := str(len(arrays))] = as_array(torch.as_tensor(tensor))
        return {"tensor": name}

    state = sorted(optimizer.state_dict()["state"].items())
    outline = json.dumps([type(optimizer).__name__, state], default=set_aside, sort_keys=True)
    return arrays | {_OUTLINE: np.frombuffer(outline.encode(), np.uint8)}


def restore_optimizer(optimizer: torch.optim.Optimizer, arrays: Mapping[str, Array]) -> None:
    def fill_in(entry: dict[str, Any]) -> Any:
        return torch.tensor(arrays[entry["tensor"]]) if entry.keys() == {"tensor"} else entry

    if _OUTLINE in arrays:
        kind, pairs = json.loads(arrays[_OUTLINE].tobytes(), object_hook=fill_in)
        state = dict(pairs)
    else:  # version 1 of the state file named each tensor "parameter.name"
        kind, state = "AdamW", {}
        for key, array in arrays.items():
            index, _, name = key.partition(".")
            state.setdefault(int(index), {})[name] = torch.tensor(array)
    if kind != type(optimizer).__name__:
        raise InputError(
            f"this run learned with {kind}, and cannot go on with {type(optimizer).__name__}; "
            "start a new run with start_from set to this one"
        )
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
