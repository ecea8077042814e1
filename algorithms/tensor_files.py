"""Versioned files of named arrays: safetensors, with one JSON header. Nothing is ever unpickled."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from uttt_env.errors import InputError
from uttt_env.files import user_path, write_atomically
from uttt_env.formats import Format
from uttt_env.kernels.compiler import Array

BEST = "best.safetensors"  # a run's result, in its folder
_HEADER_KEY = "uttt"  # a single key, since safetensors writes several in no fixed order
_NETWORKS = Path(__file__).with_name("networks")
PACKAGED = {
    "packaged": _NETWORKS / "packaged.safetensors",
    "packaged-v1": _NETWORKS / "packaged-v1.safetensors",
}


def checkpoint_file(checkpoint: str | os.PathLike[str]) -> Path:
    """The file that `checkpoint=` means: itself, a run folder's best one, or a packaged one.

    As text, a packaged network's name always means that network. A file so named is `./NAME`.
    """
    path = user_path(checkpoint)
    name = os.fspath(checkpoint).lower()
    if name in PACKAGED and (isinstance(checkpoint, str) or not path.exists()):
        return PACKAGED[name]
    return path / BEST if path.is_dir() else path


@dataclass(frozen=True)
class TensorFormat(Format):
    """Its upgrades are given the header and the tensors."""

    size_limit: int = 2**32

    def save(self, path: Path, header: Mapping[str, Any], tensors: Mapping[str, Array]) -> None:
        text = json.dumps({**self.header, **header})
        contiguous = {name: np.require(array, requirements="C") for name, array in tensors.items()}
        write_atomically(path, safetensors.numpy.save(contiguous, {_HEADER_KEY: text}))

    def load(self, path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
        """The header and the tensors. safetensors refuses sizes that the file does not hold."""
        if not path.is_file():
            raise InputError(f"{path}: {'is a folder' if path.is_dir() else 'no such file'}")
        if path.stat().st_size > self.size_limit:
            raise InputError(f"{path}: larger than the limit of {self.size_limit:,} bytes")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                text, names = (file.metadata() or {}).get(_HEADER_KEY, ""), file.keys()
                tensors = {name: file.get_tensor(name) for name in names}
        except (safetensors.SafetensorError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: truncated, or not a safetensors file ({error})") from None
        except OSError as error:
            raise InputError(f"{path}: {error}") from None
        header = self.loads(text, path, tensors)
        return {key: got for key, got in header.items() if key not in self.header}, tensors
