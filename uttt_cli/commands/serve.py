"""`uttt serve`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Rules, Seed, time_option
from uttt_cli.output import console


def command(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 picks a free one.")] = 8765,
    opponent: Annotated[
        str | None, typer.Option(help="A policy for one seat, and for the page.")
    ] = None,
    analyst: Annotated[
        str | None, typer.Option(help="For the overlay and the page. Default: the opponent.")
    ] = None,
    rules: Rules = "backend",
    seed: Seed = 0,
    start_pause: Annotated[
        float, time_option("--start-pause", help="Seconds before a game's first move.")
    ] = 1,
    end_pause: Annotated[
        float, time_option("--end-pause", help="Seconds to show a game's result.")
    ] = 3,
    move_pause: Annotated[
        float, time_option("--move-pause", help="The least seconds between moves.")
    ] = 0,
    move_limit: Annotated[
        float,
        time_option(
            "--move-timeout",
            help="Seconds before a silent player loses the seat; 0 for never.",
        ),
    ] = 600,
    out: Annotated[
        Path | None,
        typer.Option(help="Add each game to this file of records."),
    ] = None,
    allow_file_pages: Annotated[
        bool,
        typer.Option(
            "--allow-file-pages", help="Let in a page opened as a file. Any site can pose as one."
        ),
    ] = False,
) -> None:
    """Serve a page to play and analyse on, and a table that speaks the backend's protocol."""
    from algorithms.policies.registry import PolicySpec
    from trainers.evaluation.players import Player
    from uttt_cli.web.api import PageApi
    from uttt_cli.web.levels import own_policies
    from uttt_cli.web.visitors import Visitors
    from uttt_env.bridge import Server
    from uttt_env.errors import InputError
    from uttt_env.records import RecordWriter

    with contextlib.ExitStack() as stack:
        resident = Player.of(opponent, seed, in_process=True) if opponent else None
        policy = stack.enter_context(resident.open()) if resident else None
        analyst = analyst or (opponent if hasattr(policy, "analyze") else None)
        adviser = (
            Player.of(analyst, seed, adjust=PolicySpec.for_study, in_process=True)
            if analyst
            else None
        )
        thinker = stack.enter_context(adviser.open()) if adviser else None
        if thinker and not hasattr(thinker, "analyze"):
            raise InputError(f"{analyst} cannot be the analyst, since it has no analyze method")
        server = Server(
            host,
            port,
            rules=rules,
            start_pause=start_pause,
            end_pause=end_pause,
            move_pause=move_pause,
            move_limit=move_limit,
            analyst=thinker,
            analyst_name=adviser.name if adviser else "",
            on_game=stack.enter_context(RecordWriter(out)).write if out else None,
            allow_file_pages=allow_file_pages,
            study=Visitors(PageApi(seed, *own_policies([opponent, analyst], seed, stack))),
        )
        stack.enter_context(server)
        console().print(f"Agents connect to {server.url}")
        address = server.url.replace("ws", "http", 1)
        console().print(f"Play and analyse at {address}/play")
        console().print(f"Watch or sit at {address}/table  (Ctrl-C stops)")
        with contextlib.suppress(KeyboardInterrupt):
            server.run(policy, resident.name if resident else "", seed)
