"""The figure that every plot is drawn on, in which a user's text stays text."""

import io
import warnings
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.text import Text

# Publishers want TrueType in a PDF. With a fixed salt and no date, equal figures are equal files.
_SAVING: Any = {"pdf.fonttype": 42, "svg.hashsalt": "uttt"}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
FILE_KINDS = tuple(_UNDATED)


class Figure(matplotlib.figure.Figure):
    """Matplotlib would take `$...$` in a name for a formula, and raise if it is not one."""

    def draw(self, renderer: Any) -> None:
        for text in self.findobj(Text):
            text.set(parse_math=False, usetex=False)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            super().draw(renderer)

    def as_bytes(self, kind: str) -> bytes:
        with matplotlib.rc_context(_SAVING):
            self.savefig(file := io.BytesIO(), format=kind, metadata=_UNDATED[kind])
        return file.getvalue()
