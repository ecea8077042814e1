"""What a comparison says and writes: its summary, table and figure, and the record beside them."""

import json
import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pydantic

from trainers.comparison.curves import Group, Point
from trainers.comparison.figure import learning_curves
from trainers.evaluation.rungs import VERSION, own_scale
from trainers.evaluation.statistics import interval_text
from trainers.figures import FILE_KINDS
from trainers.outputs import as_plain, csv_bytes, format_table
from uttt_env.errors import InputError
from uttt_env.files import OutputFile, write_all
from uttt_env.formats import Format

RECORD, TABLE = "comparison.json", "curves.csv"
FIGURES = {kind: f"curves.{kind}" for kind in FILE_KINDS}
_MAX_RECORD = 2**30  # bytes


FORMAT = Format(
    "uttt-comparison", 2, {1: lambda record: record.update(files=["curves.csv", "curves.png"])}
)


def summary(groups: list[Group]) -> list[str]:
    """Its paragraphs."""
    rows: list[Sequence[object]] = [("Elo", "95% interval", "Seeds", "Games", "Seconds", "Group")]
    for group in groups:
        end = group.points[-1]
        effort = len(group.runs), f"{end.games:,.0f}", f"{end.seconds:,.0f}"
        rows.append((f"{end.elo:z.0f}", interval_text(end.low, end.high), *effort, group.name))
    leads = [f"Final lead over {groups[0].name}, with a 95% interval over seeds:"]
    for group in groups[1:]:
        lead = group.lead_over(groups[0])
        verdict = (
            "ahead" if lead.low > 0 else "behind" if lead.high < 0 else "too few seeds to tell"
        )
        if group.is_cut_short or groups[0].is_cut_short:
            verdict = "not final, since some seeds have gone further than others"
        interval = interval_text(lead.low, lead.high, "+")
        leads.append(f"  {group.name}: {lead.elo:+z.0f} Elo ({interval}), {verdict}")
    scale = [] if groups[0].game == "uttt" else [own_scale(groups[0].game)]
    return [*scale, format_table(rows, ">>>>><"), *["\n".join(leads)] * (len(groups) > 1)]


class _Record(pydantic.BaseModel):
    runs: list[str]  # relative to the record, so that all may move together
    files: list[str] = [TABLE, *FIGURES.values()]  # beside it, which it may replace


def output_files(out: Path, runs: list[Path]) -> dict[str, OutputFile]:
    """By name. Only an earlier comparison of these runs, or of some of them, may be replaced."""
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
        ours = [RECORD, *earlier.files]
    names = RECORD, TABLE, *FIGURES.values()
    return {name: OutputFile(out / name, may_exist=name in ours) for name in names}


def write_folder(files: dict[str, OutputFile], groups: list[Group]) -> None:
    figure = learning_curves(groups)
    contents = {files[name]: figure.as_bytes(kind) for kind, name in FIGURES.items()}
    write_all(contents := contents | {files[TABLE]: _table(groups)})
    folders = [Path(run.folder) for group in groups for run in group.runs]
    record = FORMAT.header | {
        "runs": _relative(folders, files[RECORD].path.parent),
        "files": [file.path.name for file in contents],
    }
    write_all({files[RECORD]: json.dumps(record | as_json(groups), indent=1) + "\n"})


def as_json(groups: list[Group]) -> dict[str, Any]:
    leads = [{"name": group.name} | as_plain(group.lead_over(groups[0])) for group in groups[1:]]
    return {"ladder": VERSION, "groups": list(map(as_plain, groups)), "differences": leads}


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
