"""What a comparison writes: its figure, its table, and the record that lets it be drawn again."""

import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import pydantic

from trainers.comparison.curves import Group, Point
from trainers.comparison.figure import learning_curves
from trainers.figures import FILE_KINDS
from trainers.outputs import as_plain, csv_bytes
from trainers.rating import ladder
from uttt_env.errors import InputError
from uttt_env.files import check_new_file, write_atomically
from uttt_env.formats import Format

RECORD, TABLE = "comparison.json", "curves.csv"
FIGURES = {kind: f"curves.{kind}" for kind in FILE_KINDS}
_MAX_RECORD = 2**30  # bytes


FORMAT = Format(
    "uttt-comparison", 2, {1: lambda record: record.update(files=["curves.csv", "curves.png"])}
)


class _Record(pydantic.BaseModel):
    runs: list[str]  # relative to the record, so that all may move together
    files: list[str] = [TABLE, *FIGURES.values()]  # beside it, which it may replace


def check_folder(out: Path, runs: list[Path]) -> None:
    """Only an earlier comparison of these runs, or of some of them, may be replaced."""
    ours: list[str] = []
    if (out / RECORD).exists():
        try:
            earlier = _Record.model_validate(FORMAT.read(out / RECORD, _MAX_RECORD))
        except pydantic.ValidationError:
            raise InputError(f"{out / RECORD} is no comparison of this release's") from None
        if left_out := set(earlier.runs) - set(_relative(runs, out)):
            raise InputError(
                f"{out} holds a comparison with another run, {min(left_out)}; choose another folder"
            )
        ours = earlier.files
    for name in TABLE, *FIGURES.values():
        check_new_file(out / name, may_exist=name in ours)


def write_folder(out: Path, groups: list[Group]) -> None:
    runs = _relative([Path(run.folder) for group in groups for run in group.runs], out)
    record = FORMAT.header | {"runs": runs}
    figure = learning_curves(groups)
    files = {name: figure.as_bytes(kind) for kind, name in FIGURES.items()}
    write_atomically(out / RECORD, json.dumps(record | as_json(groups), indent=1) + "\n")
    for name, content in (files | {TABLE: _table(groups)}).items():
        write_atomically(out / name, content)


def as_json(groups: list[Group]) -> dict[str, Any]:
    leads = [{"name": group.name} | as_plain(group.lead_over(groups[0])) for group in groups[1:]]
    return {"ladder": ladder.VERSION, "groups": list(map(as_plain, groups)), "differences": leads}


def _relative(runs: list[Path], out: Path) -> list[str]:
    """On Windows, no relative path leads to another drive."""
    start = out.resolve()
    return [
        Path(os.path.relpath(run, start) if run.drive == start.drive else run).as_posix()
        for run in map(Path.resolve, runs)
    ]


def _table(groups: list[Group]) -> bytes:
    rows = [
        [group.name, len(group.runs), group.simulations]
        + [number and round(number, 1) for number in as_plain(point).values()]
        for group in groups
        for point in group.points
    ]
    return csv_bytes([["group", "seeds", "simulations", *(f.name for f in fields(Point))], *rows])
