"""Reading games from a file or a text: records, typed lists of moves, or a position."""

import contextlib
import itertools
import logging
import os
import re
from collections.abc import Iterator

from uttt_env.errors import InputError, choose, naming
from uttt_env.files import text_blocks, user_path
from uttt_env.games import GivenGame, state_class, typed_game
from uttt_env.records.json_line import is_cut_short, is_remark, parse_line
from uttt_env.records.lines import Line, lines_of
from uttt_env.records.move_list import NUMBERINGS, is_position, record_of, typed_games
from uttt_env.records.record import GameRecord
from uttt_env.ultimate.diagram import is_diagram

MAX_BYTES = 1 << 31  # of a file: about three million games
MAX_TEXT = 1 << 20  # characters, of a text whose games are all read at once

_log = logging.getLogger(__name__)


def read_records(
    path: str | os.PathLike[str],
    game: GivenGame = "uttt",
    rules: str = "standard",
    numbering: str | None = None,
) -> Iterator[GameRecord]:
    """Each game in a file, parsed and checked only when it is asked for.

    `game` and `rules` apply to typed moves and positions, since a record names its own.
    `numbering` is `grid` or `boards`, for moves as bare numbers that are legal either way.
    """
    path = user_path(path)
    yield from _games(text_blocks(path, MAX_BYTES), str(path), game, rules, numbering)


def parse_games(
    text: str, rules: str = "standard", numbering: str | None = None, game: GivenGame = "uttt"
) -> list[GameRecord]:
    """The games in a text, read as a file is. A position is a game from there, with no moves."""
    if len(text) > MAX_TEXT:
        raise InputError(f"the text is longer than the limit of {MAX_TEXT:,} characters")
    return list(_games(iter([text.replace("\ufeff", "")]), "", game, rules, numbering))


def _games(
    blocks: Iterator[str], file: str, game: GivenGame, rules: str, numbering: str | None
) -> Iterator[GameRecord]:
    start = state_class(typed_game(game))(rules)
    numbering = numbering and choose("numbering", numbering, NUMBERINGS)
    text = next(blocks, "")  # all of any position
    opening, lines = itertools.tee(lines_of(itertools.chain([text], blocks), file))
    head = list(itertools.islice((line for line in opening if not is_remark(line.text)), 2))
    del opening  # or `tee` would keep every line for it
    if re.match(r'[\[\s]*\{\s*("|\}|$)', "".join(line.text for line in head)):
        return _records(lines)
    if is_diagram(text):
        with naming(file):
            return iter([record_of(start.from_notation(text, rules))])
    if head and is_position(head[0].text):
        with contextlib.suppress(InputError):  # unless it is one position, wrapped over lines
            return iter([record_of(start.from_notation(text, rules))])
    return typed_games(lines, start, numbering)


def _records(lines: Iterator[Line]) -> Iterator[GameRecord]:
    for line in lines:
        if is_remark(line.text):
            continue
        if is_cut_short(line.text):
            _log.warning("%s: skipped a record that was cut short", line.place or "line 1")
            continue
        with naming(line.place):
            record = parse_line(line.text)
        yield record
