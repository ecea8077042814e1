"""A tournament's folder. The game records are the truth; the CSV files are made from them.

`tournament.json` holds all that decides the games, and the hashes of the files made from them.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import logging
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Self

from algorithms.policies.engine import files_run_by
from algorithms.tensor_files import PACKAGED, checkpoint_file
from trainers.evaluation.pairings import Pairing
from trainers.evaluation.players import Player
from trainers.outputs import csv_bytes
from trainers.tournament.plan import Plan, Schedule, numbered
from trainers.tournament.report import ratings_plot
from trainers.tournament.standings import Standings
from trainers.tournament.tables import game_tables, ratings_csv
from uttt_env.errors import InputError, short_repr
from uttt_env.files import (
    Content,
    OutputFile,
    errors_named,
    locked_folder,
    write_all,
    write_atomically,
)
from uttt_env.formats import Format
from uttt_env.records import GameRecord, RecordWriter, read_records
from uttt_env.records.json_line import format_line
from uttt_env.records.record import timestamp
from uttt_env.user_code import fingerprint

SETTINGS, RECORDS, PLOT, RATINGS = "tournament.json", "games.jsonl", "ratings.png", "ratings.csv"
LOGS, EARLIER = "logs", "earlier"
_MADE = PLOT, RATINGS, "games.csv", "boards.csv"
FORMAT = Format(
    "tournament",
    version=3,
    upgrades={
        1: lambda stored: stored.update(lacks_hashes=True),  # of code, and of the packaged network
        2: lambda stored: stored.update(files=dict.fromkeys(_MADE)),
    },
    is_named=False,
)
_ELSEWHERE = "choose another folder"
_HASH = "sha256 of "
_MAX_SIZE = 1 << 22  # bytes

_log = logging.getLogger(__name__)


def log_of(folder: Path, name: str) -> Path:
    """Where a player's own output goes."""
    stem = re.sub(r"[^\w .-]", "_", name).encode()[:100].decode(errors="ignore")
    mark = "" if stem == name else f"-{zlib.crc32(name.encode(errors='replace')):08x}"
    return folder.absolute() / LOGS / f"{stem}{mark}.log"


def games_a_match(folder: Path) -> int | None:
    """As many as the folder's tournament was last asked for, if it says."""
    games = (folder / SETTINGS).exists() and FORMAT.read(folder / SETTINGS, _MAX_SIZE).get("games")
    return games if type(games) is int else None


class ResultsFolder:
    """While open, no other tournament can write here. Call `resume` before `add` or `summarise`.

    With `update`, it takes players that are new, changed or gone.
    """

    def __init__(self, path: Path, plan: Plan, faults: list[str], update: bool = False) -> None:
        self._path, self._plan, self._updates = path, plan, update
        self._hashes = [dict(_hashes(*pair)) for pair in zip(plan.players, faults, strict=True)]
        self._settings = _settings_of(plan, self._hashes)
        self._matches = {frozenset(plan.names[n] for n in match): match for match in plan.matches}
        self._tables, self._games = game_tables(plan), 0

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            held = f"another tournament is running in {self._path}"
            stack.enter_context(locked_folder(self._path, held))
            self._claim()
            self._records = stack.enter_context(RecordWriter(self._path / RECORDS))
            self._rows = {name: stack.enter_context(self._spool()) for name in self._tables}
            self._open = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    def resume(self, schedule: Schedule) -> Iterator[tuple[Pairing, GameRecord]]:
        """The games already played, each with the pairing that it takes from `schedule`."""
        for record in read_records(self._records.path):
            if not (pairing := self._pairing_of(record, schedule)):
                raise InputError(
                    f"{self._records.path}: game {self._games + 1} is not the one that this "
                    f"tournament plays there; restore the file, or {_ELSEWHERE}"
                )
            self._add_rows(pairing, record)
            yield pairing, record

    def add(self, pairing: Pairing, record: GameRecord) -> None:
        if self._stored.get("lacks_hashes") or self._stored.get("games") != self._plan.games:
            self._save_settings()
        record = dataclasses.replace(record, details=record.details | {"time": timestamp()})
        self._records.write(record)
        self._add_rows(pairing, record)

    def summarise(self, standings: Standings) -> None:
        """Make the CSV files and the plot anew. One that has been edited is first copied."""
        if not standings.games:
            return
        made = self._stored["files"]
        ours = [name for name in self._outputs if name in made]
        if edited := [n for n in ours if _digest(self._path / n) not in (None, made[n])]:
            copies = self._copy_aside(edited)
            _log.warning("%s may hold your edits, so a copy is in %s", " and ".join(edited), copies)
        made |= {name: None for name in self._outputs if not (self._path / name).exists()}
        self._write_stored()
        for name, content in self._contents(standings):
            write_all({self._outputs[name]: content})
            if self._outputs[name].path.name == name:
                made[name] = _digest(self._path / name)
                self._write_stored()

    def _contents(self, standings: Standings) -> Iterator[tuple[str, Content]]:
        """The ratings come last, since those of a large field take a while."""
        for name, rows in self._rows.items():
            rows.seek(0)
            yield name, itertools.chain([csv_bytes([["game", *self._tables[name].columns]])], rows)
        yield RATINGS, ratings_csv(standings)
        yield PLOT, ratings_plot(standings)

    def _claim(self) -> None:
        """Make sure that the folder holds this tournament or none."""
        path = self._path / SETTINGS
        if not path.exists():
            for name in (RECORDS, PLOT, RATINGS, *self._tables):
                if (self._path / name).exists():
                    raise InputError(f"{self._path} has {name} but no {SETTINGS}; {_ELSEWHERE}")
            self._stored: dict[str, Any] = {"files": {}}
            self._save_settings()
        elif self._plan.has_callable:
            raise InputError(
                f"{self._path} holds a tournament, which a callable cannot go on with, since it "
                f"may have changed; {_ELSEWHERE}"
            )
        self._stored = FORMAT.read(path, _MAX_SIZE)
        if not isinstance(self._stored.get("files"), dict):
            raise InputError(f"{path} is damaged")
        changed = self._changed_settings()
        self._outputs = {
            name: OutputFile(self._path / name, may_exist=name in self._stored["files"])
            for name in (PLOT, RATINGS, *self._tables)
        }
        if changed:
            self._update(changed)

    def _changed_settings(self) -> set[str]:
        """The keys that differ. They may only concern the players, and only for an update."""
        stored = self._stored
        changed = [key for key, value in self._settings.items() if stored.get(key) != value]
        unchecked = [key for key in changed if key.startswith(_HASH) and key not in stored]
        if stored.get("lacks_hashes") and unchecked and "policies" not in changed:
            changed = [key for key in changed if key not in unchecked]
            _log.warning(
                "%s is from a release that kept no hash of %s, so its games may have been played "
                "by an earlier version",
                self._path,
                " or ".join(key.removeprefix(_HASH) for key in unchecked),
            )
        for key in changed:
            is_of_players = key == "policies" or key.startswith(_HASH)
            if is_of_players and self._updates:
                continue
            advice = "add --update to play only the games that this changes"
            if key.startswith(_HASH):
                raise InputError(
                    f"{self._path} holds games of a player that has changed since (the {key} "
                    f"differs); {advice}, or {_ELSEWHERE}"
                )
            raise InputError(
                f"{self._path} holds a tournament with {key} {short_repr(stored.get(key))}, "
                f"not {short_repr(self._settings[key])}; "
                f"{advice if is_of_players else 'use the same settings to go on'}, or {_ELSEWHERE}"
            )
        return set(changed)

    def _update(self, changed: set[str]) -> None:
        """Keep the games between players that are as they were, once all is copied aside."""
        before, now = self._stored.get("policies") or [], self._settings["policies"]
        if 2 * sum(spelling in now for spelling in before) < len(before):
            raise InputError(
                f"most players of {self._path} are not named here; --update takes the whole field, "
                "with its changes"
            )
        same = {
            name
            for name, spelling, hashes in zip(self._plan.names, now, self._hashes, strict=True)
            if spelling in before and not changed.intersection(hashes)
        }
        schedule, stale, dropped = Schedule(self._plan), set[frozenset[str]](), 0
        records = self._path / RECORDS
        with self._spool() as kept:
            for record in read_records(records) if records.exists() else ():
                match = frozenset(record.players)
                if match <= same and match not in stale and self._pairing_of(record, schedule):
                    kept.write(format_line(record).encode())
                else:
                    stale.add(match)
                    dropped += 1
            copies = self._copy_aside([SETTINGS, RECORDS, *self._outputs])
            for name in set(self._plan.names) - same:
                if (log := log_of(self._path, name)).exists():
                    log.rename(copies / log.name)
            kept.seek(0)
            write_atomically(records, kept)
        self._stored["files"] = {name: _digest(self._path / name) for name in self._stored["files"]}
        self._save_settings()
        _log.warning("%d games are set aside; the results as they were are in %s", dropped, copies)

    def _copy_aside(self, names: list[str]) -> Path:
        folders = (self._path / EARLIER / str(number) for number in itertools.count(1))
        (folder := next(each for each in folders if not each.exists())).mkdir(parents=True)
        for name in names:
            if (self._path / name).exists():
                shutil.copy2(self._path / name, folder / name)
        return folder

    def _save_settings(self) -> None:
        self._stored = self._settings | {"games": self._plan.games, "files": self._stored["files"]}
        self._write_stored()

    def _write_stored(self) -> None:
        write_atomically(self._path / SETTINGS, json.dumps(self._stored, indent=2) + "\n")

    def _spool(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._path)

    def _pairing_of(self, record: GameRecord, schedule: Schedule) -> Pairing | None:
        """The next of its match, unless the record is of some other game."""
        if not (match := self._matches.get(frozenset(record.players))):
            return None
        if not (pairing := schedule.take(match)):
            raise InputError(
                f"{self._path} holds more than {self._plan.games} games a match; "
                f"ask for at least as many as before, or {_ELSEWHERE}"
            )
        fits = (
            record.players == tuple(self._plan.names[entrant] for entrant in pairing.seats)
            and record.actions[: record.opening] == pairing.opening
            and record.start.notation() == pairing.start.notation()
            and len(record.seconds) == len(pairing.seats)
            and record.winner in (None, *range(len(pairing.seats)))
        )
        return pairing if fits else None

    def _add_rows(self, pairing: Pairing, record: GameRecord) -> None:
        self._games += 1
        for name, table in self._tables.items():
            with errors_named(self._path / name):
                self._rows[name].write(csv_bytes([[self._games, *table.row(pairing, record)]]))


def _settings_of(plan: Plan, hashes: list[dict[str, str | None]]) -> dict[str, Any]:
    book = "".join(f"{opening.start.notation()} {opening.moves}" for opening in plan.book)
    return {
        **FORMAT.header,
        "policies": numbered(plan.spellings),
        "game": plan.start.game,
        "rules": plan.start.rules,
        "seed": plan.seed,
        "opening_plies": plan.plies,
        "openings": hashlib.sha256(book.encode()).hexdigest() if book else None,
        "move_timeout": plan.move_timeout,
        "sprt": plan.sprt and [plan.sprt.elo0, plan.sprt.elo1],
        "gauntlet": plan.gauntlet or None,  # as in a folder from before there were any
        **{key: digest for each in hashes for key, digest in each.items()},
    }


def _hashes(player: Player, fault: str) -> Iterator[tuple[str, str | None]]:
    """What a player is made of that can change while its spelling stays, each with its hash."""
    if player.hand_in:  # one that lacked a library is another player once that is installed
        yield f"{_HASH}the hand-in {player.name}", player.hand_in.digest() + " faulty" * bool(fault)
        return
    spec, options = player.spec, player.spec.options
    for checkpoint in filter(None, map(options.get, ("checkpoint", "playout"))):
        yield _HASH + checkpoint, _digest(checkpoint_file(checkpoint))
    scores_by_network = spec.name == "minimax" and options.get("score", "").lower() == "network"
    if (spec.name == "az" or scores_by_network) and "checkpoint" not in options:
        yield f"{_HASH}the packaged network", _digest(PACKAGED["packaged"])
    if spec.code:
        yield f"{_HASH}the code of {spec.code}", fingerprint(spec.code)
    if spec.name == "engine":
        yield from (
            (_HASH + file, _digest(Path(file))) for file in files_run_by(options["command"])
        )


def _digest(path: Path) -> str | None:
    if not path.is_file():  # a user's own policy may mean something else by the word
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
