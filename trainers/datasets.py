"""`write_dataset`: positions and their targets, from a policy, a run or records, in a `.npz`."""

import contextlib
import functools
import gzip
import itertools
import json
import logging
import math
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field

from algorithms.options import Integer, Seed, Threads, checked
from algorithms.policies.registry import POLICIES, PolicySpec
from algorithms.search.budget import check_cancelled
from trainers.az.buffer import Samples
from trainers.core.folder import numbered_files, saved_config, trainer_of
from trainers.evaluation.pairings import default_plies, openings
from trainers.evaluation.players import Player
from trainers.evaluation.spawned import analyze_or_ask
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.files import atomic_file, check_new_file, user_path
from uttt_env.formats import Format
from uttt_env.games import board_class, state_class
from uttt_env.games.state import GameState
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import derive_seed
from uttt_env.policy import Analysis, reset_policy
from uttt_env.records import read_records
from uttt_env.records.record import GameRecord, forfeit_for

FORMAT = Format("uttt-dataset", version=1)
DEFAULT_GAMES = 1000

_log = logging.getLogger(__name__)

Rows: TypeAlias = dict[str, Array]

FIELDS = {
    "observations": np.int8,
    "masks": np.bool_,
    "policies": np.float32,
    "values": np.float32,
    "outcomes": np.float32,
    "final_observations": np.int8,
    "plies_left": np.int16,
}

_NEED_ENDINGS = ("outcomes", "final_observations", "plies_left")
_ROWS_AT_ONCE = 4096

_FASTEST = 1  # level of compression


@checked
def write_dataset(
    source: Any,
    out: Path,
    games: Annotated[Integer, Field(ge=1, le=10**9)] | None = None,
    *,
    seed: Seed = 0,
    game: str = "uttt",
    rules: str = "standard",
    opening_plies: Annotated[Integer, Field(ge=0, le=40)] | None = None,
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


def recorded_game(record: GameRecord) -> Rows | None:
    """None unless it was played to its end, with some move that a player chose."""
    states = list(record.states())[record.opening :]
    if record.ending != "normal" or len(states) < 2 or not states[-1].is_over:
        return None
    return _rows(
        states, [Analysis.of_move(move, record.start) for move in record.actions[record.opening :]]
    )


def played_games(
    player: Player, start: GameState, plies: int, games: int, seed: int, workers: int | None
) -> Generator[Rows, None, None]:
    """Games of a policy against itself, each from an opening of its own."""
    seeds = (derive_seed(seed, 1, number) for number in range(games))
    tasks = zip(seeds, openings(start, plies, seed), strict=False)
    with Workers(1 if player.is_borrowed else workers) as pool:
        job = functools.partial(_SelfPlay, player)
        with contextlib.closing(pool.map(job, tasks)) as played:
            yield from played


class _SelfPlay:
    def __init__(self, player: Player) -> None:
        self._name, self._open = player.name, contextlib.ExitStack()
        self._policy = self._open.enter_context(player.open())

    def run(self, task: tuple[int, tuple[GameState, tuple[int, ...]]]) -> Rows:
        seed, (start, opening) = task
        states = [functools.reduce(lambda state, move: state.play(move), opening, start)]
        analyses: list[Analysis] = []
        while not (state := states[-1]).is_over:
            check_cancelled()
            try:
                if not analyses:
                    reset_policy(self._policy, derive_seed(seed, 0))
                analyses.append(
                    analyze_or_ask(self._policy, state, derive_seed(seed, len(analyses)))
                )
                states.append(state.play(analyses[-1].action))
            except Exception as error:
                _, why = forfeit_for(error)
                raise InputError(f"{self._name} failed at {state.notation()}: {why}") from error
        return _rows(states, analyses)

    def close(self) -> None:
        self._open.close()


def _rows(states: Sequence[GameState], analyses: Sequence[Analysis]) -> Rows:
    """`states` ends with the finished game. Where there is no value, the outcome stands in."""
    end, rows = states[-1], []
    for ply, (state, analysis) in enumerate(zip(states, analyses, strict=False)):
        seen, final = state.observe(), end.observe(state.to_move)["observation"]
        outcome = 0 if end.winner is None else 1 if end.winner == state.to_move else -1
        value = outcome if analysis.value is None else analysis.value
        targets = analysis.probabilities, value, outcome, final, len(analyses) - ply
        rows.append((seen["observation"], seen["action_mask"], *targets))
    columns = zip(FIELDS.items(), zip(*rows, strict=True), strict=True)
    return {name: np.array(column, dtype) for (name, dtype), column in columns}


class Replay:
    def __init__(self, folder: Path) -> None:
        from trainers.az.config import AZConfig  # here, as it loads torch

        if (trainer := trainer_of(folder)) != "az":
            raise InputError(
                f"{folder} is a run of train-{trainer[:20]}, which keeps no positions; "
                f"let it play, as in {trainer[:20]}:checkpoint={folder}"
            )
        self._folder, self._config = folder, saved_config(folder, AZConfig)
        self._files = list(reversed(numbered_files(folder, "replay").values()))
        self.game = self._config.game

    def rows(self, games: int | None) -> Generator[Rows, None, None]:
        """The newest iteration first."""
        import torch

        from trainers.az.loss import Batch

        names = list(FIELDS)
        if not all(samples.plies_left.all() for samples in self._samples(games)):
            names = [name for name in names if name not in _NEED_ENDINGS]
            _log.warning(
                "%s has samples of an earlier release, which did not store how games ended, so "
                "the dataset has no %s",
                self._folder,
                ", ".join(_NEED_ENDINGS),
            )
        for samples in self._samples(games):
            for part in samples.split(math.ceil(len(samples.values) / _ROWS_AT_ONCE)):
                batch = Batch(part, self._config, torch.device("cpu"))
                yield {name: getattr(batch, name).numpy().astype(FIELDS[name]) for name in names}

    def _samples(self, games: int | None) -> Iterator[Samples]:
        for file in self._files:
            samples = Samples.load(file, board_class(self.game))
            if games is not None:
                ends = np.flatnonzero(samples.plies_left == 1)
                if not len(ends):
                    raise InputError(f"{file} is of an earlier release, and cannot count its games")
                if len(ends) >= games:
                    yield Samples(*(array[: ends[games - 1] + 1] for array in samples))
                    return
                games -= len(ends)
            yield samples


def write_archive(
    path: Path, pieces: Iterable[Mapping[str, Array]], header: Mapping[str, Any]
) -> int:
    """Join the pieces' arrays by name, and return how many rows each has. No pieces, no file.

    `header` is the zip file's comment, so that every array that NumPy lists has one entry a row.
    """
    with contextlib.ExitStack() as stack:
        columns: dict[str, _Column] = {}
        for piece in pieces:
            for name, array in piece.items():
                if name not in columns:
                    spool = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
                    columns[name] = _Column(spool, array)
                columns[name].add(array)
        if not columns:
            return 0
        file = stack.enter_context(atomic_file(path))
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=_FASTEST) as archive:
            archive.comment = json.dumps(header).encode()
            for name, column in columns.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    column.write_to(member)
        return column.rows


class _Column:
    """An array that grows on disk. An `.npy` file starts with its length, which is known last."""

    def __init__(self, spool: IO[bytes], like: Array) -> None:
        self._spool, self._header = spool, np.lib.format.header_data_from_array_1_0(like)
        self.rows = 0

    def add(self, array: Array) -> None:
        self._spool.write(gzip.compress(array.tobytes(), _FASTEST))
        self.rows += len(array)

    def write_to(self, file: IO[bytes]) -> None:
        shape = (self.rows, *self._header["shape"][1:])
        np.lib.format.write_array_header_1_0(file, {**self._header, "shape": shape})
        self._spool.seek(0)
        with gzip.open(self._spool, "rb") as data:
            shutil.copyfileobj(data, file)
