"""Adding games to a file of records."""

import os
from collections.abc import Iterable
from typing import Self

from uttt_env.errors import InputError
from uttt_env.files import errors_named, make_folder, user_path
from uttt_env.records.json_line import MAX_LINE, format_line, is_cut_short, is_remark, parse_line
from uttt_env.records.record import GameRecord


class RecordWriter:
    """Appends whole lines, each handed to the system at once, so a killed process loses no game.

    The file and its folder are made if need be. A last line that a crash cut short is dropped.
    A file that holds anything but records is refused, and left as it is.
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
            with errors_named(self.path):
                while line:
                    line = line[self._file.write(line) :]
        except OSError:
            self._file.truncate(size)
            raise

    def close(self) -> None:
        if not self._file.closed:
            with self._file:
                os.fsync(self._file.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _mend(self) -> None:
        """Get the file ready for a new line, once its first and last are seen to be records."""
        size = self._file.seek(0, os.SEEK_END)
        head, tail = self._lines_from(0), self._lines_from(max(0, size - 2 * MAX_LINE))
        unended = b"" if not tail or tail[-1].endswith((b"\n", b"\r")) else tail[-1]
        try:
            if b"\0" in b"".join(head):
                raise InputError("it has zero bytes, as UTF-16 does")
            for lines in (head, reversed(tail)):
                _check_first(lines)
        except InputError as error:
            what = "not a UTF-8 file of game records, so none can be added"
            raise InputError(f"{self.path}: {what}: {error}") from None
        if unended and is_cut_short(unended.decode("utf-8-sig", "replace")):
            self._file.truncate(size - len(unended))
        elif unended:
            self._file.write(b"\n")

    def _lines_from(self, offset: int) -> list[bytes]:
        self._file.seek(offset)
        return self._file.read(2 * MAX_LINE).splitlines(keepends=True)


def _check_first(lines: Iterable[bytes]) -> None:
    """Raise InputError unless the first line that is no remark is a record, or all are blank."""
    remarks = ""
    for line in lines:
        text = line.decode("utf-8-sig", "replace")
        if is_remark(text):
            remarks += text.strip()
        elif not is_cut_short(text):
            parse_line(text)
            return
    if remarks:
        raise InputError("it holds only comments")
