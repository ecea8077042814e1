"""CSV files and figures, in which a user's text stays text."""

import csv
import io
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def as_cell(cell: object) -> object:
    """Keep a spreadsheet from taking a user's text for a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(as_cell, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def png(figure: "Figure") -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()
