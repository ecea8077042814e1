"""A position as text for the terminal, or as a picture."""

from typing import NamedTuple

import numpy as np

from uttt_env.games.drawing import (
    ANSI,
    BOARD_FILL,
    INK,
    LAST_COLOUR,
    LEGAL_COLOUR,
    LINE_COLOUR,
    PAPER,
    draw_mark,
)
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.notation import LETTERS
from uttt_env.ultimate.rules import BOARD_OF, CELL_OF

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

    image = Image.new("RGB", (_SIZE * _OVERSAMPLE,) * 2, PAPER)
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
        if result in INK:
            draw_mark(pen, result, _box(board // 3 * 3, board % 3 * 3, cells=3), faint=False)
    return np.array(image.reduce(_OVERSAMPLE))


def _box(row: int, col: int, cells: int) -> list[int]:
    left, top = (index * _CELL + (index // 3 + 1) * _GAP for index in (col, row))
    return [edge * _OVERSAMPLE for edge in (left, top, left + cells * _CELL, top + cells * _CELL)]
