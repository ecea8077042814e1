"""Torch's nested state as named arrays, with no pickle: an optimiser's, or a module's extra state.

Tensors become arrays of their own, and one more array holds the JSON of all that is around them.
"""

import json
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uttt_env.errors import InputError
from uttt_env.kernels.compiler import Array

TREE = "tree"
_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set)}
_DTYPES = {str(each): each for each in vars(torch).values() if isinstance(each, torch.dtype)}


def as_array(tensor: Tensor) -> Array:
    """A copy. NumPy has no bfloat16, so that becomes float32."""
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy().copy()


def pack(state: Any, owner: str) -> dict[str, Array]:
    """`owner` says whose state it is, should part of it be of a type that cannot be stored."""
    arrays: dict[str, Array] = {}

    def set_aside(array: Array) -> str:
        arrays[name := str(len(arrays))] = array
        return name

    def encode(part: Any) -> Any:
        match part:
            case Tensor():
                return {"tensor": set_aside(as_array(part)), "dtype": str(part.dtype)}
            case np.ndarray() | np.generic() if part.dtype.kind in "biuf":
                is_scalar = isinstance(part, np.generic)
                return {"scalar" if is_scalar else "array": set_aside(np.array(part))}
            case None | bool() | int() | float() | str():
                return part
            case Mapping():
                return {"dict": [[encode(key), encode(value)] for key, value in part.items()]}
            case deque():
                return {"deque": list(map(encode, part)), "limit": part.maxlen}
        for name, kind in _SEQUENCES.items():
            if isinstance(part, kind):
                return {name: list(map(encode, part))}
        raise InputError(
            f"{owner} holds a {type(part).__name__}, which cannot be stored: only tensors, arrays, "
            "numbers, text, and lists and dicts of them can"
        )

    tree = json.dumps(encode(state))
    return arrays | {TREE: np.frombuffer(tree.encode(), np.uint8)}


def unpack(arrays: Mapping[str, Array]) -> Any:
    def decode(part: dict[str, Any]) -> Any:
        match part:
            case {"tensor": name, "dtype": dtype}:
                return torch.tensor(arrays[name], dtype=_DTYPES[dtype])
            case {"array": name}:
                return arrays[name].copy()
            case {"scalar": name}:
                return arrays[name][()]
            case {"dict": pairs}:
                return dict(pairs)
            case {"deque": items, "limit": limit}:
                return deque(items, limit)
        ((kind, items),) = part.items()
        return _SEQUENCES[kind](items)

    try:
        return json.loads(arrays[TREE].tobytes(), object_hook=decode)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError("the stored state is damaged") from None


def in_group(group: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays, named `group/name`."""
    return {f"{group}/{name}": array for name, array in arrays.items()}


def from_group(group: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The reverse: those that are named `group/name`, by name."""
    prefix = f"{group}/"
    return {key.removeprefix(prefix): got for key, got in arrays.items() if key.startswith(prefix)}
