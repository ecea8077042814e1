"""Reading files as people save them, and writing files that are never half there."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from uttt_env.errors import InputError

PARTIAL_SUFFIX = ".partial"
_ENCODINGS = "ascii utf-8 utf-8-sig cp1252 utf-16 utf-16-le utf-16-be utf-32".split()


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as typed. As in a shell, `~` is the home folder, and an unknown `~name` stays."""
    return Path(os.path.expanduser(path))  # noqa: PTH111, as Path raises for an unknown name


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a whole file of at most `limit` bytes."""
    data = bytearray()
    try:
        with path.open("rb") as file:
            while len(data) <= limit and (block := file.read(1 << 20)):
                data += block
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit:,} bytes")
    return bytes(data)


def decode(data: bytes, source: object) -> str:
    """The text in `data`, without byte-order marks. An error names `source`."""
    import chardet  # here, so that `import uttt_env` stays quick

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        return data.decode(found["encoding"] or "").replace("\ufeff", "")
    except (LookupError, UnicodeError):
        raise InputError(f"{source}: not text in UTF-8, UTF-16 or Windows-1252") from None


def read_text(path: Path, limit: int) -> str:
    """Read a whole text file of at most `limit` bytes, however an editor saved it."""
    return decode(read_bytes(path, limit), path)


def make_folder(path: Path) -> None:
    """Make sure of a folder that can be written to, before any work is spent on what goes there."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except FileExistsError:
        raise InputError(f"{path} is a file, but a folder is needed there") from None
    except OSError as error:
        raise InputError(f"cannot write in {path}: {error.strerror}") from None


def check_new_file(path: Path, may_exist: bool = False) -> None:
    """Refuse now what could not be written at the end of a long job, or would replace a file."""
    make_folder(path.parent)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if path.exists() and not may_exist:
            raise InputError(f"{path} already exists; choose another name, or remove it")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def write_atomically(path: Path, data: bytes | str | Iterable[bytes]) -> None:
    """Replace `path` in one step: after a crash or a full disk it is the old file or the new."""
    pieces = (
        [data.encode()] if isinstance(data, str) else [data] if isinstance(data, bytes) else data
    )
    with atomic_file(path) as file:
        file.writelines(pieces)


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which becomes `path` only if the block ends normally."""
    # Not the process's id, which threads share, and which machines with one disk may too.
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
