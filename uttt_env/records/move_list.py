"""Games as people type them: moves in letters or numbers, with headers, results and comments.

`typed_line.py` has the grammar of a line. This plays the lines, in the numbering that is legal.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from uttt_env.errors import InputError, naming, short_repr
from uttt_env.games.state import GameState
from uttt_env.records import typed_line
from uttt_env.records.json_line import is_remark
from uttt_env.records.lines import Line
from uttt_env.records.record import GameRecord, play_named
from uttt_env.records.typed_line import (
    BOARD_CELL,
    CELL_BOARD,
    COL_ROW,
    PAIRS,
    RESULTS,
    ROW_COL,
    Heading,
)
from uttt_env.ultimate.notation import LETTERS, move_name

NUMBERINGS = ("grid", "boards")  # 9 * row + col, and 9 * board + cell

_LINES_TO_TELL = 200  # the numbering is told from the first lines, enough for two whole games
_POSITION = re.compile(
    r"\W*+(?:[xo]\s*(?:;|$)|\d{9}|[^;#/]*+;[^;#/]*+;[^#/]*+(?<=[.xo\u2026])/)", re.IGNORECASE
)
MAX_TYPED_LINE = 10_000  # characters
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]{3,5}[!?])[,;\t\n]")
_SIDES = {"x": 0, "white": 0, "o": 1, "black": 1}  # as the names of tags
_SPELLINGS = (
    "moves are read as letters (ef fc), as row col from 0 to 8 (4 5, 3 8) or as numbers from 0 to "
    "80 (41 35), and a position as a diagram, as 93 digits or as in X;.........;........./..."
)


def typed_games(
    lines: Iterator[Line], start: GameState, numbering: str | None
) -> Iterator[GameRecord]:
    """A game runs over any number of lines, and the line after its last move begins another."""
    head, counted = [], 0
    for line in lines:
        head.append(line)
        if (counted := counted + (not is_remark(line.text))) == _LINES_TO_TELL:
            break
    return _Reader(start, _numbering_of(head, start, numbering)).games(itertools.chain(head, lines))


def parse_variation(text: str, start: GameState, numbering: str | None = None) -> GameRecord:
    """One list of moves, played from `start`."""
    lines = [Line(line, "") for line in text.splitlines()]
    first, *others = list(typed_games(iter(lines), start, numbering)) or [record_of(start)]
    if others:
        raise InputError("a variation is one list of moves, but this goes on after its game's end")
    return first


def record_of(start: GameState, actions: Iterable[int] = ()) -> GameRecord:
    """The record of legal moves, which counts as abandoned unless they end the game."""
    moves = tuple(actions)
    *_, end = GameRecord(start, moves).states()
    return _Game(start, end, list(moves)).record()


def is_position(line: str) -> bool:
    """Whether a line is meant as a position, of any game."""
    return bool(_POSITION.match(line)) and not re.match(r"(?i)\W*[xo];\s*\w{1,2}\b\s*(;|$)", line)


@dataclass
class _Game:
    start: GameState
    state: GameState
    actions: list[int] = field(default_factory=list)
    players: dict[int, str] = field(default_factory=dict)
    result: str | None = None  # as it was given, in a tag or after the moves
    has_start: bool = False  # whether a line gave its first position
    is_closed: bool = False  # by a result after its moves

    @property
    def has_begun(self) -> bool:
        return bool(self.actions) or self.has_start

    def note_result(self, result: str) -> None:
        if self.result and RESULTS[self.result] != RESULTS[result]:
            raise InputError(f"the game has two results, {self.result} and {result}")
        self.result = result

    def record(self) -> GameRecord:
        names = [self.players.get(side, "XO"[side]) for side in range(2)] if self.players else []
        record = GameRecord(
            self.start, tuple(self.actions), self.state.winner, players=tuple(names)
        )
        if self.state.is_over:
            return record
        if self.result:
            winner = RESULTS[self.result]
            return replace(record, winner=winner, note="agreed" if winner is None else "resigned")
        return replace(record, ending="abandoned", note="the moves stop here")


class _Reader:
    def __init__(self, start: GameState, numbering: str | None) -> None:
        self.numbering = numbering  # None for moves in the game's own notation
        self.moves_read = 0
        self._start, self._game = start, _Game(start, start)
        self._heading: Heading | None = None
        self._game_label: str | None = None  # in a table's column of games
        self._title = ""  # the last one

    def games(self, lines: Iterable[Line]) -> Iterator[GameRecord]:
        """A text of nothing but titles is read as moves, and so refused."""
        title, has_games = None, False
        for line in lines:
            with naming(line.place):
                for record in self._read(line.text):
                    has_games = True
                    yield record
            title = title or (None if is_remark(line.text) else line)
        if self._game.has_begun:
            yield self._game.record()
        elif title and not has_games:
            with naming(title.place):
                self._play(title.text.split())

    def _read(self, line: str) -> Iterator[GameRecord]:
        """Take in a line. It gives the game before it, if that has ended."""
        if len(line) > MAX_TYPED_LINE and not is_remark(line):
            raise InputError(f"longer than the limit of {MAX_TYPED_LINE:,} characters")
        if heading := _heading_of(line, self._start):
            self._heading = heading
            if self.numbering in PAIRS and heading.pair:
                self.numbering = heading.pair
        elif _SPREADSHEET_ERROR.match(line):
            raise InputError(f"{short_repr(line.strip())} holds a spreadsheet's error, not a move")
        elif is_remark(line) or line.startswith("sep="):
            pass
        elif typed_line.TAG.match(line) and not typed_line.TAG.sub("", line).strip():
            yield from self._next_game(if_moved=True)
            for name, value in typed_line.TAG.findall(line):
                self._take_tag(name.lower(), value)
        elif is_position(line):
            yield from self._next_game()
            start = self._start.from_notation(line, self._start.rules)
            self._game = replace(self._game, start=start, state=start, has_start=True)
        else:
            yield from self._read_moves(line)

    def _read_moves(self, line: str) -> Iterator[GameRecord]:
        if self._heading:
            line, label = self._heading.read(line, self._is_move)
            if label not in (None, self._game_label):
                self._game_label = label
                yield from self._next_game(if_moved=True)
        words = typed_line.words_of(line, self._is_move, self.numbering in PAIRS)
        if set(words) - set(RESULTS) and typed_line.is_title(line, self._could_be_move):
            if typed_line.NEW_GAME.match(line):
                yield from self._next_game(if_moved=True)
            self._title = line.strip()
            return
        is_first = self._start.game == "uttt" and not (self._heading or self.moves_read)
        if is_first and typed_line.names_pair(self._title, line):
            raise InputError(
                f"{short_repr(self._title)} does not say which number is the row; "
                "write row,col or col,row or board,cell there"
            )
        has_ended = self._game.state.is_over or self._game.is_closed
        if has_ended and set(words) - {*RESULTS, typed_line.UNFINISHED}:
            yield from self._next_game()
        self._play(words)

    def _play(self, words: list[str]) -> None:
        game, rest = self._game, iter(words)
        for word in rest:
            if word in RESULTS:
                game.note_result(word)
            if word in (*RESULTS, typed_line.UNFINISHED):
                game.is_closed = game.has_begun
            elif word in ("X", "O") and not self._is_move(word):
                if not game.state.is_over and word != (mover := "XO"[game.state.to_move % 2]):
                    raise InputError(f"move {len(game.actions) + 1} is {mover}'s, not {word}'s")
            elif game.is_closed:
                raise InputError(f"{short_repr(word)} comes after the game's result")
            else:
                self._move(word, rest)
            if game.result and game.state.is_over and RESULTS[game.result] != game.state.winner:
                actual = next(text for text in RESULTS if RESULTS[text] == game.state.winner)
                raise InputError(
                    f"the result is given as {game.result}, but the moves give {actual}"
                )

    def _move(self, word: str, rest: Iterator[str]) -> None:
        game = self._game
        try:
            with naming(f"read as '{self.numbering}' numbers" if self.numbering else ""):
                if move := self._move_name(word, rest):
                    game.state, action = play_named(game.state, move, len(game.actions) + 1)
                    game.actions.append(action)
                    self.moves_read += 1
        except InputError as error:
            is_unknown = self._start.game == "uttt" and not (self.moves_read or self._is_move(word))
            raise InputError(f"{error} ({_SPELLINGS})" if is_unknown else error) from None

    def _move_name(self, word: str, rest: Iterator[str]) -> str | None:
        if self.numbering is None:
            return word
        if self.numbering in NUMBERINGS:
            number = _below(81, word)
            by_board = LETTERS[number // 9] + LETTERS[number % 9]
            return move_name(number) if self.numbering == "grid" else by_board
        if (second := next(rest, None)) is None:
            first_name, second_name = self.numbering.replace("col", "column").split()
            raise InputError(f"{first_name} {short_repr(word)} has no {second_name}")
        if (word, second) == ("-1", "-1"):  # what the referee tells the player who opens
            return None
        is_swapped = self.numbering in (COL_ROW, CELL_BOARD)
        major, minor = [_below(9, word), _below(9, second)][:: -1 if is_swapped else 1]
        by_board = LETTERS[major] + LETTERS[minor]
        return by_board if "board" in self.numbering else move_name(9 * major + minor)

    def _is_move(self, word: str) -> bool:
        """Whether it is one, or half of one, legal or not."""
        if self.numbering:
            return word == "-1" or (_is_number(word) and int(word) in range(81))
        return _is_named_move(word, self._start)

    def _could_be_move(self, word: str) -> bool:
        return self._is_move(word) or _is_named_move(word, self._start)

    def _take_tag(self, name: str, value: str) -> None:
        if name in _SIDES:
            self._game.players[_SIDES[name]] = value
        elif name == "result" and value in RESULTS:
            self._game.note_result(value)

    def _next_game(self, if_moved: bool = False) -> Iterator[GameRecord]:
        if self._game.actions if if_moved else self._game.has_begun:
            yield self._game.record()
            self._game = _Game(self._start, self._start)


def _numbering_of(lines: list[Line], start: GameState, given: str | None) -> str | None:
    """The one that gives legal games, or else the one that gets furthest, to name the mistake."""
    if start.game != "uttt":
        return None
    headings = [found for line in lines if (found := _heading_of(line.text, start)) and found.pair]
    is_nested = any(re.search(r"[\[(]\s*[\[(]\s*\d\W+\d\s*[\])]", line.text) for line in lines)
    is_table = any(heading.width for heading in headings)
    singles = [] if is_nested or is_table else [given] if given else list(NUMBERINGS)
    pairs = [ROW_COL] if headings else [ROW_COL, BOARD_CELL][:: -1 if given == "boards" else 1]
    numbers = [*singles, *pairs] if given else [*pairs, *singles]
    candidates = [*numbers, None] if is_table else [None, *numbers]

    readers, legal = [_Reader(start, numbering) for numbering in candidates], {}
    for reader, numbering in zip(readers, candidates, strict=True):
        with contextlib.suppress(InputError):
            legal[numbering] = tuple(reader.games(lines))
            if given or numbering in (None, ROW_COL):
                return numbering
    if len(set(legal.values())) > 1:
        raise InputError(
            "these numbers are legal moves both as 9*row+col and as 9*board+cell; "
            "say which with --numbering grid or --numbering boards"
        )
    if legal:
        return next(iter(legal))
    progress = [reader.moves_read * (1 + (reader.numbering in PAIRS)) for reader in readers]
    return candidates[progress.index(max(progress))]


def _heading_of(line: str, start: GameState) -> Heading | None:
    heading = None if len(line) > MAX_TYPED_LINE or is_position(line) else Heading.of(line)
    if heading and heading.pair and start.game != "uttt":
        return None
    words = re.findall(r"[^\W\d_]+", line) if heading and not is_remark(line) else ()
    return None if any(_is_named_move(word, start) for word in words) else heading


def _is_named_move(word: str, start: GameState) -> bool:
    try:
        start.parse_move(word)
    except InputError:
        return False
    return True


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,8}", word))


def _below(limit: int, word: str) -> int:
    if not _is_number(word) or int(word) not in range(limit):
        raise InputError(f"{short_repr(word)} is not a number from 0 to {limit - 1}")
    return int(word)
