"""What a run has learned, as tables, plots and a notebook."""

from trainers.interpret.finding import Finding
from trainers.interpret.modes import interpret, write_report

__all__ = ["Finding", "interpret", "write_report"]
