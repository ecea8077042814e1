"""Results as tables, CSV and plain values for JSON, in which a user's text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from trainers.evaluation.statistics import finite_or_none
from uttt_env.errors import printable


def as_cell(cell: object) -> object:
    """Keep a spreadsheet from taking a user's text for a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(as_cell, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def as_plain(result: Any) -> dict[str, Any]:
    """A dataclass as a dict, in which the open end of an interval is None."""

    def with_open_ends(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: finite_or_none(got) if key in ("low", "high") else got for key, got in pairs}

    return asdict(result, dict_factory=with_open_ends)


def format_table(rows: Sequence[Sequence[object]], sides: str, width: int = 10**6) -> str:
    """Plain text, with `<` or `>` in `sides` for each column. Prose wraps to fit in `width`."""
    table = Table.grid(padding=(0, 2))
    for side, cells in zip(sides, zip(*rows, strict=True), strict=False):
        is_prose = any(" " in str(cell) for cell in cells)
        table.add_column(
            justify="left" if side == "<" else "right", no_wrap=not is_prose, overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(
        file=(text := io.StringIO()), width=width, color_system=None, force_jupyter=False
    ).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
