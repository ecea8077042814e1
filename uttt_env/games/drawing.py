"""The colours and marks that the pictures of all games share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.ImageDraw import ImageDraw

ANSI = {"X": "1;36", "O": "1;33", "legal": "32", "dim": "2"}

INK = {"X": "#1668c7", "O": "#d9541e"}
BOARD_FILL = {".": "#ffffff", "X": "#d5e6fa", "O": "#fbe1d3", "#": "#dcdfe3"}
PAPER, LINE_COLOUR, LEGAL_COLOUR, LAST_COLOUR = "#2b313a", "#c3c9d1", "#e2f6dc", "#ffe98f"


def draw_mark(pen: "ImageDraw", mark: str, box: list[int], faint: bool) -> None:
    size = box[2] - box[0]
    margin, width = size // 4, size // 10
    left, top, right, bottom = box[0] + margin, box[1] + margin, box[2] - margin, box[3] - margin
    ink = INK[mark] + ("50" if faint else "ff")
    if mark == "X":
        pen.line((left, top, right, bottom), ink, width)
        pen.line((left, bottom, right, top), ink, width)
    else:
        half = width // 2
        pen.ellipse((left - half, top - half, right + half, bottom + half), None, ink, width)
