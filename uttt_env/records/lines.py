"""A text's numbered lines, and errors that name one."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from uttt_env.errors import InputError
from uttt_env.records.json_line import MAX_LINE, is_remark

_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")


class Line(NamedTuple):
    text: str
    place: str  # such as "games.txt, line 3"; empty where there is no other line to mean


def lines_of(text: str, file: str = "") -> Iterator[Line]:
    """The lines that are neither blank nor remarks."""
    for number, match in enumerate(_LINE.finditer(text), 1):
        if is_remark(match[1]):
            continue
        is_all = not file and len(match[0]) == len(text)
        place = "" if is_all else f"{file}, line {number}".removeprefix(", ")
        line = Line(match[1].lstrip() + "\n" * bool(match[2]), place)
        if len(line.text) > MAX_LINE:
            with naming(place):
                raise InputError(f"longer than the limit of {MAX_LINE:,} characters")
        yield line


@contextlib.contextmanager
def naming(place: str) -> Iterator[None]:
    """Put the place, if there is one, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None
