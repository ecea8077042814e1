"""The notation of uttt.ai: a position as 93 digits.

They are the 81 cells board by board, the nine boards' results, the mover, the forced board (9 on a
free move) and the game's result. 0 is empty or open, 1 is X, 2 is O, and 3 is drawn.
"""

from uttt_env.errors import InputError
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.games.state import tidied
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.notation import check_result, parse_position
from uttt_env.ultimate.rules import FREE

_PLACES = [  # what each digit stands for, and what it can be
    *[("a cell", "012")] * 81,
    *[("a board's result", "0123")] * 9,
    ("the mover", "12"),
    ("the forced board", "0123456789"),
    ("the game's result", "0123"),
]
_SYMBOLS = str.maketrans("0123", ".XO#")
_RESULTS = (ONGOING, 0, 1, DRAW)


def is_digits(text: str) -> bool:
    return tidied(text, "position").isdecimal()


def parse_digits(text: str, rules: int) -> Array:
    """The record for a position, once it has passed every check."""
    digits = tidied(text, "position")
    if len(digits) != len(_PLACES):
        raise InputError(f"a position of uttt.ai has {len(_PLACES)} digits, not {len(digits)}")
    for place, (digit, (meaning, allowed)) in enumerate(zip(digits, _PLACES, strict=True), 1):
        if digit not in allowed:
            span = f"{allowed[0]} to {allowed[-1]}"
            raise InputError(f"digit {place} is {meaning}, which is {span}, not {digit}")
    symbols, forced, result = digits.translate(_SYMBOLS), int(digits[91]), _RESULTS[int(digits[92])]
    boards, large = [symbols[at : at + 9] for at in range(0, 81, 9)], list(symbols[81:90])
    if forced != FREE and result == ONGOING:
        large[forced] = "@"
    record = parse_position(f"{symbols[90]};{''.join(large)};{'/'.join(boards)}", rules)
    check_result(record[0], result)
    return record
