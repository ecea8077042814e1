"""One line of a typed game, split into what it says. Nothing here knows the position.

line     = tag | heading | title | {move | result | comment}
tag      = [Name "value"]
heading  = the names of columns, such as col,row
title    = words, none of which could be a move
move     = [number "."] [("X" | "O") [":"]] name {"!" | "?" | "+"}
result   = 1-0 | 0-1 | 1/2-1/2 | X wins | O resigns | draw | *
comment  = {text} | (words) | # to the line's end | a bot's message after its `row col`
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from uttt_env.errors import InputError, short_repr

ROW_COL, COL_ROW, BOARD_CELL, CELL_BOARD = PAIRS = "row col", "col row", "board cell", "cell board"
RESULTS = {"1-0": 0, "0-1": 1, "1/2-1/2": None, "½-½": None, "0.5-0.5": None}  # the winner
UNFINISHED = "*"
TAG = re.compile(r'\[(\w+) +"([^"]*)"\]')
NEW_GAME = re.compile(r"(?i)\W*(?:game|match)\W*\d")

_COMMENT = re.compile(r"\{[^{}]*\}|(?:#|//).*")
_BRACKETED = re.compile(r"\(([^()]*)\)")
_MOVE_NUMBER = re.compile(r"(?<![^\s,;|])\d+(?:[):\u2026]|\.+)(?!\d)(?=.*\w)")
_SIDE = re.compile(r"(?i)(?<!\w)([xo])\s*[:=]\s*")
_WON = re.compile(r"(?i)\b([xo]) (?:(wins|won)|resigns|resigned|loses|lost)\b[.!]*")
_DRAWN = re.compile(r"(?i)\b(?:draw|drawn|tie)[.!]*\s*$")
_SEPARATOR = re.compile(r"(?i)(?:[\s,;|\[\]\"'`\u2018\u2019\u201c\u201d]|\bresult\b:?)+")
_LABEL = re.compile(
    r"(?i)(?:game|round|match|no)\W*\d+|\d{4}[-./]\d\d?[-./]\d\d?"
    r"|(?<![a-z])(?!row|col|board|cell|move)[a-z]{3,}\d+"
)
_COLUMNS = {
    **dict.fromkeys(("row", "r", "y"), "row"),
    **dict.fromkeys(("col", "column", "c", "x"), "col"),
    **{name: name for name in ("board", "cell", "game")},
}
_NAME = r"(row|col|column|board|cell|x|y)"
_TWO_NAMES = re.compile(  # but not of one place, as in "the middle column, row 4"
    rf"\b(?={_NAME}s?(?:\W+(?:and|then))?\W+{_NAME}s?\b(?! *[0-9a-i]\b))"
)
_LONG_NAME = re.compile(rf"\b{_NAME}[ _]?(?:index|idx|pos|position|coord|coordinate|num|number)\b")
_RANGE = re.compile(r"(?<=\w) *\([^()a-z]*\)|(?<=\W)0(?:-8|\.\.8| to 8|\W?based|\W?indexed)\b")

IsMove = Callable[[str], bool]


def words_of(line: str, is_move: IsMove, in_pairs: bool) -> list[str]:
    """Its moves or their numbers, with `X` or `O` before any that name their side, and results."""

    def unless_comment(brackets: re.Match[str]) -> str:
        words = _split(brackets[1], is_move)
        is_comment = any(re.search(r"[^\W\d]{3}|\d\.\d\d|\d\s?m?s$", word) for word in words)
        return " " if is_comment and not all(map(is_move, words)) else f" {brackets[1]} "

    words = _split(_BRACKETED.sub(unless_comment, _COMMENT.sub(" ", line)), is_move)
    return _without_message(words, is_move) if in_pairs else words


def _split(text: str, is_move: IsMove) -> list[str]:
    text = _SIDE.sub(r" \1 ", _MOVE_NUMBER.sub(" ", text.replace("\u2013", "-")))
    text = _WON.sub(lambda won: " 1-0 " if (won[1] in "xX") == bool(won[2]) else " 0-1 ", text)
    text = _DRAWN.sub(lambda word: word[0] if is_move("draw") else " 1/2-1/2", text)
    words = []
    for word in filter(None, _SEPARATOR.split(text)):
        bare = word if is_move(word) else word.rstrip("!?+.")
        words.append(bare.upper() if bare in ("x", "o") and not is_move(bare) else bare)
    return [word for word in words if word]


def _without_message(words: list[str], is_move: IsMove) -> list[str]:
    """A CodinGame bot may say anything after its move, but that must not hide another."""
    if len(words) < 3 or not all(map(is_move, words[:2])):
        return words
    if is_move(words[2]) or words[2] in (*RESULTS, UNFINISHED, "X", "O"):
        return words
    message = " ".join(words[2:])
    if re.search(r"(?<![\w.])[0-8][^\w.][0-8](?![\w.])", message):
        raise InputError(
            f"{short_repr(message)} may be a message or hold a move; put # before a comment"
        )
    return words[:2]


def is_title(line: str, is_move: IsMove) -> bool:
    """Whether it is in words, and holds nothing that could be a move, however that is joined on."""
    text = _COMMENT.sub(" ", line)
    letters = re.findall(r"[^\W\d_]", text.lower())
    if len(letters) < 4 or max(letters) <= "i" or re.match(r"\W*\d", text):
        return False
    text = _LABEL.sub(" ", text)
    pieces = [*_SEPARATOR.split(text), *re.findall(r"[^\W_]+", text)]
    pieces += [*re.findall(r"[^\W\d_]+|\d+", text), *re.findall(r"\b[XO]([a-z0-9]\w)\b", text)]
    return not any(map(is_move, pieces)) and not re.search(r"(?<!\d)\d\W{1,3}\d(?!\d)", text)


def names_pair(title: str, line: str) -> bool:
    """Whether a title is two words above two digits, and so may name them in either order."""
    names, digits = _fields(title), list(map(_whole, _fields(line)))
    is_pair = len(names) == len(digits) == 2 and all(re.fullmatch("[0-8]", d) for d in digits)
    return is_pair and all(name.strip("\"'").isidentifier() for name in names)


class Heading(NamedTuple):
    """A line that says which way round a pair of digits is, or which of a table's columns count."""

    pair: str | None  # one of PAIRS
    width: int = 0  # of the table, if it is one
    moves: tuple[int, ...] = ()  # the columns that hold a move, from the left
    game: int | None = None  # the column that tells the games apart

    @classmethod
    def of(cls, line: str) -> "Heading | None":
        """It may be a comment, as NumPy writes it, or a sentence with two names side by side."""
        text = _LONG_NAME.sub(r"\1", _RANGE.sub("", line.lower().strip()))
        fields = [field.strip("#/\"'()[] ") for field in _fields(text)]
        if len(fields) > 1 and all(map(str.isidentifier, filter(None, fields))):
            names = list(map(_column, fields))
            game = names.index("game") if "game" in names else None
            for pair in PAIRS:
                columns = tuple(names.index(name) for name in pair.split() if name in names)
                if len(columns) == 2 and columns[0] < columns[1]:
                    return cls(pair, len(names), columns, game)
            moves = [at for at, name in enumerate(names) if name == "move"]
            if moves:  # an earlier one is the move's number
                return cls(None, len(names), (moves[-1],), game)
        pairs = (" ".join(map(_column, names)) for names in _TWO_NAMES.findall(text))
        found = next((pair for pair in pairs if pair in PAIRS), None)
        has_move = re.search(r"\d\W+\d|^(?:(?!#|//).)*\d", _LABEL.sub(" ", text))
        return cls(found) if found and not has_move else None

    def read(self, line: str, is_move: IsMove) -> tuple[str, str | None]:
        """The move in a row of the table, and its game. Any other line is left whole."""
        fields = _fields(line)
        others = [field for column, field in enumerate(fields) if column not in self.moves]
        if len(fields) != self.width or any(map(is_move, filter(str.isalpha, others))):
            return line, None
        move = " ".join(_whole(fields[column]) for column in self.moves)
        return move, None if self.game is None else fields[self.game]


def _whole(field: str) -> str:
    """NumPy and spreadsheets may write 4 as 4.0 or 4e+00."""
    is_real = re.fullmatch(r"(?i)[0-9]{1,2}(\.[0-9]+)?(e\+?0?[01])?", field)
    return f"{float(field):g}" if is_real else field


def _column(name: str) -> str:
    if name.removesuffix("s") in ("move", "action"):
        return "move"
    parts = (part.removesuffix("s") for part in name.split("_"))
    return next((_COLUMNS[part] for part in parts if part in _COLUMNS), name)


def _fields(line: str) -> list[str]:
    delimiter = next((each for each in ",;\t|" if each in line), ",")
    return [field.strip() for field in line.strip("|#\n ").split(delimiter)]
