"""How the commands print: text, JSON and progress."""

import json
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


def console(stderr: bool = False) -> Console:
    """Prints text as it is: a user's brackets are not markup, and long lines are not broken."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


class ProgressBar:
    """On standard error. It appears at its first call, so an early mistake is still one line."""

    def __init__(self, what: str = "") -> None:
        self.console, self._what = console(stderr=True), what
        self._bar = Progress(
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            TextColumn("{task.description}", markup=False),
            console=self.console,
            refresh_per_second=2,
            speed_estimate_period=120,
        )

    def __call__(self, done: int, total: int | None = None, description: str = "") -> None:
        if not self._bar.tasks:
            self._bar.add_task("", total=total, completed=done)
        text = description or self._what
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=text)
        self._bar.start()

    @property
    def seconds_left(self) -> float | None:
        return self._bar.tasks[0].time_remaining

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar.tasks:
            self._bar.stop()


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))
