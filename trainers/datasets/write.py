"""`write_dataset`: what a source is, and the file that its positions go to."""

import contextlib
import itertools
import logging
import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from algorithms.options import Seed, Threads, Whole, checked
from algorithms.policies.registry import POLICIES, PolicySpec
from trainers.datasets.archive import write_archive
from trainers.datasets.games import Rows, played_games, recorded_game
from trainers.matches.pairings import default_plies
from trainers.matches.players import Player
from uttt_env.errors import InputError
from uttt_env.files import check_new_file, user_path
from uttt_env.formats import Format
from uttt_env.games import state_class
from uttt_env.records import GameRecord, read_records

FORMAT = Format("uttt-dataset", version=1)
DEFAULT_GAMES = 1000

_log = logging.getLogger(__name__)


@checked
def write_dataset(
    source: Any,
    out: Path,
    games: Annotated[Whole, Field(ge=1, le=10**9)] | None = None,
    *,
    seed: Seed = 0,
    game: str = "uttt",
    rules: str = "standard",
    opening_plies: Annotated[Whole, Field(ge=0, le=40)] | None = None,
    workers: Threads | None = None,
    progress: Callable[[int], None] = lambda positions: None,
) -> int:
    """Write positions and their targets to a new `.npz` file, and return how many there are.

    `source` is a policy or its spelling, which plays `games` games against itself (by default
    1,000); or a run's folder or a file of records, of which at most `games` games are taken.
    `progress` is told the number of positions so far.
    """
    start, path = state_class(game)(rules), _as_path(source)
    if path is None:
        player = Player.of(source, seed, start.game, adjust=PolicySpec.for_study)
        player.check_plays_anywhere("a dataset")
        plies = default_plies(start) if opening_plies is None else opening_plies
        game = start.game
        pieces = played_games(player, start, plies, games or DEFAULT_GAMES, seed, workers)
    elif path.is_dir():
        from trainers.datasets.replay import Replay  # here, as it loads torch

        replay = Replay(path)
        game, pieces = replay.game, replay.rows(games)
    else:
        records = read_records(path, game, rules)
        first = list(itertools.islice(records, 1))
        game = first[0].start.game if first else game
        pieces = _recorded(itertools.chain(first, records), path, game, games)

    check_new_file(out := user_path(out))
    header = FORMAT.header | {"game": game}
    with contextlib.closing(pieces):
        positions = write_archive(out, _counted(pieces, progress), header)
    if not positions:
        raise InputError(f"{path} holds no finished game")
    return positions


def _as_path(source: object) -> Path | None:
    """None for a policy. A policy's name wins over a file's, which can be written `./az`."""
    if isinstance(source, os.PathLike):
        return user_path(source)
    if not isinstance(source, str):
        return None
    is_there = os.path.exists(path := user_path(source))  # noqa: PTH110, as Path raises if too long
    if is_there and source not in POLICIES:
        return path
    try:
        PolicySpec.parse(source)
    except InputError:
        if ":" not in source and (len(path.parts) > 1 or path.suffix):
            raise InputError(f"{path}: no such file or folder") from None
        raise
    return None


def _recorded(
    records: Iterator[GameRecord], path: Path, game: str, games: int | None
) -> Generator[Rows, None, None]:
    skipped = 0
    for record in itertools.islice(records, games):
        if record.start.game != game:
            raise InputError(f"{path} holds games of both {game} and {record.start.game}")
        if rows := recorded_game(record):
            yield rows
        else:
            skipped += 1
    if skipped:
        _log.warning("%s: games left out, as they were not played to the end: %d", path, skipped)


def _counted(pieces: Iterator[Rows], progress: Callable[[int], None]) -> Iterator[Rows]:
    positions = 0
    for rows in pieces:
        yield rows
        progress(positions := positions + len(rows["values"]))
