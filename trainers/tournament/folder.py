"""A tournament's folder. The game records are the truth; the CSV files are made from them.

`tournament.json` holds all that decides the games, but for their number.
"""

import contextlib
import csv
import dataclasses
import functools
import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import filelock

from algorithms.policies.engine import files_run_by
from algorithms.policies.registry import PolicySpec
from algorithms.tensor_files import PACKAGED, checkpoint_file
from trainers.evaluation.pairings import Pairing
from trainers.evaluation.statistics import finite_or_none
from trainers.outputs import as_cell, csv_bytes
from trainers.tournament.plan import Plan, Schedule, numbered
from trainers.tournament.report import ratings_plot
from trainers.tournament.standings import Standings
from uttt_env.errors import InputError, short_repr
from uttt_env.files import PARTIAL_SUFFIX, make_folder, write_atomically
from uttt_env.formats import Format
from uttt_env.records import GameRecord, RecordWriter, read_records
from uttt_env.ultimate.notation import LETTERS
from uttt_env.ultimate.state import State
from uttt_env.user_code import fingerprint

# Version 1 had no hashes of code, or of the packaged network.
FORMAT = Format(
    "tournament", 2, {1: lambda stored: stored.update(lacks_hashes=True)}, is_named=False
)
ELSEWHERE = "choose another folder"
_HASH = "sha256 of "
_MAX_SIZE = 1 << 22  # bytes

SETTINGS, RECORDS, PLOT, RATINGS = "tournament.json", "games.jsonl", "ratings.png", "ratings.csv"

_log = logging.getLogger(__name__)

_GAME_COLUMNS = """
    time pair x x_policy x_settings o o_policy o_settings opened result winner ending plies
    opening_plies x_seconds o_seconds moves note
""".split()
_BOARD_COLUMNS = ("x", "o", "result", *LETTERS, "x_boards", "o_boards", "drawn_boards")
_BOARD_RESULTS = {"X": "X", "O": "O", "#": "draw", ".": "open"}


def settings_of(plan: Plan) -> dict[str, Any]:
    return {
        **FORMAT.header,
        "policies": numbered(plan.spellings),
        "game": plan.start.game,
        "rules": plan.start.rules,
        "seed": plan.seed,
        "opening_plies": plan.plies,
        "move_timeout": plan.move_timeout,
        "sprt": plan.sprt and [plan.sprt.elo0, plan.sprt.elo1],
        "gauntlet": plan.gauntlet or None,  # as in a folder from before there were any
        **{_HASH + what: digest for spec in plan.specs for what, digest in _hashes(spec)},
    }


def write_settings(path: Path, settings: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(settings, indent=2) + "\n")


def check_settings(path: Path, wanted: dict[str, Any]) -> list[str]:
    """Refuse a file with other settings. Returns what it has no hash of, and so cannot check."""
    stored, unchecked = FORMAT.read(path, _MAX_SIZE), []
    for key, value in wanted.items():
        if stored.get(key) == value:
            continue
        if not key.startswith(_HASH):
            raise InputError(
                f"{path.parent} holds a tournament with {key} {short_repr(stored.get(key))}, "
                f"not {short_repr(value)}; use the same settings to go on, or {ELSEWHERE}"
            )
        if key in stored or not stored.get("lacks_hashes"):
            raise InputError(
                f"{path.parent} holds games of a player that has changed since (the {key} "
                f"differs); restore it to go on, or {ELSEWHERE}"
            )
        unchecked.append(key.removeprefix(_HASH))
    return unchecked


def _hashes(spec: PolicySpec) -> Iterator[tuple[str, str | None]]:
    """What a player is made of that can change while its spelling stays, each with its hash."""
    options = spec.options
    for checkpoint in filter(None, map(options.get, ("checkpoint", "playout"))):
        yield checkpoint, _digest(checkpoint_file(checkpoint))
    scores_by_network = spec.name == "minimax" and options.get("score", "").lower() == "network"
    if (spec.name == "az" or scores_by_network) and "checkpoint" not in options:
        yield "the packaged network", _digest(PACKAGED["packaged"])
    if spec.code:
        yield f"the code of {spec.code}", fingerprint(spec.code)
    if spec.name == "engine":
        yield from ((name, _digest(Path(name))) for name in files_run_by(options["command"]))


def _digest(path: Path) -> str | None:
    if not path.is_file():  # a user's own policy may mean something else by the word
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ResultsFolder:
    """While open, no other tournament can write here. Call `resume` before `add`."""

    def __init__(self, path: Path, plan: Plan) -> None:
        self._path, self._plan = path, plan
        self._settings, self._csv_files = settings_of(plan), csv_files_for(plan)
        self._unchecked: list[str] = []  # what a folder of version 1 has no hash of
        self._writers: list[Any] = []  # [CSV file]
        self._matches = {frozenset(plan.names[n] for n in match): match for match in plan.matches}
        self._games = 0

    def __enter__(self) -> Self:
        make_folder(self._path)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(filelock.FileLock(self._path / ".lock", timeout=0))
            except filelock.Timeout:
                raise InputError(f"another tournament is running in {self._path}") from None
            self._claim()
            self._records = stack.enter_context(RecordWriter(self._path / RECORDS))
            self._open = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    def resume(self, schedule: Schedule) -> Iterator[tuple[Pairing, GameRecord]]:
        """The games already played, each with the pairing that it takes from `schedule`."""
        paths = [self._path / file.name for file in self._csv_files]
        drafts = [path.with_name(f".{path.name}{PARTIAL_SUFFIX}") for path in paths]
        for draft in drafts:
            self._open.callback(draft.unlink, missing_ok=True)
        # The old CSV files stay until the drafts have caught up. Windows renames no open file.
        with self._open.enter_context(contextlib.ExitStack()) as stack:
            self._writers = [_csv_writer(draft, "w", stack) for draft in drafts]
            for writer, file in zip(self._writers, self._csv_files, strict=True):
                writer.writerow(["game", *file.columns])
            for record in read_records(self._records.path):
                pairing = self._pairing_of(record, schedule)
                self._add_rows(pairing, record)
                yield pairing, record
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
        self._writers = [_csv_writer(path, "a", self._open) for path in paths]

    def add(self, pairing: Pairing, record: GameRecord) -> None:
        if self._unchecked:
            write_settings(self._path / SETTINGS, self._settings)
            self._unchecked = []
        now = datetime.now(UTC).isoformat(timespec="seconds")
        record = dataclasses.replace(record, details={"time": now})
        self._records.write(record)
        self._add_rows(pairing, record)

    def summarise(self, standings: Standings) -> None:
        write_atomically(self._path / PLOT, ratings_plot(standings))
        write_atomically(self._path / RATINGS, ratings_csv(standings))

    def _claim(self) -> None:
        """Make sure that the folder holds this tournament or none."""
        path = self._path / SETTINGS
        if not path.exists():
            for name in (RECORDS, PLOT, RATINGS, *(file.name for file in self._csv_files)):
                if (self._path / name).exists():
                    raise InputError(f"{self._path} has {name} but no {SETTINGS}; {ELSEWHERE}")
            write_settings(path, self._settings)
        elif self._plan.has_callable:
            raise InputError(
                f"{self._path} holds a tournament, which a callable cannot go on with, since it "
                f"may have changed; {ELSEWHERE}"
            )
        self._unchecked = check_settings(path, self._settings)
        if self._unchecked:
            _log.warning(
                "%s is from a release that kept no hash of %s, so its games may have been played "
                "by an earlier version",
                self._path,
                " or ".join(self._unchecked),
            )

    def _pairing_of(self, record: GameRecord, schedule: Schedule) -> Pairing:
        match = self._matches.get(frozenset(record.players))
        pairing = schedule.take(match) if match else None
        if match and pairing is None:
            raise InputError(
                f"{self._path} holds more than {self._plan.games} games a match; "
                f"ask for at least as many as before, or {ELSEWHERE}"
            )
        if pairing is None or not self._is_game_of(pairing, record):
            raise InputError(
                f"{self._records.path}: game {self._games + 1} is not the one that this "
                f"tournament plays there; restore the file, or {ELSEWHERE}"
            )
        return pairing

    def _add_rows(self, pairing: Pairing, record: GameRecord) -> None:
        self._games += 1
        for writer, file in zip(self._writers, self._csv_files, strict=True):
            writer.writerow([self._games, *map(as_cell, file.row(pairing, record))])

    def _is_game_of(self, pairing: Pairing, record: GameRecord) -> bool:
        return (
            record.players == tuple(self._plan.names[entrant] for entrant in pairing.seats)
            and record.actions[: record.opening] == pairing.opening
            and record.start.notation() == pairing.start.notation()
            and len(record.seconds) == len(pairing.seats)
            and record.winner in (None, *range(len(pairing.seats)))
        )


def _csv_writer(path: Path, mode: str, stack: contextlib.ExitStack) -> Any:
    file = path.open(mode, buffering=1, encoding="utf-8", errors="backslashreplace", newline="")
    return csv.writer(stack.enter_context(file))


@dataclass(frozen=True)
class CsvFile:
    name: str
    columns: Sequence[str]
    row: Callable[[Pairing, GameRecord], list[object]]


def csv_files_for(plan: Plan) -> list[CsvFile]:
    files = [CsvFile("games.csv", _GAME_COLUMNS, functools.partial(_game_row, plan))]
    if isinstance(plan.start, State):
        files.append(CsvFile("boards.csv", _BOARD_COLUMNS, _boards_row))
    return files


def ratings_csv(standings: Standings) -> bytes:
    """A row a player, in the order named."""
    counts = ("games", "wins", "draws", "losses")
    rows: list[list[object]] = [["name", "elo", "low", "high", "score", *counts]]
    for name, rating, player in zip(
        standings.plan.names, standings.ratings(), standings.players, strict=True
    ):
        elos = [finite_or_none(round(elo, 1)) for elo in (rating.elo, rating.low, rating.high)]
        score = player.score
        rows.append([name, *elos, round(score.score, 4), *(getattr(score, key) for key in counts)])
    return csv_bytes(rows)


def _game_row(plan: Plan, pairing: Pairing, record: GameRecord) -> list[object]:
    players = []
    for entrant in pairing.seats:
        settings = plan.spellings[entrant].partition(":")[2].strip()
        players += [plan.names[entrant], plan.specs[entrant].name, settings]
    return [
        str(record.details.get("time", "")),
        pairing.number // 2 + 1,
        *players,
        record.players[record.start.to_move],
        _result(record),
        "" if record.winner is None else record.players[record.winner],
        record.ending,
        len(record.actions),
        record.opening,
        *(f"{seconds:.6f}" for seconds in record.seconds),
        " ".join(map(record.start.move_name, record.actions)),
        record.note,
    ]


def _boards_row(pairing: Pairing, record: GameRecord) -> list[object]:
    *_, end = record.states()
    assert isinstance(end, State)
    results = end.board_results()
    boards = [_BOARD_RESULTS[symbol] for symbol in results]
    return [*record.players, _result(record), *boards, *map(results.count, "XO#")]


def _result(record: GameRecord) -> str:
    return "draw" if record.winner is None else "XO"[record.winner]
