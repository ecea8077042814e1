"""Finding runs, and sorting them into named groups that differ only in their seed."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from algorithms.options import Seed, parse
from trainers.core.folder import is_run, saved_settings, trainer_of
from uttt_env.errors import InputError, short_repr
from uttt_env.files import user_path

MAX_RUNS = 1000
MAX_LABEL = 200  # characters
_KEYS_IN_A_NAME = 2
_LENGTH = ("iterations", "time_limit")  # in which the runs under one label may differ


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    label: str  # the caller's, if any
    trainer: str
    seed: int
    settings: dict[str, str]  # all but the seed, each as `--set` spells it

    @classmethod
    def read(cls, folder: Path, label: str = "") -> "StoredRun":
        trainer, settings = trainer_of(folder), saved_settings(folder)
        seed = parse(Seed, settings.pop("seed", 0), f"seed of {folder}")
        spelled = {key: _spelled(value) for key, value in settings.items()}
        return cls(folder, label, trainer, seed, spelled)

    @property
    def game(self) -> str:
        return self.settings.get("game", "uttt")


def find_runs(arguments: Iterable[str | Path]) -> list[StoredRun]:
    """Each is a run or a folder of runs, perhaps as `LABEL=path`. A run counts once."""
    found: dict[Path, tuple[Path, str]] = {}
    for label, path in map(_label_and_path, arguments):
        if not os.path.isdir(path):  # noqa: PTH112, as Path raises if too long
            raise InputError(f"{path}: {'not a' if os.path.lexists(path) else 'no such'} folder")
        inside = [] if is_run(path) else sorted(filter(is_run, path.iterdir()))
        for folder in inside or [path]:
            first, earlier = found.get(folder.resolve(), (folder, ""))
            if label and earlier not in ("", label):
                raise InputError(
                    f"{folder} has two labels, {short_repr(earlier)} and {short_repr(label)}"
                )
            found[folder.resolve()] = first, label or earlier
    if not 0 < len(found) <= MAX_RUNS:
        raise InputError(f"a comparison takes 1 to {MAX_RUNS:,} runs, not {len(found):,}")
    return [StoredRun.read(*each) for each in found.values()]


def _label_and_path(argument: str | Path) -> tuple[str, Path]:
    """Both may hold `=`, as in `lr=0.1=runs/lr=0.1`, so the longest path that exists is meant."""
    if isinstance(argument, Path):
        return "", user_path(argument)
    starts = [0, *(at + 1 for at, letter in enumerate(argument[:-1]) if letter == "=")]
    start = next((at for at in starts if os.path.lexists(user_path(argument[at:]))), starts[-1])
    label = " ".join(argument[: max(start - 1, 0)].split())
    if len(label) > MAX_LABEL:
        raise InputError(f"a label has at most {MAX_LABEL} characters, unlike {short_repr(label)}")
    return label, user_path(argument[start:])


def grouped(runs: list[StoredRun]) -> dict[str, list[StoredRun]]:
    """By name. A seed that comes again begins a new group, as after a change to the code."""
    seen: Counter[tuple[str, int]] = Counter()
    groups: dict[tuple[str, int], list[StoredRun]] = {}
    for run in runs:
        settings = run.settings | dict.fromkeys(_LENGTH if run.label else ())
        recipe = json.dumps([run.label, run.trainer, settings], sort_keys=True)
        groups.setdefault((recipe, seen[recipe, run.seed]), []).append(run)
        seen[recipe, run.seed] += 1
    firsts = [group[0] for group in groups.values()]
    names = [_name(run, firsts) for run in firsts]
    return {
        name if names.count(name) == 1 else f"{name} ({group[0].folder})": group
        for name, group in zip(names, groups.values(), strict=True)
    }


def _name(run: StoredRun, others: list[StoredRun]) -> str:
    """Its label, and whatever else it takes to tell it from the other groups."""
    others = [other for other in others if other.label == run.label or not run.label]
    peers = [other for other in others if other.trainer == run.trainer]
    keys = _distinguishing_keys(run, peers)
    words = [f"{key.removeprefix('code.')}={run.settings[key]}" for key in keys]
    if len(words) > _KEYS_IN_A_NAME:
        words[_KEYS_IN_A_NAME:] = [f"and {len(words) - _KEYS_IN_A_NAME} more"]
    has_variants = any(peer.settings != run.settings for peer in peers)
    if len(peers) < len(others) or not (words or has_variants or run.label):
        words.insert(0, run.trainer)
    return ": ".join(filter(None, [run.label, " ".join(words)])) or "baseline"


def _distinguishing_keys(run: StoredRun, peers: list[StoredRun]) -> list[str]:
    """Those that vary, if they are few, or else its changes to the first peer. The rarest lead."""
    sharers = {
        key: sum(peer.settings.get(key, value) == value for peer in peers)
        for key, value in run.settings.items()
    }
    keys = [key for key, count in sharers.items() if count < len(peers)]
    if len(keys) > _KEYS_IN_A_NAME:
        keys = [key for key in keys if peers[0].settings.get(key) != run.settings[key]]
    if any(peer.settings.get("network.kind") == "custom" for peer in peers):  # the module says so
        keys = [key for key in keys if key != "network.kind" or run.settings[key] == "resnet"]
    keys = [key for key in keys if not (key.startswith("code.") and run.settings[key] == "null")]
    return sorted(keys, key=lambda key: (sharers[key], not key.startswith(("code.", "network."))))


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "null" if value is None else str(value)
