"""How the commands print: text, JSON and progress."""

import contextlib
import datetime
import json
import math
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, RenderableColumn, TextColumn
from rich.text import Text


def console(stderr: bool = False) -> Console:
    """Prints text as it is: a user's brackets are not markup, and long lines are not broken."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


class ProgressBar:
    """On standard error. It appears at its first call, so an early mistake is still one line."""

    def __init__(self, what: str = "") -> None:
        self.console, self._what = console(stderr=True), what
        self.seconds_allowed = math.inf  # from now, if a time limit may end the job sooner
        self._bar = Progress(
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            RenderableColumn(self),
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

    def __rich__(self) -> Text:
        """The time left, or at the end the time taken. Worked out only when the bar is drawn."""
        task = self._bar.tasks[0]
        seconds = task.finished_time if task.finished else self.seconds_left
        clock = "-:--:--" if seconds is None else str(datetime.timedelta(seconds=round(seconds)))
        return Text(clock, style="progress.remaining")

    @property
    def seconds_left(self) -> float | None:
        estimate = self._bar.tasks[0].time_remaining
        return None if estimate is None else min(estimate, self.seconds_allowed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar.tasks:
            self._bar.stop()


_results: ContextVar[list[str]] = ContextVar("results")


def print_json(result: dict[str, Any]) -> None:
    """It appears when `only_json` ends."""
    _results.get().append(json.dumps(result, allow_nan=False))


@contextlib.contextmanager
def only_json(for_good: bool) -> Iterator[None]:
    """Whatever else is printed goes to standard error, be it from C or from a subprocess.

    With `for_good`, so does all that this process prints afterwards, as it ends.
    """
    sys.stdout.flush()
    token = _results.set(results := list[str]())
    with os.fdopen(os.dup(1), "w") as kept:
        os.dup2(2, 1)
        try:
            with contextlib.redirect_stdout(sys.stderr):
                yield
        finally:
            _results.reset(token)
            if not for_good:
                os.dup2(kept.fileno(), 1)
            for result in results:
                print(result, file=kept if for_good else sys.stdout)
