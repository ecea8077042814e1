"""The report: a Jupyter notebook of every mode, with its results already in place."""

import os
from pathlib import Path
from typing import Any

import nbformat
from nbformat import v4

from trainers.interpret.finding import save_beside
from trainers.interpret.modes import Mode, modes_for
from trainers.interpret.study import InterpretedRun, NothingSaved, open_study
from uttt_env.files import user_path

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
