"""Reading games from a file of records, or from a typed list of moves."""

import contextlib
import itertools
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from uttt_env.errors import InputError
from uttt_env.files import read_text, user_path
from uttt_env.games import state_class
from uttt_env.games.state import GameState
from uttt_env.records.json_line import MAX_LINE, is_cut_short, is_remark, parse_line
from uttt_env.records.record import GameRecord, play_named, split_moves

MAX_BYTES = 1 << 31  # about three million games

_log = logging.getLogger(__name__)
_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")

Lines = Iterator[tuple[int, str]]


def read_records(
    path: str | os.PathLike[str], game: str = "uttt", rules: str = "standard"
) -> Iterator[GameRecord]:
    """Each game in a file, parsed and checked only when it is asked for.

    `game` and `rules` apply to a typed list of moves, since a record names its own.
    """
    path, start = user_path(path), state_class(game)(rules)
    lines = _lines(path)
    head = list(itertools.islice(lines, 2))
    is_json = "".join(line for _, line in head).lstrip("[ \n").startswith("{")
    every = itertools.chain(head, lines)
    yield from _records(path, every) if is_json else _typed_games(path, every, start)


def _records(path: Path, lines: Lines) -> Iterator[GameRecord]:
    for number, line in lines:
        if is_cut_short(line):
            _log.warning("%s, line %d: skipped a record that was cut short", path, number)
            continue
        with _naming(path, number):
            record = parse_line(line)
        yield record


def _typed_games(path: Path, lines: Lines, start: GameState) -> Iterator[GameRecord]:
    """A game runs over any number of lines, and the line after its last move begins another."""
    state = start
    actions: list[int] = []
    for number, line in lines:
        with _naming(path, number):
            for move in split_moves(line):
                state, action = play_named(state, move, len(actions) + 1)
                actions.append(action)
        if state.is_over:
            yield GameRecord(start, tuple(actions), state.winner)
            state, actions = start, []
    if actions:
        yield GameRecord(start, tuple(actions), ending="abandoned", note="the moves stop here")


def _lines(path: Path) -> Lines:
    """The lines that are neither blank nor remarks, with their numbers."""
    for number, match in enumerate(_LINE.finditer(read_text(path, MAX_BYTES)), 1):
        line = match[1].lstrip() + "\n" * bool(match[2])
        if len(line) > MAX_LINE:
            limit = f"longer than the limit of {MAX_LINE:,} characters"
            raise InputError(f"{path}, line {number}: {limit}")
        if not is_remark(line):
            yield number, line


@contextlib.contextmanager
def _naming(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, line {line}: {error}") from None
