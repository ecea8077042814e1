"""A table on disk: a line of JSON, the entries in use, and the SHA-256 of all that.

It is written and read in pieces, since a table may fill most of the memory.
"""

import hashlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from algorithms.solvers.proof import INFINITE, PENDING
from algorithms.solvers.table import STORED, copy_used, store_all
from uttt_env.errors import InputError, short_repr
from uttt_env.files import OutputFile
from uttt_env.formats import Format
from uttt_env.kernels.compiler import Array

FORMAT = Format("uttt-proof-table", version=1)
_LONGEST_HEADER = 1000
_PIECE = 2**13  # entries


def save_table(out: OutputFile, table: Array, rules: str) -> None:
    header = json.dumps(FORMAT.header | {"rules": rules}) + "\n"
    out.write(_with_digest(itertools.chain([header.encode()], _pieces(table))))


def load_table(path: Path, table: Array, rules: str) -> None:
    """Add a file's entries to a table of any size. After an error, the table must not be used."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    try:
        with path.open("rb") as file:
            header = file.readline(_LONGEST_HEADER)
            _check_header(path, header, rules)
            is_intact = _read_entries(file, header, table)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not is_intact:
        raise InputError(f"{path}: the table is damaged or cut short")


def _pieces(table: Array) -> Iterator[bytes]:
    entries, used = table.ravel(), np.empty(_PIECE, STORED)
    for start in range(0, len(entries), _PIECE):
        yield used[: copy_used(entries[start : start + _PIECE], used)].tobytes()


def _with_digest(pieces: Iterable[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
        yield piece
    yield digest.digest()


def _check_header(path: Path, line: bytes, rules: str) -> None:
    header = FORMAT.loads(line, path)
    if header.get("rules") != rules:
        raise InputError(
            f"{path}: the table is for {short_repr(header.get('rules'))} rules, not '{rules}'"
        )


def _read_entries(file: BinaryIO, header: bytes, table: Array) -> bool:
    digest = hashlib.sha256(header)
    left = os.fstat(file.fileno()).st_size - len(header) - digest.digest_size
    while left > 0:
        piece = file.read(min(left, _PIECE * STORED.itemsize))
        if not piece or len(piece) % STORED.itemsize:
            return False
        entries = np.frombuffer(bytearray(piece), STORED)
        low, high = (pick(entries["phi"], entries["delta"]) for pick in (np.minimum, np.maximum))
        if not np.where(low == 0, high == INFINITE, high < PENDING).all():
            return False
        digest.update(piece)
        store_all(table, entries)
        left -= len(piece)
    return file.read() == digest.digest()
