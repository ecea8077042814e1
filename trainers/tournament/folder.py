"""A tournament's folder. The game records are the truth; all else is made from them."""

import contextlib
import csv
import dataclasses
import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import filelock

from algorithms.tensor_files import checkpoint_file
from trainers.matches.pairings import Pairing
from trainers.tournament.plan import Plan
from trainers.tournament.plot import ratings_plot
from trainers.tournament.sheets import Sheet, sheets_for
from trainers.tournament.standings import Standings
from uttt_env.errors import InputError, shown
from uttt_env.files import PARTIAL_SUFFIX, make_folder, read_bytes, write_atomically
from uttt_env.records import GameRecord, RecordWriter, read_records

VERSION = 1
SETTINGS, RECORDS, PLOT = "tournament.json", "games.jsonl", "ratings.png"
_MAX_SETTINGS = 1 << 22  # bytes
_ELSEWHERE = "choose another folder"


class ResultsFolder:
    """While open, no other tournament can write here. Call `resume` before `add`."""

    def __init__(self, path: Path, plan: Plan) -> None:
        self._path, self._plan = path, plan
        self._sheets = sheets_for(plan)
        self._writers: list[Any] = []  # [sheet]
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

    def resume(self, schedule: Iterator[Pairing]) -> Iterator[tuple[Pairing, GameRecord]]:
        """The games already played, each with the pairing that it takes from `schedule`."""
        drafts = [self._draft(sheet) for sheet in self._sheets]
        for record in read_records(self._records.path):
            pairing = next(schedule, None)
            if pairing is None:
                raise InputError(
                    f"{self._path} holds more than {self._plan.games} games a match; "
                    f"ask for at least as many as before, or {_ELSEWHERE}"
                )
            if not self._is_game_of(pairing, record):
                raise InputError(
                    f"{self._records.path}: game {self._games + 1} is not the one that this "
                    f"tournament plays there; restore the file, or {_ELSEWHERE}"
                )
            self._add_rows(pairing, record)
            yield pairing, record
        for draft, sheet in zip(drafts, self._sheets, strict=True):
            draft.replace(self._path / sheet.name)

    def add(self, pairing: Pairing, record: GameRecord) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        record = dataclasses.replace(record, details={"time": now})
        self._records.write(record)
        self._add_rows(pairing, record)

    def summarise(self, standings: Standings) -> None:
        write_atomically(self._path / PLOT, ratings_plot(standings))

    def _claim(self) -> None:
        """Make sure that the folder holds this tournament or none."""
        path, wanted = self._path / SETTINGS, _settings(self._plan)
        if not path.exists():
            for name in (RECORDS, PLOT, *(sheet.name for sheet in self._sheets)):
                if (self._path / name).exists():
                    raise InputError(f"{self._path} has {name} but no {SETTINGS}; {_ELSEWHERE}")
            write_atomically(path, json.dumps(wanted, indent=2) + "\n")
        stored = _read_settings(path)
        for key, value in wanted.items():
            if stored.get(key) != value:
                raise InputError(
                    f"{self._path} holds a tournament with {key} {shown(stored.get(key))}, "
                    f"not {shown(value)}; use the same settings to go on, or {_ELSEWHERE}"
                )

    def _draft(self, sheet: Sheet) -> Path:
        """Begin a sheet under another name, so that the old one stays until this has caught up."""
        path = self._path / f".{sheet.name}{PARTIAL_SUFFIX}"
        self._open.callback(path.unlink, missing_ok=True)
        file = path.open("w", buffering=1, encoding="utf-8", errors="replace", newline="")
        self._writers.append(csv.writer(self._open.enter_context(file)))
        self._writers[-1].writerow(["game", *sheet.columns])
        return path

    def _add_rows(self, pairing: Pairing, record: GameRecord) -> None:
        self._games += 1
        for writer, sheet in zip(self._writers, self._sheets, strict=True):
            writer.writerow([self._games, *map(_as_text, sheet.row(pairing, record))])

    def _is_game_of(self, pairing: Pairing, record: GameRecord) -> bool:
        return (
            record.players == tuple(self._plan.names[entrant] for entrant in pairing.seats)
            and record.actions[: record.opening] == pairing.opening
            and record.start.notation() == pairing.start.notation()
            and len(record.seconds) == len(pairing.seats)
            and record.winner in (None, *range(len(pairing.seats)))
        )


def _settings(plan: Plan) -> dict[str, Any]:
    """All that decides the games, but for their number."""
    settings = {
        "version": VERSION,
        "policies": plan.names,
        "game": plan.start.game,
        "rules": plan.start.rules,
        "seed": plan.seed,
        "opening_plies": plan.plies,
        "move_timeout": plan.move_timeout,
        "sprt": plan.sprt and [plan.sprt.elo0, plan.sprt.elo1],
    }
    for spec in plan.specs:  # training may have replaced a checkpoint since the last time
        for checkpoint in filter(None, map(spec.options.get, ("checkpoint", "playout"))):
            settings[f"sha256 of {checkpoint}"] = _digest(checkpoint_file(checkpoint))
    return settings


def _digest(path: Path) -> str | None:
    if not path.is_file():  # a user's own policy may mean something else by the word
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_settings(path: Path) -> dict[str, Any]:
    data = read_bytes(path, _MAX_SETTINGS)
    try:
        stored = json.loads(data)
    except (ValueError, RecursionError):
        stored = None
    if not isinstance(stored, dict):
        raise InputError(f"{path}: not the settings of a tournament")
    if (version := stored.get("version")) != VERSION:
        raise InputError(
            f"{path}: version {shown(version)} is unknown; this release reads {VERSION}"
        )
    return stored


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from taking a user's text for a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
