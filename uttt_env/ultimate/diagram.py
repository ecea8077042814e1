"""Reading a position from a 9×9 diagram, as people type it or as `uttt show` prints it.

The marks do not say who moves, or where. So every turn that the marks allow is listed, and a
caption, a last move in brackets and lettered legal cells strike out those that they contradict.
"""

import re
from typing import NamedTuple

import numpy as np

from uttt_env.errors import InputError, short_repr
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.notation import LETTERS, check_result, impossibility, new_record
from uttt_env.ultimate.rules import BOARD_OF, CELL_OF, FREE

MAX_LENGTH = 10_000

_DECORATION = re.compile(r"\x1b\[[\d;]*m|[\s|+,;\"'`\[\]\ufeff\u2502\u2503\u2551]")
_CELL = r"(?:[xo._\-\u00b7{}]|\([xo]\))"  # a legal cell may show its own letter
_ROWS = ("(?:{}){{3}}".format("".join(map(_CELL.format, row))) for row in ("abc", "def", "ghi"))
_ROW = re.compile(rf"\d?({'|'.join(_ROWS)})\d?")  # it may be numbered
_NEARLY_A_ROW = re.compile(r"(?=.*[xo.])(?:[xo._-][^xo._+/-]?){6,12}")
_CROSSED_RULE = re.compile(r"(?=.*\+)[-+\s]*$")
_RULES_AT = {11: (3, 7), 13: (0, 4, 8, 12)}  # [lines]: where the rules between boards would be

_MOVER = re.compile(r"\b([xo])(?: to (?:play|move)| moves| plays in|'s (?:turn|move))\b")
_BOARD = re.compile(r"\bboard:? ([a-i])\b|\b(any open board|any board|anywhere|free move)\b")
_RESULTS = {"x wins": 0, "o wins": 1, "draw": DRAW}


class _Turn(NamedTuple):
    mover: int
    forced: int


def is_diagram(text: object) -> bool:
    """Whether a text is meant as one: most of its rows are there, if perhaps mistyped."""
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        return False
    rows, others = _split(text)
    return len(rows) + len(_mistyped_rows(others)) >= 5


def parse_diagram(text: str, rules: int) -> Array:
    """The record for a position, once it has passed every check."""
    rows, captions = _split(text)
    _check_rows(rows, captions)
    cells = re.findall(r"\(.\)|.", "".join(rows))
    owners = np.array(["xo".find(cell.strip("()")) for cell in cells], np.int8)
    records = _possible_turns(owners, rules)
    position = next(iter(records.values()))[0]
    for result in _RESULTS.keys() & captions:
        check_result(position, _RESULTS[result])
    if position["result"] != ONGOING:
        captions = []  # there is no turn for them to describe
    turns = [
        turn
        for turn, record in records.items()
        if _fits_cells(record[0], cells) and _fits_captions(turn, captions)
    ]
    if not turns:
        raise InputError(
            "the diagram's caption, brackets or letters do not fit its marks, which allow only "
            + _described(list(records))
        )
    mover = turns[0].mover  # X, if either could have opened
    turns = [turn for turn in turns if turn.mover == mover]
    if len({frozenset(_open_to(records[turn][0])) for turn in turns}) > 1:
        raise InputError(
            f"the diagram does not say where to play: it could be {_described(turns)}; "
            f"add a line such as '{_described(turns[:1])}'"
        )
    return records[turns[0]]


def _split(text: str) -> tuple[list[str], list[str]]:
    """The cells of each row, and the other lines."""
    rows, others = [], []
    for line in text.lower().replace("\u2026", "...").splitlines():
        if (row := _ROW.fullmatch(_DECORATION.sub("", line))) and not _CROSSED_RULE.match(line):
            rows.append(row[1])
        else:
            others.append(" ".join(line.split()))
    rules = _RULES_AT.get(len(rows), ())
    if all(set(rows[at]) <= set("-_") for at in rules):  # nine dashes, like an empty row
        rows = [row for at, row in enumerate(rows) if at not in rules]
    return rows, others


def _mistyped_rows(lines: list[str]) -> list[str]:
    return [line for line in lines if _NEARLY_A_ROW.fullmatch(_DECORATION.sub("", line))]


def _check_rows(rows: list[str], others: list[str]) -> None:
    if len(rows) < 9 and (mistyped := _mistyped_rows(others)):
        raise InputError(
            f"a diagram's row is nine of X, O and '.', not {short_repr(mistyped[0].upper())}"
        )
    if len(rows) != 9:
        raise InputError(f"a diagram has 9 rows, not {len(rows)}")


def _possible_turns(owners: Array, rules: int) -> dict[_Turn, Array]:
    """The record for each turn that the marks allow, with X's first."""
    turns = [_Turn(mover, forced) for mover in range(2) for forced in range(FREE + 1)]
    records = {turn: new_record(owners, *turn, rules) for turn in turns}
    possible = {
        turn: record
        for turn, record in records.items()
        if record["forced"] == turn.forced and not impossibility(record[0])
    }
    if not possible:
        mover = int((owners == 0).sum() > (owners == 1).sum())
        raise InputError(f"impossible position: {impossibility(records[_Turn(mover, FREE)][0])}")
    return possible


def _open_to(position: np.void) -> set[int]:
    """The boards in which the mover may play."""
    boards = position["playable"].nonzero()[0].tolist()
    return {board for board in boards if position["forced"] in (board, FREE)}


def _fits_cells(position: np.void, cells: list[str]) -> bool:
    lettered = {int(BOARD_OF[action]) for action, cell in enumerate(cells) if cell in LETTERS}
    for action, cell in enumerate(cells):
        if cell.startswith("("):
            sent_to = CELL_OF[action]
            is_free = position["result"] != ONGOING or not position["playable"][sent_to]
            turn = _Turn("ox".index(cell[1]), FREE if is_free else sent_to)
            if turn != (position["to_move"], position["forced"]):
                return False
    return not lettered or lettered == _open_to(position)


def _fits_captions(turn: _Turn, captions: list[str]) -> bool:
    text = "\n".join(captions)
    movers = {"xo".index(mover) for mover in _MOVER.findall(text)}
    boards = {LETTERS.index(letter) if letter else FREE for letter, _ in _BOARD.findall(text)}
    return movers <= {turn.mover} and boards <= {turn.forced}


def _described(turns: list[_Turn]) -> str:
    """As captions, such as `X to play in board a, board c or any open board`."""
    captions = []
    for mover in sorted({turn.mover for turn in turns}):
        *places, last = (
            "any open board" if turn.forced == FREE else f"board {LETTERS[turn.forced]}"
            for turn in turns
            if turn.mover == mover
        )
        where = f"{', '.join(places)} or {last}" if places else last
        captions.append(f"{'XO'[mover]} to play in {where}")
    return ", or ".join(captions)
