"""`uttt review`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Game, GameNumber, Json, Numbering, Rules, Seed, WorkerCount
from uttt_cli.output import ProgressBar, console, print_json


def command(
    file: Annotated[str, typer.Argument(help="A file of games, or a list of moves in quotes.")],
    game_number: GameNumber = None,
    policy: Annotated[
        str | None,
        typer.Option(help="Estimates what is not proven. Default: az; minimax in other games."),
    ] = None,
    nodes: Annotated[
        int | None, typer.Option(min=0, help="The solver's work on a game. Default: 2000000.")
    ] = None,
    all_moves: Annotated[
        bool, typer.Option("--all-moves", help="List every move, not only the marked ones.")
    ] = False,
    figure: Annotated[
        Path | None, typer.Option(help="Draw the course of the game in this new PNG file.")
    ] = None,
    numbering: Numbering = None,
    rules: Rules = "standard",
    game: Game = "uttt",
    seed: Seed = 0,
    workers: WorkerCount = None,
    as_json: Json = False,
) -> None:
    """Find where games went wrong: each move's value, the best move, and the mistakes."""
    from trainers.evaluation.judgements import DEFAULT_NODES
    from trainers.evaluation.review import review_all
    from uttt_cli.games import GameSource
    from uttt_cli.reviews import as_object, as_text, review_figure
    from uttt_env.files import write_atomically
    from uttt_env.user_code import importable

    records = GameSource(file, game, rules, numbering).numbered(game_number)
    if figure:
        _check_figure(figure, len(records))
    budget, reviews = DEFAULT_NODES if nodes is None else nodes, {}
    with (
        importable(),
        contextlib.redirect_stdout(sys.stderr),  # a policy's own prints are no result
        ProgressBar("games") as show,
        contextlib.closing(review_all(records.values(), policy, budget, seed, workers)) as results,
    ):
        for number, review in zip(records, results, strict=True):
            reviews[number] = review
            if len(records) > 1:
                show(len(reviews), len(records))
    print_json(as_object(reviews)) if as_json else console().print(as_text(reviews, all_moves))
    if figure:
        write_atomically(figure, review_figure(reviews))


def _check_figure(figure: Path, games: int) -> None:
    from uttt_cli.reviews import MAX_GAMES
    from uttt_env.errors import InputError
    from uttt_env.files import check_new_file

    if figure.suffix.lower() != ".png":
        raise InputError(f"{figure}: the figure is a PNG, so its name must end in .png")
    if games > MAX_GAMES:
        raise InputError(
            f"a figure holds up to {MAX_GAMES} games, not {games}; choose one with --game-number"
        )
    check_new_file(figure)
