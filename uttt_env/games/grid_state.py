"""What games on one square grid share: notation, reading observations, and drawing."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from uttt_env.errors import InputError, choose, short_repr
from uttt_env.games.drawing import (
    ANSI,
    BOARD_FILL,
    LAST_COLOUR,
    LEGAL_COLOUR,
    LINE_COLOUR,
    draw_mark,
)
from uttt_env.games.state import BoardState, observed_planes, tidied
from uttt_env.kernels.compiler import Array

_COLUMNS = "abcdefghi"
_CELL = 128  # pixels, before the picture is halved for smooth edges


class GridState(BoardState):
    """A move is a cell such as `b3`: its column's letter, and its row counted from the top.

    A position is the mover and the rows, as in `O;X../.../...`. The observation has one plane for
    each of `symbols`, the observer's first, then "the observer is to move" and "the observer is O".
    """

    __slots__ = ()

    size: ClassVar[int]
    symbols: ClassVar[str]  # "XO", then any others that a cell can hold besides "."

    def __init__(self, rules: str = "standard") -> None:
        choose(f"rules of {self.game}", rules, self.rule_sets)
        self._data = self.start.tobytes()

    @classmethod
    @abstractmethod
    def from_cells(cls, cells: str, to_move: int) -> Self:
        """The state with these symbols, row by row. Raises InputError if it cannot arise."""

    def cells(self) -> str:
        planes = self.observe(0)["observation"]
        return self._symbols_on(planes, self.symbols)

    @classmethod
    def _symbols_on(cls, planes: Array, symbols: str) -> str:
        held = planes.reshape(cls.num_actions, -1)[:, : len(symbols)]
        return "".join(symbols[cell.argmax()] if cell.any() else "." for cell in held)

    @classmethod
    def from_observation(cls, observation: Mapping[str, Any] | Array) -> Self:
        planes = observed_planes(observation, cls.observation_shape)
        is_to_move, observer = (int(flag != 0) for flag in planes[0, 0, -2:])
        symbols = "OX" + cls.symbols[2:] if observer else cls.symbols
        state = cls.from_cells(cls._symbols_on(planes, symbols), observer ^ is_to_move ^ 1)
        if not np.array_equal(state.observe(observer)["observation"], planes):
            raise InputError("the planes of the observation contradict each other")
        return state

    @classmethod
    def from_notation(cls, text: str, rules: str = "standard") -> Self:
        start, row = cls(rules), f"[.{cls.symbols}]{{{cls.size}}}"
        tidy = tidied(text, "position").upper()
        if not re.fullmatch(f"[XO];{'/'.join([row] * cls.size)}", tidy):
            raise InputError(
                f"{short_repr(text)} is not a position of {cls.game}: write the mover, then "
                f"{cls.size} rows of . {' '.join(cls.symbols)}, as in '{start.notation()}'"
            )
        return cls.from_cells(tidy[2:].replace("/", ""), "XO".index(tidy[0]))

    def notation(self) -> str:
        rows = re.findall("." * self.size, self.cells())
        return f"{'XO'[self.to_move]};{'/'.join(rows)}"

    @classmethod
    def move_name(cls, action: int) -> str:
        if action not in range(cls.num_actions):
            raise InputError(f"action {short_repr(action)} is not in 0..{cls.num_actions - 1}")
        row, col = divmod(action, cls.size)
        return f"{_COLUMNS[col]}{row + 1}"

    @classmethod
    def parse_move(cls, text: str) -> int:
        names = [cls.move_name(action) for action in range(cls.num_actions)]
        name = "".join(sorted(tidied(text, "move").lower().replace(",", ""), reverse=True))
        if name not in names:
            raise InputError(
                f"{short_repr(text)} is not a move; write column then row, from a1 to {names[-1]}"
            )
        return names.index(name)

    def render_text(self, last_action: int | None = None, colour: bool = False) -> str:
        """An empty cell that may be played is a `+`, and the last move is in brackets."""
        legal = self.legal_actions()
        lines = ["   " + "  ".join(_COLUMNS[: self.size])]
        for action, held in enumerate(self.cells()):
            if action % self.size == 0:
                lines.append(f"{action // self.size + 1} ")
            symbol = "+" if held == "." and action in legal else held
            text = f"({symbol})" if action == last_action else f" {symbol} "
            style = ANSI.get("legal" if symbol == "+" else symbol, ANSI["dim"])
            lines[-1] += f"\x1b[{style}m{text}\x1b[0m" if colour else text
        return "\n".join([*map(str.rstrip, lines), self.status()])

    def render_image(self, last_action: int | None = None) -> Array:
        """Legal cells are green, the last move is yellow, and blocked cells are grey."""
        from PIL import Image, ImageDraw

        image = Image.new("RGB", (self.size * _CELL,) * 2)
        pen, legal = ImageDraw.Draw(image, "RGBA"), self.legal_actions()
        for action, held in enumerate(self.cells()):
            top, left = (index * _CELL for index in divmod(action, self.size))
            box = [left, top, left + _CELL, top + _CELL]
            plain = LINE_COLOUR if held == "#" else BOARD_FILL["."]
            fill = (
                LAST_COLOUR if action == last_action else LEGAL_COLOUR if action in legal else plain
            )
            pen.rectangle(box, fill, LINE_COLOUR, 2)
            if held in "XO":
                draw_mark(pen, held, box, faint=False)
        return np.array(image.reduce(2))
