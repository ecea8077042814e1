"""Options and output that the subcommands share."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any, Self

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Rules = Annotated[str, typer.Option(help="standard, backend or most_boards.")]
RulesOrEngines = Annotated[
    str | None,
    typer.Option(
        "--rules",
        help="standard, backend or most_boards. Default: standard; most_boards with an engine.",
    ),
]
Game = Annotated[str, typer.Option(help="The game to play.")]
Numbering = Annotated[
    str | None,
    typer.Option(help="For moves as bare numbers: grid (9*row+col) or boards (9*board+cell)."),
]
GameNumber = Annotated[
    int | None, typer.Option(min=1, max=10**12, help="Which of the file's games, from 1.")
]
Ply = Annotated[
    int | None, typer.Option(min=0, help="Go to the position after this many moves. Default: all.")
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
WorkerCount = Annotated[
    int | None, typer.Option(min=1, max=1024, help="Games at once. Default: one a core.")
]
Depth = Annotated[int | None, typer.Option(help="The plies that minimax looks ahead.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]

TrainingGame = Annotated[str | None, typer.Option(help="Short for --set game=...")]
TrainingRules = Annotated[str | None, typer.Option(help="Short for --set rules=...")]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="A YAML file of settings.")]
RunDir = Annotated[
    Path | None,
    typer.Option(help="The run's folder; an existing run is resumed. Default: a new one in runs/."),
]
Seeds = Annotated[
    str | None,
    typer.Option(metavar="0,1,2", help="Train once for each, into seed-0 and so on in the folder."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one setting. May be repeated."),
]


def time_option(flag: str, help: str) -> typer.models.OptionInfo:
    """Seconds, which may also be written as every other time is: `500ms`, `1m30s`."""

    def seconds(text: str) -> float:
        with contextlib.suppress(ValueError):
            return float(text)  # its range is for the command to judge
        from algorithms.options import TimeLimit, parse

        return parse(TimeLimit, text, flag)

    return typer.Option(flag, metavar="TIME", parser=seconds, help=help)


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
