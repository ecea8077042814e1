"""The figure that every plot is drawn on, in which a user's text stays text."""

import io
import warnings
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.text import Text
from PIL import Image

from uttt_env.kernels.compiler import Array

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


def heat_map(probabilities: Array, observation_shape: tuple[int, ...]) -> Array:
    """A picture of a policy in percent: on the board if its cells are the actions, or in rows."""
    is_grid = len(observation_shape) > 1 and np.prod(observation_shape[:2]) == len(probabilities)
    width = observation_shape[1] if is_grid else min(len(probabilities), 16)
    probabilities = np.pad(probabilities, (0, -len(probabilities) % width)).reshape(-1, width)
    figure = Figure(figsize=(4, 4), dpi=100, layout="tight")
    axes = figure.subplots()
    axes.imshow(probabilities, cmap="Blues", vmin=0)
    axes.set(xticks=[], yticks=[], title="First move, %")
    for (row, col), share in np.ndenumerate(probabilities):
        colour = "white" if share > probabilities.max() / 2 else "black"
        if share >= 0.005:
            axes.text(col, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
    for edge in (2.5, 5.5) if probabilities.shape == (9, 9) else ():
        axes.axhline(edge, color="black")
        axes.axvline(edge, color="black")
    return np.array(Image.open(io.BytesIO(figure.as_bytes("png"))).convert("RGB"))
