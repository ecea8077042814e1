"""`write_dataset`: positions and their targets, from a policy, a run or records, in a `.npz`."""

import contextlib
import functools
import itertools
import logging
import math
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field

from algorithms.batch_search import BatchSearch
from algorithms.options import GameName, Integer, Seed, Threads, checked
from algorithms.policies.mcts import DEFAULT_SIMULATIONS
from algorithms.policies.registry import POLICIES, PolicySpec
from algorithms.search.budget import check_cancelled
from trainers.archives import write_archive
from trainers.az.buffer import Samples
from trainers.core.folder import (
    OWN_LOOP,
    check_same_game,
    describe_run,
    numbered_files,
    saved_settings,
    trainer_of,
)
from trainers.episodes import Episodes, play_out
from trainers.evaluation.openings import default_plies, drawn_openings
from trainers.evaluation.players import BATCH, Player
from trainers.evaluation.spawned import analyze_or_ask
from trainers.workers import Workers
from trainers.workers.threads import sharing
from uttt_env.errors import InputError, naming
from uttt_env.files import OutputFile, user_path
from uttt_env.formats import Format
from uttt_env.games import board_class, state_class
from uttt_env.games.state import GameState
from uttt_env.games.states import States
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import derive_seed
from uttt_env.policy import Analysis, AnyPolicy, reset_policy
from uttt_env.records import read_records
from uttt_env.records.record import GameRecord, forfeit_for
from uttt_env.user_code import importable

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
_SEARCH_OPTIONS = {"simulations", "checkpoint", "module", "device", "contempt", "exploration"}


@checked
def write_dataset(
    source: Any,
    out: Path,
    games: Annotated[Integer, Field(ge=1, le=10**9)] | None = None,
    *,
    seed: Seed = 0,
    game: GameName = "uttt",
    rules: str = "standard",
    opening_plies: Annotated[Integer, Field(ge=0, le=40)] | None = None,
    workers: Threads | None = None,
    progress: Callable[[int], None] = lambda positions: None,
) -> int:
    """Write positions and their targets to a new `.npz` file, and return how many there are.

    `source` is a policy, its spelling or a `BatchSearch`, which plays `games` games against itself
    (by default 1,000); or a run's folder or a file of records, of which at most `games` games are
    taken. `progress` is told the number of positions so far.
    """
    start, path = state_class(game)(rules), _as_path(source)
    if path is None:
        player = Player.of(source, seed, start.game, adjust=PolicySpec.for_study)
        player.check_plays_anywhere("a dataset")
        plies = default_plies(start) if opening_plies is None else opening_plies
        game = start.game
        search = source if isinstance(source, BatchSearch) else _as_search(player.spec, game)
        pieces = played_games(player, search, start, plies, games or DEFAULT_GAMES, seed, workers)
    elif path.is_dir():
        replay = Replay(path)
        game, pieces = replay.game, replay.rows(games)
    else:
        records = read_records(path, game, rules)
        first = list(itertools.islice(records, 1))
        game = first[0].start.game if first else game
        pieces = _recorded(itertools.chain(first, records), path, game, games)

    header = FORMAT.header | {"game": game}
    with contextlib.closing(pieces):
        positions = write_archive(OutputFile(out), _counted(pieces, progress), header)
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


def _as_search(spec: PolicySpec, game: str) -> BatchSearch | None:
    """The analysis of `az`, for many games at once. Long searches and rare options need `az`."""
    if spec.name != "az" or spec.thinks_long or not spec.options.keys() <= _SEARCH_OPTIONS:
        return None
    options: dict[str, Any] = {"simulations": DEFAULT_SIMULATIONS, **spec.options}
    with naming("az"):
        return BatchSearch(options.pop("checkpoint", "packaged"), game=game, **options)


def played_games(
    player: Player,
    search: BatchSearch | None,
    start: GameState,
    plies: int,
    games: int,
    seed: int,
    workers: int | None,
) -> Generator[Rows, None, None]:
    """Games of a policy against itself, each from an opening of its own."""
    starts = (
        functools.reduce(lambda state, move: state.play(move), opening, deal)
        for deal, opening in itertools.islice(drawn_openings(start, plies, seed), games)
    )
    groups = iter(lambda: list(itertools.islice(starts, BATCH if search else 1)), [])
    tasks = ((derive_seed(seed, 1, number), group) for number, group in enumerate(groups))
    job = sharing(functools.partial(_searched, search)) if search else lambda: player.job(_analysed)
    with (
        importable() if player.spec.code else contextlib.nullcontext(),
        Workers(1 if player.is_borrowed else workers) as pool,
        contextlib.closing(pool.map(job, tasks)) as played,
    ):
        yield from played


def _searched(search: BatchSearch, task: tuple[int, list[Any]]) -> Rows:
    """A group of games. The search sees each position under a random symmetry, as `az` does."""
    rng = np.random.default_rng(task[0])

    def move(states: States, step: int) -> tuple[Array, ...]:
        symmetries = rng.integers(len(states.action_symmetries), size=len(states))
        found = search(states.transformed(symmetries), int(rng.integers(2**63)))
        moved = states.action_symmetries[symmetries]
        actions = (moved == found.actions[:, None]).argmax(axis=1)
        return actions, np.take_along_axis(found.policies, moved, axis=1), found.values

    episodes, (policies, values) = play_out(States.of(task[1]), move)
    return _episode_rows(episodes, policies, values)


def _episode_rows(episodes: Episodes, policies: Array, values: Array) -> Rows:
    seen = episodes.positions.observations(), episodes.positions.masks()
    ends = episodes.outcomes(), episodes.final_observations(), episodes.plies_left
    columns = zip(FIELDS.items(), (*seen, policies, values, *ends), strict=True)
    return {name: column.astype(dtype, copy=False) for (name, dtype), column in columns}


def _analysed(name: str, policy: AnyPolicy, task: tuple[int, list[GameState]]) -> Rows:
    """One game of any policy, one position at a time."""
    seed, states = task
    analyses: list[Analysis] = []
    while not (state := states[-1]).is_over:
        check_cancelled()
        try:
            if not analyses:
                reset_policy(policy, derive_seed(seed, 0))
            analyses.append(analyze_or_ask(policy, state, derive_seed(seed, len(analyses))))
            states.append(state.play(analyses[-1].action))
        except Exception as error:
            _, why = forfeit_for(error)
            raise InputError(f"{name} failed at {state.notation()}: {why}") from error
    return _rows(states, analyses)


def _rows(states: Sequence[GameState], analyses: Sequence[Analysis]) -> Rows:
    """`states` ends with the finished game. Where there is no value, the outcome stands in."""
    end, rows = states[-1], []
    for ply, (state, analysis) in enumerate(zip(states, analyses, strict=False)):
        seen, final = state.observe(), end.observe(state.to_move)["observation"]
        outcome = end.outcome(state.to_move)
        value = outcome if analysis.value is None else analysis.value
        targets = analysis.probabilities, value, outcome, final, len(analyses) - ply
        rows.append((seen["observation"], seen["action_mask"], *targets))
    columns = zip(FIELDS.items(), zip(*rows, strict=True), strict=True)
    return {name: np.array(column, dtype) for (name, dtype), column in columns}


class Replay:
    def __init__(self, folder: Path) -> None:
        if (trainer := trainer_of(folder)) != "az":
            policy = "az" if trainer == OWN_LOOP else trainer[:20]
            raise InputError(
                f"{folder} is {describe_run(trainer)}, which keeps no positions; "
                f"let it play, as in {policy}:checkpoint={folder}"
            )
        self._folder, self._kind = folder, board_class(saved_settings(folder).get("game", "uttt"))
        check_same_game(folder, self._kind.game, "its positions need the game as it was")
        self._files = list(reversed(numbered_files(folder, "replay").values()))
        self.game = self._kind.game

    def rows(self, games: int | None) -> Generator[Rows, None, None]:
        """The newest iteration first."""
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
                policies = part.policies / part.policies.sum(
                    axis=1, keepdims=True, dtype=np.float32
                )
                rows = _episode_rows(part.episodes(self._kind), policies, part.values)
                yield {name: rows[name] for name in names}

    def _samples(self, games: int | None) -> Iterator[Samples]:
        for file in self._files:
            samples = Samples.load(file, self._kind)
            if games is not None:
                ends = np.flatnonzero(samples.plies_left == 1)
                if not len(ends):
                    raise InputError(f"{file} is of an earlier release, and cannot count its games")
                if len(ends) >= games:
                    yield Samples(*(array[: ends[games - 1] + 1] for array in samples))
                    return
                games -= len(ends)
            yield samples
