"""`uttt analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Depth, Game, GameNumber, Json, Numbering, Ply, Rules, Seed


def command(
    position: Annotated[
        str | None,
        typer.Argument(help="A position or moves in quotes, or a file. Default: the start."),
    ] = None,
    engine: Annotated[
        str | None,
        typer.Option(
            help="dfpn, pn, pn-dfpn, endgame, or a policy such as minimax or az. "
            "Default: dfpn; minimax with --depth."
        ),
    ] = None,
    variation: Annotated[
        str, typer.Option(metavar="MOVES", help="Play these first, as in 'ee ea ai'.")
    ] = "",
    game_number: GameNumber = None,
    ply: Ply = None,
    numbering: Numbering = None,
    all_moves: Annotated[
        bool, typer.Option("--all-moves", help="Find the exact value of every legal move.")
    ] = False,
    proof: Annotated[
        Path | None, typer.Option(help="Write a strategy that proves the value to this new file.")
    ] = None,
    limit: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Stop after this long, as in 90s or 1m30s; 0 for never."),
    ] = None,
    depth: Depth = None,
    max_mem: Annotated[
        str | None, typer.Option(metavar="SIZE", help="For tree and table together, as in 2GiB.")
    ] = None,
    table_mem: Annotated[
        str | None, typer.Option(metavar="SIZE", help="For the table. A solver's default: 128M.")
    ] = None,
    threads: Annotated[int | None, typer.Option(help="For pn-dfpn and az. Default: 1.")] = None,
    epsilon: Annotated[
        float | None, typer.Option(help="How long DFPN stays with one move. Default: 0.25.")
    ] = None,
    split_threshold: Annotated[
        int | None, typer.Option(help="Nodes that pn-dfpn spends on a leaf. Default: 500 a thread.")
    ] = None,
    load_table: Annotated[Path | None, typer.Option(help="Start from a dumped table.")] = None,
    dump_table: Annotated[
        Path | None, typer.Option(help="Keep the table in a new file, or in the one loaded.")
    ] = None,
    dump_interval: Annotated[
        str | None, typer.Option(metavar="TIME", help="Between dumps. Default: 5m.")
    ] = None,
    write_metrics: Annotated[
        Path | None,
        typer.Option(
            "--write-metrics", "--write-metric", help="Write the result as JSON to this new file."
        ),
    ] = None,
    rules: Rules = "standard",
    game: Game = "uttt",
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Solve a position exactly, or ask a policy what it thinks of it."""
    from uttt_cli.analysis.run import analyze, position_after
    from uttt_cli.games import GameSource

    options = {
        "all_moves": all_moves or None,
        "proof": proof,
        "limit": limit,
        "depth": depth,
        "max_mem": max_mem,
        "table_mem": table_mem,
        "threads": threads,
        "epsilon": epsilon,
        "split_threshold": split_threshold,
        "load_table": load_table,
        "dump_table": dump_table,
        "dump_interval": dump_interval,
    }
    given = {name: value for name, value in options.items() if value is not None}
    source = GameSource(position, game, rules, numbering)
    state = position_after(source, game_number, ply, variation)
    engine = engine or ("dfpn" if depth is None else "minimax")
    analyze(state, engine, given, seed, write_metrics, json)
