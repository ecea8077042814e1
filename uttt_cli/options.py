"""Options that the subcommands share."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer


def _loaded(game: str | None) -> str | None:
    """A user's own game is imported here, where it is typed. From then on it goes by its name."""
    if game is None or not set(game) & set(".:"):
        return game
    from uttt_env.games import typed_game

    return typed_game(game)


Rules = Annotated[str, typer.Option(help="standard, backend or most_boards.")]
RulesOrEngines = Annotated[
    str | None,
    typer.Option(
        "--rules",
        help="standard, backend or most_boards. Default: standard; most_boards with an engine.",
    ),
]
Game = Annotated[
    str, typer.Option(callback=_loaded, help="uttt, a companion, or your own as FILE.CLASS.")
]
OwnGame = Annotated[
    str | None,
    typer.Option(callback=_loaded, metavar="FILE.CLASS", help="The class of a game of your own."),
]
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
    typer.Option(metavar="0,1,2", help="Or 0-2. Train once for each, into seed-0 and so on."),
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
