"""Reading files as people save them, and writing files that replace nobody's work."""

import codecs
import contextlib
import itertools
import logging
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, TypeAlias

from uttt_env.errors import Failure, InputError

Content: TypeAlias = bytes | str | Iterable[bytes]

PARTIAL_SUFFIX, LOCK = ".partial", ".lock"
_ENCODINGS = "ascii utf-8 utf-8-sig cp1252 utf-16 utf-16-le utf-16-be utf-32".split()
_BLOCK = 1 << 20  # bytes

_log = logging.getLogger(__name__)


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as typed. As in a shell, `~` is the home folder, and an unknown `~name` stays."""
    return Path(os.path.expanduser(path))  # noqa: PTH111, as Path raises for an unknown name


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a whole file of at most `limit` bytes."""
    return b"".join(_blocks(path, limit))


def read_text(path: Path, limit: int) -> str:
    """Read a whole text file of at most `limit` bytes, however an editor saved it."""
    return "".join(text_blocks(path, limit))


def text_blocks(path: Path, limit: int) -> Iterator[str]:
    """A file's text in pieces, without byte-order marks."""
    blocks = _blocks(path, limit)
    for block in blocks:
        if block.isascii() and b"\0" not in block:  # which says nothing of the encoding
            yield block.decode()
            continue
        import chardet  # here, as it is slow to load

        block += next(blocks, b"")  # so that its first such character is whole
        found = chardet.detect(block, max_bytes=len(block) + 1, include_encodings=_ENCODINGS)
        try:
            for text in codecs.iterdecode(itertools.chain([block], blocks), str(found["encoding"])):
                yield text.replace("\ufeff", "")
        except (LookupError, UnicodeError):
            raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252") from None


def _blocks(path: Path, limit: int) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            size, read = os.fstat(file.fileno()).st_size, 0  # a pipe has no size
            while block := file.read(_BLOCK):
                if max(size, read := read + len(block)) > limit:
                    raise InputError(f"{path}: larger than the limit of {limit:,} bytes")
                yield block
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def make_folder(path: Path) -> None:
    """Make sure of a folder that can be written to, before any work is spent on what goes there."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except FileExistsError:
        raise InputError(f"{path} is a file, but a folder is needed there") from None
    except OSError as error:
        raise InputError(f"cannot write in {path}: {error.strerror}") from None


@contextlib.contextmanager
def locked_folder(path: Path, if_held: str) -> Iterator[None]:
    """Make a folder that no other process can hold meanwhile, or raise with that message."""
    make_folder(path)
    with _lock(path / LOCK) as is_ours:
        if not is_ours:
            raise InputError(if_held)
        yield


@contextlib.contextmanager
def _lock(path: Path) -> Iterator[bool]:
    import filelock  # here, so that `import uttt_env` stays quick

    lock = filelock.FileLock(path, timeout=0)
    with contextlib.suppress(filelock.Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def write_atomically(path: Path, data: Content) -> None:
    """Replace one of our own files, such as a run's state. After a crash it is the old or the new.

    A file that a user names is an `OutputFile`.
    """
    with _partial_file(path) as partial:
        with _synced(partial) as file:
            file.writelines(_pieces(data))
        partial.replace(path)


def check_new_file(path: Path, may_exist: bool = False) -> None:
    """Refuse now what could not be written at the end of a long job, or would replace a file."""
    make_folder(path.parent)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if os.path.lexists(path) and not may_exist:
            raise InputError(f"{path} already exists; choose another name, or remove it")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


class NameTaken(Failure):
    """The result was written, but under another name."""


class OutputFile:
    """Where a result goes. Make it before the work, since that checks the name.

    It replaces only what it wrote itself, or with `may_exist` the file as it is now. If anything
    else is there by the time of writing, the result gets a numbered name, and NameTaken is raised.
    """

    def __init__(self, path: str | os.PathLike[str], may_exist: bool = False) -> None:
        self.path = user_path(path)
        check_new_file(self.path, may_exist)
        self._replaceable = _identity(self.path) if may_exist else None
        _remove_leftovers(self.path)

    def write(self, data: Content) -> None:
        with self.open() as file:
            file.writelines(_pieces(data))

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A file to write to, which gets its name only if the block ends normally."""
        wanted = self.path
        with _partial_file(wanted) as partial, _in_use(partial):
            with _synced(partial) as file:
                yield file
            if not self._replaceable or self._replaceable != _identity(wanted):
                self.path = next(filter(_reserve, numbered_names(wanted)))
            partial.replace(self.path)
            self._replaceable = _identity(self.path)
        if self.path != wanted:
            raise NameTaken(f"{wanted} was written by someone else, so ours is {self.path}")


def write_all(contents: Mapping[OutputFile, Content]) -> None:
    """For the files of a folder, where one name that is taken must not cost the others."""
    for file, data in contents.items():
        try:
            file.write(data)
        except NameTaken as error:
            _log.warning("%s", error)


def numbered_names(path: Path) -> Iterator[Path]:
    """`games.npz`, `games-2.npz`, and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


@contextlib.contextmanager
def errors_named(path: Path) -> Iterator[None]:
    """A full disk names no file, or a temporary one. This names the one that the user knows."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _pieces(data: Content) -> Iterable[bytes]:
    return [data.encode()] if isinstance(data, str) else [data] if isinstance(data, bytes) else data


@contextlib.contextmanager
def _partial_file(path: Path) -> Iterator[Path]:
    # Not the process's id, which threads share, and which machines with one disk may too.
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")
    try:
        with errors_named(path):
            yield partial
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def _synced(path: Path) -> Iterator[BinaryIO]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def _in_use(partial: Path) -> Iterator[bool]:
    """A lock that tells a file being written from one that a killed process left."""
    with _lock(lock := partial.with_suffix(LOCK + PARTIAL_SUFFIX)) as is_ours:
        try:
            yield is_ours
        finally:
            with contextlib.suppress(OSError):  # on Windows, it goes when it is released
                if is_ours:
                    lock.unlink()


def _remove_leftovers(path: Path) -> None:
    pattern = rf"\.{re.escape(path.name[:50])}\.[0-9a-f]{{8}}{PARTIAL_SUFFIX}"
    with contextlib.suppress(OSError):  # such as those of another user
        for partial in [file for file in path.parent.iterdir() if re.fullmatch(pattern, file.name)]:
            with _in_use(partial) as is_abandoned:
                if is_abandoned:
                    partial.unlink()


def _identity(path: Path) -> tuple[int, ...] | None:
    """What changes when a file is edited or replaced."""
    with contextlib.suppress(FileNotFoundError):
        found = path.lstat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _reserve(path: Path) -> bool:
    """Take a name if it is free. Of several that try at once, one succeeds."""
    with contextlib.suppress(FileExistsError):
        path.touch(exist_ok=False)
        return True
    return False
