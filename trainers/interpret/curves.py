"""A run's training curves, read back from its TensorBoard events."""

from trainers.interpret import plots
from trainers.interpret.finding import Cell, Finding
from trainers.interpret.study import NothingSaved, Study
from trainers.runs.dashboard import read_curves


def curves(study: Study) -> list[Finding]:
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
