"""One result of interpreting a run, and the ways to show it."""

import base64
import html
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from trainers.figures import Figure
from uttt_env.files import OutputFile, numbered_names
from uttt_env.games.state import GameState

Cell: TypeAlias = str | int | float


@dataclass(frozen=True)
class Finding:
    """A table with its explanation. In a notebook it displays itself."""

    title: str
    text: str
    columns: list[str]
    rows: list[list[Cell]]
    figure: Figure | None = field(default=None, repr=False)
    position: GameState | None = None  # if it is about one
    significant: bool = False  # four digits rather than two decimals, for numbers of any size

    @property
    def board(self) -> str:
        """The position, drawn and in notation."""
        return f"{self.position}\n{self.position.notation()}" if self.position else ""

    def text_rows(self) -> list[list[str]]:
        return [[self._text(cell) for cell in row] for row in self.rows]

    def is_numeric(self, column: int) -> bool:
        return any(not isinstance(row[column], str) for row in self.rows)

    def png(self) -> bytes | None:
        return self.figure.as_bytes("png") if self.figure else None

    def outputs(self) -> list[dict[str, Any]]:
        """What Jupyter shows, each by media type."""
        outputs = [{"text/plain": self.title, "text/html": self._html()}]
        if png := self.png():
            outputs.append({"text/plain": "A plot", "image/png": base64.b64encode(png).decode()})
        return outputs

    def _ipython_display_(self) -> None:
        from IPython.display import display

        for output in self.outputs():
            display(output, raw=True)

    def _text(self, cell: Cell) -> str:
        if not isinstance(cell, float):
            return str(cell)
        if self.significant:
            return f"{cell:z,.0f}" if abs(cell) >= 1000 else f"{cell:z.4g}"
        return f"{cell:z,.2f}"

    def _html(self) -> str:
        sides = ["right" if self.is_numeric(n) else "left" for n in range(len(self.columns))]

        def line(tag: str, cells: list[str]) -> str:
            return "".join(
                f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )

        lines = [line("th", self.columns), *(line("td", row) for row in self.text_rows())]
        board = f"<pre>{html.escape(self.board)}</pre>" if self.board else ""
        return (
            f"<h3>{html.escape(self.title)}</h3><p>{html.escape(self.text)}</p>{board}"
            f"<table>{''.join(f'<tr>{cells}</tr>' for cells in lines)}</table>"
        )


def save_beside(path: Path, data: bytes) -> Path:
    """Write to `path`, or to a numbered name next to it if that would replace something else."""
    for target in numbered_names(path):
        if not os.path.lexists(target):
            (out := OutputFile(target)).write(data)
            return out.path
        if target.is_file() and target.stat().st_size == len(data) and target.read_bytes() == data:
            break
    return target
