"""A position as text for the terminal, or as a picture."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.notation import LETTERS
from uttt_env.ultimate.rules import BOARD_OF, CELL_OF

if TYPE_CHECKING:
    from PIL.ImageDraw import ImageDraw

ANSI = {"X": "1;36", "O": "1;33", "legal": "32", "dim": "2"}

_INK = {"X": "#1668c7", "O": "#d9541e"}
BOARD_FILL = {".": "#ffffff", "X": "#d5e6fa", "O": "#fbe1d3", "#": "#dcdfe3"}
_PAPER, LINE_COLOUR, LEGAL_COLOUR, LAST_COLOUR = "#2b313a", "#c3c9d1", "#e2f6dc", "#ffe98f"
_CELL, _GAP = 48, 8
_SIZE = 9 * _CELL + 4 * _GAP
_OVERSAMPLE = 2  # drawn large and then shrunk, for smooth edges


class Scene(NamedTuple):
    """All that a drawing shows."""

    owners: Array  # [action]: 0 for X, 1 for O and -1 for an empty cell
    results: str  # [board]: `.` open, `X` or `O` won, `#` drawn
    legal: list[int]
    last_action: int | None


def as_text(scene: Scene, colour: bool) -> str:
    """Each board under its letter and result. A legal cell shows its own letter."""
    owners, results, legal, last_action = scene

    def paint(text: str, style: str) -> str:
        return f"\x1b[{ANSI[style]}m{text}\x1b[0m" if colour else text

    def cell(action: int) -> str:
        if action in legal:
            return paint(f" {LETTERS[CELL_OF[action]]} ", "legal")
        if owners[action] < 0:
            return paint(" . ", "dim")
        mark = "XO"[owners[action]]
        style = mark if results[BOARD_OF[action]] in (".", mark) else "dim"
        return paint(f"({mark})" if action == last_action else f" {mark} ", style)

    def heading(board: int) -> str:
        result = {".": "", "#": ": draw"}.get(results[board], f": {results[board]}")
        return f" {LETTERS[board]}{result} ".center(9, "-")

    lines = []
    for row in range(9):
        if row % 3 == 0:
            lines.append("+" + "+".join(heading(row + offset) for offset in range(3)) + "+")
        cells = [cell(9 * row + col) for col in range(9)]
        lines.append("|" + "|".join("".join(cells[col : col + 3]) for col in (0, 3, 6)) + "|")
    return "\n".join([*lines, "+---------" * 3 + "+"])


def as_image(scene: Scene) -> Array:
    """Legal cells are green, the last move is yellow, and a won board bears a large mark."""
    from PIL import Image, ImageDraw  # here, so that stepping an env never loads it

    image = Image.new("RGB", (_SIZE * _OVERSAMPLE,) * 2, _PAPER)
    pen = ImageDraw.Draw(image, "RGBA")
    owners, results, legal, last_action = scene
    for action, owner in enumerate(owners):
        result = results[BOARD_OF[action]]
        fill = LAST_COLOUR if action == last_action else LEGAL_COLOUR if action in legal else None
        box = _box(*divmod(action, 9), cells=1)
        pen.rectangle(box, fill or BOARD_FILL[result], LINE_COLOUR, _OVERSAMPLE)
        if owner >= 0:
            draw_mark(pen, "XO"[owner], box, faint=result != ".")
    for board, result in enumerate(results):
        if result in _INK:
            draw_mark(pen, result, _box(board // 3 * 3, board % 3 * 3, cells=3), faint=False)
    return np.array(image.reduce(_OVERSAMPLE))


def _box(row: int, col: int, cells: int) -> list[int]:
    left, top = (index * _CELL + (index // 3 + 1) * _GAP for index in (col, row))
    return [edge * _OVERSAMPLE for edge in (left, top, left + cells * _CELL, top + cells * _CELL)]


def draw_mark(pen: "ImageDraw", mark: str, box: list[int], faint: bool) -> None:
    size = box[2] - box[0]
    margin, width = size // 4, size // 10
    left, top, right, bottom = box[0] + margin, box[1] + margin, box[2] - margin, box[3] - margin
    ink = _INK[mark] + ("50" if faint else "ff")
    if mark == "X":
        pen.line((left, top, right, bottom), ink, width)
        pen.line((left, bottom, right, top), ink, width)
    else:
        half = width // 2
        pen.ellipse((left - half, top - half, right + half, bottom + half), None, ink, width)
