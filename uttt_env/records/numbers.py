"""The ways in which other programs write moves of Ultimate Tic-Tac-Toe as numbers."""

import re
from collections.abc import Iterator

from uttt_env.errors import InputError, shown
from uttt_env.ultimate.notation import LETTERS, move_name

NUMBERINGS = ("grid", "boards")  # 9 * row + col, and 9 * board + cell
ROW_COL = "row col"  # CodinGame's


def is_number(word: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,8}", word))


def move_names(words: list[str], numbering: str) -> Iterator[str]:
    """A line's numbers as moves in our notation."""
    if numbering != ROW_COL:
        for word in words:
            number = _below(81, word)
            by_board = LETTERS[number // 9] + LETTERS[number % 9]
            yield move_name(number) if numbering == "grid" else by_board
        return
    for row, col in zip(words[::2], words[1::2], strict=False):
        if (row, col) != ("-1", "-1"):  # what the referee tells the player who opens
            yield move_name(9 * _below(9, row) + _below(9, col))
    if len(words) % 2:
        raise InputError(f"row {shown(words[-1])} has no column")


def _below(limit: int, word: str) -> int:
    if not is_number(word) or int(word) not in range(limit):
        raise InputError(f"{shown(word)} is not a number from 0 to {limit - 1}")
    return int(word)
