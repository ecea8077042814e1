"""`tournament.json`: all that decides a folder's games, but for their number."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from algorithms.policies.engine import files_run_by
from algorithms.policies.registry import PolicySpec
from algorithms.tensor_files import PACKAGED, checkpoint_file
from algorithms.user_code import fingerprint
from trainers.tournament.plan import Plan, numbered
from uttt_env.errors import InputError, short_repr
from uttt_env.files import write_atomically
from uttt_env.formats import Format

# Version 1 had no hashes of code, or of the packaged network.
FORMAT = Format(
    "tournament", 2, {1: lambda stored: stored.update(lacks_hashes=True)}, is_named=False
)
ELSEWHERE = "choose another folder"
_HASH = "sha256 of "
_MAX_SIZE = 1 << 22  # bytes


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
