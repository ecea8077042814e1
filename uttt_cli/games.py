"""Games and positions as the commands take them: typed in place, or in a file."""

import collections
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from uttt_env.errors import InputError, printable
from uttt_env.files import user_path
from uttt_env.games import state_class
from uttt_env.games.state import BoardState, GameState
from uttt_env.records import GameRecord, parse_games, read_records
from uttt_env.records.move_list import is_position, record_of


@dataclass(frozen=True)
class GameSource:
    """An argument that names a file or holds a text, and the options that say how to read it."""

    argument: str | None  # None for the start of a game
    game: str = "uttt"
    rules: str = "standard"
    numbering: str | None = None

    @property
    def is_file(self) -> bool:
        # Path.exists would raise for a text that is too long to be a name.
        return bool(self.argument) and os.path.exists(user_path(str(self.argument)))  # noqa: PTH110

    def __str__(self) -> str:
        return str(self.argument) if self.is_file else "the text"

    def records(self) -> Iterator[GameRecord]:
        if self.argument is None:
            return iter([record_of(state_class(self.game)(self.rules))])
        if self.is_file:
            return read_records(self.argument, self.game, self.rules, self.numbering)
        if _is_file_name(self.argument):
            raise InputError(f"{self.argument}: No such file, and it is not a position or a game")
        return iter(parse_games(self.argument, self.rules, self.numbering, self.game))

    def numbered(self, number: int | None, most: int | None = None) -> dict[int, GameRecord]:
        """The game of that number, counted from 1, or else all of them, or the first `most`."""
        games = enumerate(itertools.islice(self.records(), number or most), 1)
        found = dict(collections.deque(games, maxlen=1) if number else games)
        if not found:
            raise InputError(f"{self} holds no games")
        if number and number not in found:
            raise InputError(f"{self} holds no game number {number}; the last is {max(found)}")
        return found

    def chosen(self, number: int | None) -> GameRecord:
        """The game of that number, or else the only one."""
        record, *others = self.numbered(number, most=2).values()
        if others:
            raise InputError(f"{self} holds several games; choose one with --game-number")
        return record


def _is_file_name(text: str) -> bool:
    """Whether a text is meant as one: a single word, with more letters in a row than a move."""
    is_word = not re.search(r"[\s;,{]", text) and bool(re.search(r"[^\W\d_]{3}", text))
    return text.endswith((".txt", ".jsonl")) or (is_word and not is_position(text))


def position_at(record: GameRecord, ply: int | None) -> tuple[GameState, int | None]:
    """The position after `ply` moves, by default all, and the move that led to it."""
    ply = len(record.actions) if ply is None else ply
    if ply > len(record.actions):
        raise InputError(f"--ply is {ply}, but the game has {len(record.actions)} moves")
    return list(record.states())[ply], record.actions[ply - 1] if ply else None


def summary(record: GameRecord) -> str:
    """Who played, under which rules, and how it ended, on one line."""
    names = [f"{name} ({_side(record, player)})" for player, name in enumerate(record.players)]
    start = record.start
    parts = [
        " against ".join(names),
        f"{start.rules} rules" if start.game == "uttt" else start.game,
        f"{len(record.actions)} move{'s' * (len(record.actions) != 1)}",
        _result(record),
    ]
    return printable(", ".join(filter(None, parts)))


def _result(record: GameRecord) -> str:
    if record.winner is None:
        return "drawn" if position_at(record, None)[0].is_over else "unfinished"
    forfeit = "" if record.ending == "normal" else f" by forfeit ({record.ending})"
    return f"{_side(record, record.winner)} won{forfeit}"


def _side(record: GameRecord, player: int) -> str:
    is_mark = isinstance(record.start, BoardState) and player < 2
    return "XO"[player] if is_mark else f"player {player}"
