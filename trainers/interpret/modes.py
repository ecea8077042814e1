"""Which questions can be asked of which kind of run, and the notebook that asks them all."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nbformat
from nbformat import v4

from trainers.core.dashboard import read_curves
from trainers.core.folder import OWN_LOOP
from trainers.interpret import decisions, network, plots, weights
from trainers.interpret.finding import Cell, Finding, save_beside
from trainers.interpret.study import InterpretedRun, NothingSaved, open_study
from uttt_env.errors import InputError, choose, unknown
from uttt_env.files import user_path

Mode = Callable[[InterpretedRun], list[Finding]]

_INTRODUCTION = """\
# What this run has learned

The results below are from when the report was written. To try other options, edit a cell and run \
it where `uttt-env` is installed."""
_SET_UP = """\
from IPython.display import display

from trainers.interpret import interpret

RUN = {run!r}
OPTIONS = {options!r}"""
_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


def curves(study: InterpretedRun) -> list[Finding]:
    series = {
        tag: (list(points), list(points.values()))
        for tag, points in sorted(read_curves(study.folder).items())
        if not tag.startswith("weights/")  # those are `evolution`
    }
    if not series:
        raise NothingSaved(f"{study.folder} has no TensorBoard events")
    rows: list[list[Cell]] = [[tag, y[0], y[-1], min(y), max(y)] for tag, (_, y) in series.items()]
    columns = ["Curve", "First", "Last", "Lowest", "Highest"]
    figure = plots.panels(series, "Iteration")
    text = "As TensorBoard shows them."
    return [Finding("Training curves", text, columns, rows, figure, significant=True)]


# In the order of a report. The first is the default.
_NETWORK_MODES: dict[str, Mode] = {
    "evolution": network.evolution,
    "curves": curves,
    "trace": network.trace,
}
_MODES: dict[str, dict[str, Mode]] = {
    "linear": {
        "summary": weights.summary,
        "weights": weights.weights,
        "importance": weights.importance,
        "evolution": weights.evolution,
        "curves": curves,
        "trace": decisions.trace,
        "what_if": weights.what_if,
        "disagreements": decisions.disagreements,
    },
    "az": _NETWORK_MODES,
    "ppo": _NETWORK_MODES,
    OWN_LOOP: _NETWORK_MODES,
}
MODE_NAMES = tuple(_MODES["linear"])


def modes_for(study: InterpretedRun) -> dict[str, Mode]:
    if study.trainer not in _MODES:
        raise unknown("trainer", study.trainer, _MODES)
    return _MODES[study.trainer]


def interpret(
    run: str | os.PathLike[str], mode: str | None = None, **options: Any
) -> list[Finding]:
    """What one mode finds in a run folder; by default, the first mode that applies.

    The options are `position` (for `trace`), `games` (of self-play, to sample decisions from),
    `simulations` (of a deep search) and `seed`.
    """
    study = open_study(Path(run), **options)
    modes = modes_for(study)
    mode = next(iter(modes)) if mode is None else choose("mode", mode, MODE_NAMES)
    if mode not in modes:
        raise InputError(
            f"'{mode}' needs the named features of a linear run; this one has {', '.join(modes)}"
        )
    if study.position is not None and mode != "trace":
        raise InputError(f"a position goes with the mode 'trace', not '{mode}'")
    return modes[mode](study)


def write_report(
    run: str | os.PathLike[str], folder: str | os.PathLike[str], **options: Any
) -> Path:
    """Write `report.ipynb` in `folder`, under a numbered name if there is one. Return its path.

    The options are those of `interpret`.
    """
    study = open_study(Path(run), **options)
    shared = {"games": study.games, "simulations": study.simulations, "seed": study.seed}
    cells = [
        v4.new_markdown_cell(_INTRODUCTION),
        v4.new_code_cell(_SET_UP.format(run=str(study.folder.resolve()), options=shared)),
    ]
    for name, mode in modes_for(study).items():
        cells.append(_cell(study, name, mode))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    text = nbformat.writes(v4.new_notebook(cells=cells, metadata=_METADATA))
    return save_beside(user_path(folder) / "report.ipynb", text.encode())


def _cell(study: InterpretedRun, name: str, mode: Mode) -> Any:
    arguments = f"RUN, {name!r}"
    if name == "trace" and study.position is not None:
        arguments += f", position={study.position.notation()!r}"
    try:
        findings = mode(study)
    except NothingSaved as error:
        return v4.new_raw_cell(f"Left out, {name}: {error}")
    shown = [data for finding in findings for data in finding.outputs()]
    outputs = [v4.new_output("display_data", data) for data in shown]
    return v4.new_code_cell(f"display(*interpret({arguments}, **OPTIONS))", outputs=outputs)
