"""A run's training curves, read back from its TensorBoard events."""

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from trainers.interpret import plots
from trainers.interpret.finding import Cell, Finding
from trainers.interpret.study import NothingSaved, Study

_MOST_POINTS = 10_000


def curves(study: Study) -> list[Finding]:
    events = EventAccumulator(str(study.folder), {"scalars": _MOST_POINTS}).Reload()
    series = {}
    for tag in sorted(events.Tags()["scalars"]):
        if not tag.startswith("weights/"):  # those are `evolution`
            points = {event.step: event.value for event in events.Scalars(tag)}
            series[tag] = list(points), list(points.values())
    if not series:
        raise NothingSaved(f"{study.folder} has no TensorBoard events")
    rows: list[list[Cell]] = [[tag, y[0], y[-1], min(y), max(y)] for tag, (_, y) in series.items()]
    columns = ["Curve", "First", "Last", "Lowest", "Highest"]
    figure = plots.panels(series, "Iteration")
    text = "As TensorBoard shows them."
    return [Finding("Training curves", text, columns, rows, figure, significant=True)]
