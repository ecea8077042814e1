"""Finding runs, and sorting them into groups that differ only in their seed."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from algorithms.options import Seed, parse
from trainers.runs.folder import is_run, saved_settings, trainer_of
from uttt_env.errors import InputError
from uttt_env.files import user_path

MAX_RUNS = 1000


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    trainer: str
    seed: int
    settings: dict[str, str]  # all but the seed, each as `--set` spells it

    @classmethod
    def read(cls, folder: Path) -> "StoredRun":
        trainer, settings = trainer_of(folder), saved_settings(folder)
        seed = parse(Seed, settings.pop("seed", 0), f"seed of {folder}")
        return cls(folder, trainer, seed, {key: _spelled(got) for key, got in settings.items()})

    @property
    def game(self) -> str:
        return self.settings.get("game", "uttt")


def find_runs(paths: Iterable[str | os.PathLike[str]]) -> list[StoredRun]:
    """Each path is a run, or a folder of runs. One that is named twice counts once."""
    folders: dict[Path, Path] = {}
    for path in map(user_path, paths):
        if not path.is_dir():
            raise InputError(f"{path}: {'not a' if path.exists() else 'no such'} folder")
        inside = [] if is_run(path) else sorted(filter(is_run, path.iterdir()))
        for folder in inside or [path]:
            folders.setdefault(folder.resolve(), folder)
    if not 0 < len(folders) <= MAX_RUNS:
        raise InputError(f"a comparison takes 1 to {MAX_RUNS:,} runs, not {len(folders):,}")
    return list(map(StoredRun.read, folders.values()))


def grouped(runs: list[StoredRun]) -> dict[str, list[StoredRun]]:
    """By name. A seed that comes again begins a new group, as after a change to the code."""
    seen: Counter[tuple[str, int]] = Counter()
    groups: dict[tuple[str, int], list[StoredRun]] = {}
    for run in runs:
        recipe = json.dumps([run.trainer, run.settings], sort_keys=True)
        groups.setdefault((recipe, seen[recipe, run.seed]), []).append(run)
        seen[recipe, run.seed] += 1
    firsts = [group[0] for group in groups.values()]
    names = [_name(run, firsts) for run in firsts]
    return {
        name if names.count(name) == 1 else f"{name} ({group[0].folder})": group
        for name, group in zip(names, groups.values(), strict=True)
    }


def _name(run: StoredRun, others: list[StoredRun]) -> str:
    """The settings in which it differs from its trainer's other groups, and that trainer."""
    peers = [other for other in others if other.trainer == run.trainer]
    differing = [
        f"{key}={value}"
        for key, value in run.settings.items()
        if any(peer.settings.get(key, value) != value for peer in peers)
    ]
    needs_trainer = len(peers) < len(others) or not differing
    return " ".join([run.trainer] * needs_trainer + differing)


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "null" if value is None else str(value)
