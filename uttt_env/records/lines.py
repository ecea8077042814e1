"""A text's numbered lines."""

import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from uttt_env.errors import InputError, naming
from uttt_env.records.json_line import MAX_LINE


class Line(NamedTuple):
    text: str
    place: str  # such as "games.txt, line 3"; empty where there is no other line to mean


def lines_of(blocks: Iterable[str], file: str = "") -> Iterator[Line]:
    """The lines that are not blank, in a text that comes in pieces."""
    for number, text in enumerate(_split(blocks), 1):
        is_all = not file and number == 1 and not text.endswith("\n")
        place = "" if is_all else f"{file}, line {number}".removeprefix(", ")
        if len(text) > MAX_LINE:
            with naming(place):
                raise InputError(f"longer than the limit of {MAX_LINE:,} characters")
        if text.strip():
            yield Line(text.lstrip(), place)


def _split(blocks: Iterable[str]) -> Iterator[str]:
    """Each line with its end, which is always a line feed."""
    endings, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    for block in blocks:
        *lines, rest = (rest + endings.decode(block)).split("\n")
        yield from (line + "\n" for line in lines)
        if len(rest) > MAX_LINE:
            break
    yield rest + endings.decode("", final=True)
