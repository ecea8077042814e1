"""Games as people type them: moves in letters or numbers, with titles and start positions."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from uttt_env.errors import InputError, short_repr
from uttt_env.games.state import GameState
from uttt_env.records.lines import Line, naming
from uttt_env.records.record import GameRecord, play_named
from uttt_env.ultimate.notation import LETTERS, move_name

_LINES_TO_TELL = 200  # the numbering is told from the first lines, enough for two whole games
_BRACKETED = re.compile(r"\(([^()]*)\)")
_NOT_A_MOVE = re.compile(r"#.*|(?<![^\s,;])\d+[.):]+(?!\d)|[,;|\[\]\"'`\u2018\u2019\u201c\u201d]")
_POSITION = re.compile(r"\W*+(?:[xo]\s*(?:;|$)|\d{9}|[^;#/]*+;[^;#/]*+;[^#/]*+/)", re.IGNORECASE)

NUMBERINGS = ("grid", "boards")  # 9 * row + col, and 9 * board + cell
ROW_COL = "row col"  # CodinGame's


def typed_games(
    lines: Iterator[Line], start: GameState, numbering: str | None
) -> Iterator[GameRecord]:
    """A game runs over any number of lines, and the line after its last move begins another."""
    head = list(itertools.islice(lines, _LINES_TO_TELL))
    # A text of nothing but titles is read as moves, and so refused.
    head = [line for line in head if not _is_title(line.text, start)] or head
    rest = (line for line in lines if not _is_title(line.text, start))
    return _Reader(start, _numbering_of(head, start, numbering)).games(itertools.chain(head, rest))


def parse_variation(text: str, start: GameState, numbering: str | None = None) -> GameRecord:
    """One list of moves, played from `start`."""
    line = Line(" ".join(_words(text)), "")
    return next(typed_games(iter([line]), start, numbering), record_of(start))


def record_of(start: GameState, actions: Iterable[int] = ()) -> GameRecord:
    """The record of legal moves, which counts as abandoned unless they end the game."""
    moves = tuple(actions)
    *_, end = GameRecord(start, moves).states()
    if end.is_over:
        return GameRecord(start, moves, end.winner)
    return GameRecord(start, moves, ending="abandoned", note="the moves stop here")


def is_position(line: str) -> bool:
    """Whether a line is meant as a position, of any game."""
    return bool(_POSITION.match(line))


@dataclass
class _Reader:
    start: GameState
    numbering: str | None  # None for moves in the game's own notation
    words_read: int = 0

    def games(self, lines: Iterable[Line]) -> Iterator[GameRecord]:
        first: GameState | None = None  # of the game that is being read
        actions: list[int] = []
        for line in lines:
            if is_position(line.text):
                if first:
                    yield record_of(first, actions)
                with naming(line.place):
                    first = state = self.start.from_notation(line.text, self.start.rules)
                actions = []
            elif words := _words(line.text):
                if not first:
                    first = state = self.start
                with naming(line.place):
                    state = self._play(state, words, actions)
            if first and state.is_over:
                yield GameRecord(first, tuple(actions), state.winner)
                first, actions = None, []
        if first:
            yield record_of(first, actions)

    def _play(self, state: GameState, words: list[str], actions: list[int]) -> GameState:
        """The state after a line's moves, which are added to `actions`."""
        with naming(f"read as '{self.numbering}' numbers" if self.numbering else ""):
            for move in move_names(words, self.numbering) if self.numbering else words:
                state, action = play_named(state, move, len(actions) + 1)
                actions.append(action)
                self.words_read += 2 if self.numbering == ROW_COL else 1
        return state


def _numbering_of(lines: list[Line], start: GameState, given: str | None) -> str | None:
    """The one that gives legal games, or else the one that gets furthest, to name the mistake."""
    words = [word for line in lines if not is_position(line.text) for word in _words(line.text)]
    if start.game != "uttt" or not words or not is_number(words[0]):
        return None
    candidates = [given] if given else list(NUMBERINGS)
    if all(len(word.lstrip("-")) == 1 for word in words[:2]):
        candidates.insert(0, ROW_COL)
    readers = [_Reader(start, numbering) for numbering in candidates]
    legal = {}
    for reader in readers:
        try:
            legal[reader.numbering] = tuple(reader.games(lines))
        except InputError:
            continue
    if given in legal:
        return given
    if ROW_COL in legal:
        return ROW_COL
    if len(set(legal.values())) > 1:
        raise InputError(
            "these numbers are legal moves both as 9*row+col and as 9*board+cell; "
            "say which with --numbering grid or --numbering boards"
        )
    return next(iter(legal), max(readers, key=lambda reader: reader.words_read).numbering)


def _words(text: str) -> list[str]:
    """The moves in a typed list, without its numbering, punctuation and comments."""
    return _NOT_A_MOVE.sub(" ", _BRACKETED.sub(r" \1 ", text)).split()


def _is_title(line: str, start: GameState) -> bool:
    """Whether a line is in words, such as `Game 2` or `row,col`, and so holds no moves."""
    words = _words(line)
    letters = re.findall(r"[^\W\d_]", "".join(words).lower())
    return (
        len(letters) >= 4
        and max(letters) > "i"
        and not is_position(line)
        and 2 * sum(map(is_number, words)) <= len(words)
        and not any(_is_move(word, start) for word in words)
    )


def _is_move(word: str, start: GameState) -> bool:
    try:
        start.parse_move(word)
    except InputError:
        return False
    return True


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
        raise InputError(f"row {short_repr(words[-1])} has no column")


def _below(limit: int, word: str) -> int:
    if not is_number(word) or int(word) not in range(limit):
        raise InputError(f"{short_repr(word)} is not a number from 0 to {limit - 1}")
    return int(word)
