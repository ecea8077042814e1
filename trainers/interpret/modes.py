"""Which questions can be asked of which kind of run."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trainers.core.dashboard import read_curves
from trainers.interpret import decisions, network, plots, weights
from trainers.interpret.finding import Cell, Finding
from trainers.interpret.study import InterpretedRun, NothingSaved, open_study
from uttt_env.errors import InputError, choose, unknown

Mode = Callable[[InterpretedRun], list[Finding]]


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
