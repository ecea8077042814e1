"""What a comparison writes: its figure, its table, and the record that lets it be drawn again."""

import json
import os
import textwrap
from dataclasses import asdict, astuple, fields
from pathlib import Path
from typing import Any, Literal

import pydantic
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from trainers.comparison.curves import Group, Point
from trainers.outputs import csv_bytes, png
from trainers.rating import ladder
from uttt_env.errors import InputError
from uttt_env.files import check_new_file, read_bytes, write_atomically

RECORD, TABLE, FIGURE = "comparison.json", "curves.csv", "curves.png"
_MAX_RECORD = 2**30  # bytes
_COLOURS, _DASHES = 10, ("-", "--", ":", "-.")


class _Record(pydantic.BaseModel):
    format: Literal["uttt-comparison"]
    version: Literal[1]
    runs: list[str]  # relative to the record, so that all may move together


def check_folder(out: Path, runs: list[Path]) -> None:
    """Only an earlier comparison of these runs, or of some of them, may be replaced."""
    if has_record := (out / RECORD).exists():
        try:
            earlier = _Record.model_validate_json(read_bytes(out / RECORD, _MAX_RECORD)).runs
        except pydantic.ValidationError:
            raise InputError(f"{out / RECORD} is no comparison of this release's") from None
        if left_out := set(earlier) - set(_relative(runs, out)):
            raise InputError(
                f"{out} holds a comparison with another run, {min(left_out)}; choose another folder"
            )
    for name in (TABLE, FIGURE):
        check_new_file(out / name, may_exist=has_record)


def write_folder(out: Path, groups: list[Group]) -> None:
    runs = _relative([Path(run.folder) for group in groups for run in group.runs], out)
    record = _Record(format="uttt-comparison", version=1, runs=runs).model_dump()
    write_atomically(out / RECORD, json.dumps(record | as_json(groups), indent=1) + "\n")
    write_atomically(out / TABLE, _table(groups))
    write_atomically(out / FIGURE, png(_figure(groups)))


def as_json(groups: list[Group]) -> dict[str, Any]:
    return {"ladder": ladder.VERSION, "groups": list(map(asdict, groups))}


def _relative(runs: list[Path], out: Path) -> list[str]:
    return [Path(os.path.relpath(run.resolve(), out.resolve())).as_posix() for run in runs]


def _table(groups: list[Group]) -> bytes:
    rows = [
        [group.name, len(group.runs), group.simulations, *(round(n, 1) for n in astuple(point))]
        for group in groups
        for point in group.points
    ]
    return csv_bytes([["group", "seeds", "simulations", *(f.name for f in fields(Point))], *rows])


def _figure(groups: list[Group]) -> Figure:
    labels = [_label(group) for group in groups]
    legend_lines = sum(label.count("\n") + 1 for label in labels)
    figure = Figure(figsize=(11, 4.2 + 0.22 * legend_lines), dpi=120, layout="constrained")
    by_games, by_time = figure.subplots(1, 2, sharey=True)
    longest = max(group.points[-1].seconds for group in groups)
    unit, size = ("Hours", 3600) if longest > 4 * 3600 else ("Minutes", 60)
    for number, group in enumerate(groups):
        _, games, seconds, elos, lows, highs = zip(*map(astuple, group.points), strict=True)
        colour, dashes = f"C{number % _COLOURS}", _DASHES[number // _COLOURS % len(_DASHES)]
        for axes, along in ((by_games, games), (by_time, [each / size for each in seconds])):
            axes.fill_between(along, lows, highs, color=colour, alpha=0.15, linewidth=0)
            axes.plot(along, elos, color=colour, linestyle=dashes, marker="o", markersize=3)
    by_games.set(
        xlabel="Training games", ylabel=f"Elo on ladder {ladder.VERSION}, with 95% intervals"
    )
    by_games.xaxis.set_major_formatter(EngFormatter(sep=""))
    by_time.set(xlabel=f"{unit} of training")
    for axes in (by_games, by_time):
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(by_games.lines, labels, loc="outside lower left", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _label(group: Group) -> str:
    name = "\n".join(textwrap.wrap(group.name, 110, max_lines=3))
    seeds = f"{len(group.runs)} seed{'s' * (len(group.runs) > 1)}"
    search = f"{group.simulations} simulations" if group.simulations else "no search"
    return f"{name}: {seeds}, {search}"
