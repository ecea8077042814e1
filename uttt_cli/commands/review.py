"""`uttt review`."""

import contextlib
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
    from uttt_env.files import OutputFile
    from uttt_env.user_code import importable

    records = GameSource(file, game, rules, numbering).numbered(game_number)
    if figure:
        _check_figure(figure, len(records))
    picture = figure and OutputFile(figure)
    budget, reviews = DEFAULT_NODES if nodes is None else nodes, {}
    results = review_all(records.values(), policy, budget, seed, workers)
    try:
        with importable(), ProgressBar("games") as show, contextlib.closing(results):
            for number, review in zip(records, results, strict=True):
                reviews[number] = review
                if len(records) > 1:
                    show(len(reviews), len(records))
    finally:  # a failure or Ctrl-C still reports the games that were finished
        if reviews and as_json:
            print_json(as_object(reviews) | {"finished": len(reviews) == len(records)})
        elif reviews:
            console().print(as_text(reviews, all_moves))
    if picture:
        picture.write(review_figure(reviews))


def _check_figure(figure: Path, games: int) -> None:
    from uttt_cli.reviews import MAX_GAMES
    from uttt_env.errors import InputError

    if figure.suffix.lower() != ".png":
        raise InputError(f"{figure}: the figure is a PNG, so its name must end in .png")
    if games > MAX_GAMES:
        raise InputError(
            f"a figure holds up to {MAX_GAMES} games, not {games}; choose one with --game-number"
        )
