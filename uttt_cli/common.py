"""Options and output that the subcommands share."""

import json
from pathlib import Path
from typing import Annotated, Any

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
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Depth = Annotated[int | None, typer.Option(help="The plies that minimax looks ahead.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]

TrainingGame = Annotated[str | None, typer.Option(help="Short for --set game=...")]
TrainingRules = Annotated[str | None, typer.Option(help="Short for --set rules=...")]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="A YAML file of settings.")]
RunDir = Annotated[
    Path | None,
    typer.Option(help="The run's folder; an existing run is resumed. Default: a new one in runs/."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one setting. May be repeated."),
]


def console(stderr: bool = False) -> Console:
    """Prints text as it is: a user's brackets are not markup, and long lines are not broken."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def progress_bar() -> Progress:
    """On standard error, with the time left. A task's description follows the bar."""
    return Progress(
        BarColumn(bar_width=20),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.description}", markup=False),
        console=console(stderr=True),
        refresh_per_second=2,
        speed_estimate_period=120,
    )


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))
