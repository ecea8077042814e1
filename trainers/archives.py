"""Writing an `.npz` file piece by piece, in memory that does not grow with it."""

import contextlib
import gzip
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from typing import IO, Any

import numpy as np

from uttt_env.files import OutputFile, errors_named
from uttt_env.kernels.compiler import Array

_FASTEST = 1  # level of compression


def write_archive(
    out: OutputFile, pieces: Iterable[Mapping[str, Array]], header: Mapping[str, Any]
) -> int:
    """Join the pieces' arrays by name, and return how many rows each has. No pieces, no file.

    `header` is the zip file's comment, so that every array that NumPy lists has one entry a row.
    """
    with contextlib.ExitStack() as stack:
        columns: dict[str, _Column] = {}
        for piece in pieces:
            with errors_named(out.path):
                for name, array in piece.items():
                    if name not in columns:
                        spool = tempfile.TemporaryFile(buffering=0, dir=out.path.parent)  # noqa: SIM115
                        columns[name] = _Column(stack.enter_context(spool), array)
                    columns[name].add(array)
        if not columns:
            return 0
        file = stack.enter_context(out.open())
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=_FASTEST) as archive:
            archive.comment = json.dumps(header).encode()
            for name, column in columns.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    column.write_to(member)
        return column.rows


class _Column:
    """An array that grows on disk. An `.npy` file starts with its length, which is known last."""

    def __init__(self, spool: IO[bytes], like: Array) -> None:
        self._spool, self._header = spool, np.lib.format.header_data_from_array_1_0(like)
        self.rows = 0

    def add(self, array: Array) -> None:
        data = gzip.compress(array.tobytes(), _FASTEST)
        while data:
            data = data[self._spool.write(data) :]
        self.rows += len(array)

    def write_to(self, file: IO[bytes]) -> None:
        shape = (self.rows, *self._header["shape"][1:])
        np.lib.format.write_array_header_1_0(file, {**self._header, "shape": shape})
        self._spool.seek(0)
        with gzip.open(self._spool, "rb") as data:
            shutil.copyfileobj(data, file)
