"""The notation of nelhage/ultimattt, for moves and positions."""

import numpy as np

from uttt_env.errors import InputError, short_repr
from uttt_env.games.grid import HAS_LINE
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.games.state import tidied
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.rules import ACTION_AT, BOARD_OF, CELL_OF, FREE, POSITION, RULE_SETS, set_up

LETTERS = "abcdefghi"
_BITS = [1 << board for board in range(9)]
_MEANINGS = {".": "open", "@": "open", "X": "won by X", "O": "won by O", "#": "drawn"}
_RESULTS = {0: "X has won", 1: "O has won", DRAW: "the game is drawn", ONGOING: "the game goes on"}


def move_name(action: int) -> str:
    if action not in range(81):
        raise InputError(f"action {short_repr(action)} is not in 0..80")
    return LETTERS[BOARD_OF[action]] + LETTERS[CELL_OF[action]]


def parse_move(text: str) -> int:
    letters = tidied(text, "move").lower()
    if len(letters) != 2 or not set(letters) <= set(LETTERS):
        raise InputError(
            f"{short_repr(text)} is not a move; write board then cell, each a to i, as in 'ae'"
        )
    return int(ACTION_AT[LETTERS.index(letters[0]), LETTERS.index(letters[1])])


def format_position(position: np.void) -> str:
    crosses, noughts = position["marks"].tolist()
    boards = "/".join(_symbols(*marks) for marks in zip(crosses, noughts, strict=True))
    return f"{'XO'[position['to_move']]};{_large_board(position)};{boards}"


def parse_position(text: str, rules: int) -> Array:
    """The record for a position, once it has passed every check."""
    mover, large, boards = _split(tidied(text, "position").upper())
    owners = np.empty(81, np.int8)
    owners[ACTION_AT] = [["XO".find(symbol) for symbol in board] for board in boards]
    forced = large.index("@") if "@" in large else FREE
    record = new_record(owners, "XO".index(mover), forced, rules)
    if problem := impossibility(record[0], large):
        raise InputError(f"impossible position: {problem}")
    return record


def new_record(owners: Array, mover: int, forced: int, rules: int) -> Array:
    """The record with these marks, unchecked. `owners` holds 0, 1 or -1 for each action."""
    record = np.zeros(1, POSITION)
    set_up(record, owners, mover, forced, rules)
    return record


def impossibility(position: np.void, large: str | None = None) -> str | None:
    """Why no game can reach a position, or why `large` is not its large board."""
    return (
        board_conflict(position)
        or (large and _wrong_large_board(position, large))
        or _wrong_turn(position)
        or _wrong_forced_board(position)
    )


def check_result(position: np.void, given: int) -> None:
    """Refuse a result that was written with the position, unless the rules give the same."""
    if (actual := int(position["result"])) != given:
        raise InputError(
            f"the position says that {_RESULTS[given]}, but under {RULE_SETS[position['rules']]} "
            f"rules {_RESULTS[actual]}"
        )


def board_conflict(position: np.void) -> str | None:
    """Names a small board that both players have won, if there is one."""
    both = int(position["won"][0] & position["won"][1])
    return f"both players have a line in board {LETTERS[both.bit_length() - 1]}" if both else None


def _split(text: str) -> tuple[str, str, list[str]]:
    parts = text.split(";")
    if len(parts) != 3:
        raise InputError(
            f"{short_repr(text)} is not a position: it needs the mover, the large board and the "
            "small boards, with ';' between them (in a shell, put it in quotes)"
        )
    mover, large, boards = parts[0], parts[1], parts[2].split("/")
    if mover not in ("X", "O"):
        raise InputError(f"the mover must be X or O, not {short_repr(mover)}")
    if len(large) != 9 or not set(large) <= set(_MEANINGS):
        raise InputError(f"the large board must be nine of . X O # @, not {short_repr(large)}")
    if large.count("@") > 1:
        raise InputError(f"only one board can be marked '@', but {short_repr(large)} has more")
    if len(boards) != 9:
        raise InputError(f"a position has 9 small boards with '/' between them, not {len(boards)}")
    for letter, board in zip(LETTERS, boards, strict=True):
        if len(board) != 9 or not set(board) <= set(".XO"):
            raise InputError(f"board {letter} must be nine of . X O, not {short_repr(board)}")
    return mover, large, boards


def _symbols(crosses: int, noughts: int) -> str:
    return "".join(".XO"[(crosses >> cell & 1) + 2 * (noughts >> cell & 1)] for cell in range(9))


def board_results(position: np.void) -> str:
    (crosses, noughts), closed = position["won"].tolist(), int(position["closed"])
    return "".join(
        "X" if crosses & bit else "O" if noughts & bit else "#" if closed & bit else "."
        for bit in _BITS
    )


def _large_board(position: np.void) -> str:
    results, forced = board_results(position), int(position["forced"])
    return results if forced == FREE else f"{results[:forced]}@{results[forced + 1 :]}"


def _wrong_large_board(position: np.void, large: str) -> str | None:
    for letter, given, actual in zip(LETTERS, large, _large_board(position), strict=True):
        if _MEANINGS[given] != _MEANINGS[actual]:
            return f"board {letter} is marked '{given}', but its cells say {_MEANINGS[actual]}"
    return None


def _wrong_turn(position: np.void) -> str | None:
    mover = int(position["to_move"])
    counts = np.bitwise_count(position["marks"]).sum(axis=1).tolist()
    if counts[1 - mover] - counts[mover] not in (0, 1):
        return (
            f"X has {counts[0]} marks and O has {counts[1]}, so it cannot be {'XO'[mover]}'s turn"
        )
    if HAS_LINE[position["won"][mover]]:
        return f"{'XO'[mover]} has a line of boards, so the game ended before its turn"
    return None


def _wrong_forced_board(position: np.void) -> str | None:
    last_mover, forced = 1 - int(position["to_move"]), int(position["forced"])
    cells_used = int(np.bitwise_or.reduce(position["marks"][last_mover]))
    if forced != FREE and not cells_used >> forced & 1:
        letter = LETTERS[forced]
        return f"board {letter} is forced, but {'XO'[last_mover]} has no mark in any cell {letter}"
    is_free_move = forced == FREE and position["result"] == ONGOING
    if is_free_move and cells_used and not cells_used & position["closed"]:
        return (
            f"no mark of {'XO'[last_mover]} points to a closed board, so the move is not free; "
            "mark the forced board with '@'"
        )
    return None
