"""Adding games to a file of records."""

import os
from typing import Self

from uttt_env.errors import InputError
from uttt_env.files import make_folder, user_path
from uttt_env.records.json_line import MAX_LINE, format_line, is_cut_short
from uttt_env.records.record import GameRecord


class RecordWriter:
    """Appends whole lines, each handed to the system at once, so a killed process loses no game.

    The file and its folder are made if need be. A last line that a crash cut short is dropped.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = user_path(path)
        try:
            if not self.path.exists():
                make_folder(self.path.parent)
            elif not self.path.is_file():
                raise InputError(f"{self.path} is not a file, so games cannot be added to it")
            self._file = self.path.open("a+b", buffering=0)
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from None
        try:
            self._mend()
        except BaseException:
            self._file.close()
            raise

    def write(self, record: GameRecord) -> None:
        line, size = format_line(record).encode(), self._file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            self._file.truncate(size)
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                os.fsync(self._file.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _mend(self) -> None:
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(0, size - MAX_LINE))
        tail = self._file.read().decode("latin-1")
        last_line = tail.rpartition("\n")[2]
        if last_line and is_cut_short(last_line):
            self._file.truncate(size - len(last_line))
        elif tail.strip() and not tail.rstrip().endswith("}"):
            raise InputError(f"{self.path}: not a UTF-8 file of game records, so none can be added")
        elif last_line:
            self._file.write(b"\n")
