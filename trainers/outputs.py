"""Results for files: plain values for JSON, and CSV in which a user's text stays text."""

import csv
import io
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from trainers.matches.score import finite_or_none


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
