"""`uttt interpret`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uttt_cli.options import Json, OwnGame, Seed
from uttt_cli.output import console, print_json

if TYPE_CHECKING:
    from trainers.interpret import Finding

_MODE_HELP = (
    "summary, weights, importance, evolution, curves, trace, what-if, disagreements, or report for "
    "a notebook of them all. Default: summary; evolution for a network."
)


def command(
    run: Annotated[Path, typer.Argument(help="The folder of a run.")],
    mode: Annotated[str | None, typer.Option(help=_MODE_HELP)] = None,
    position: Annotated[str | None, typer.Option(help="The position to trace.")] = None,
    games: Annotated[int, typer.Option(help="Games of self-play to take decisions from.")] = 100,
    simulations: Annotated[int, typer.Option(help="The size of a deep search.")] = 2000,
    out: Annotated[
        Path | None, typer.Option(help="The folder for files. Default: RUN/interpretation.")
    ] = None,
    seed: Seed = 0,
    game: OwnGame = None,
    as_json: Json = False,
) -> None:
    """Show what a run has learned."""
    from trainers.interpret import interpret, write_report
    from trainers.interpret.modes import MODE_NAMES
    from uttt_env.errors import InputError, choose

    folder = out or run / "interpretation"
    if folder.is_file():
        raise InputError(f"{folder} is a file, but --out takes a folder")
    options = {"position": position, "games": games, "simulations": simulations, "seed": seed}
    if mode is not None and choose("mode", mode, (*MODE_NAMES, "report")) == "report":
        path = write_report(run, folder, **options)
        print_json({"report": str(path)}) if as_json else print(f"Wrote {path}")
        return
    findings = [(found, _save_plot(found, folder)) for found in interpret(run, mode, **options)]
    if as_json:
        print_json({"findings": [_as_object(*pair) for pair in findings]})
    for finding, plot in () if as_json else findings:
        _print(finding, plot)


def _save_plot(finding: "Finding", folder: Path) -> Path | None:
    from trainers.interpret.finding import save_beside

    name = re.sub(r"\W+", "_", finding.title.lower())
    return save_beside(folder / f"{name}.png", png) if (png := finding.png()) else None


def _as_object(finding: "Finding", plot: Path | None) -> dict[str, Any]:
    fields = {key: getattr(finding, key) for key in ("title", "text", "columns", "rows")}
    position = finding.position and finding.position.notation()
    return fields | {"position": position, "plot": plot and str(plot)}


def _print(finding: "Finding", plot: Path | None) -> None:
    from trainers.outputs import format_table

    terminal, rows = console(), [finding.columns, *finding.text_rows()]
    sides = "".join(">" if finding.is_numeric(n) else "<" for n in range(len(finding.columns)))
    terminal.print(finding.title, style="bold")
    terminal.print(finding.text, soft_wrap=False)
    if finding.board:
        terminal.print(f"\n{finding.board}")
    terminal.print(f"\n{format_table(rows, sides, terminal.width)}\n")
    if plot:
        terminal.print(f"Plot: {plot}\n")
