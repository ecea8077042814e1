"""`uttt serve`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.common import Rules, Seed, console, time_option


def command(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 picks a free one.")] = 8765,
    opponent: Annotated[str | None, typer.Option(help="A policy that holds one seat.")] = None,
    analyst: Annotated[
        str | None, typer.Option(help="The policy behind the overlay. Default: the opponent.")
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
    from algorithms.policies.spec import PolicySpec
    from algorithms.registry import label_of, make_analyst
    from trainers.studying.study import PageStudy
    from uttt_cli.policies import opened
    from uttt_env.bridge import Server
    from uttt_env.errors import InputError
    from uttt_env.policy import close_policies
    from uttt_env.records import RecordWriter

    with contextlib.ExitStack() as stack:
        player = stack.enter_context(opened(PolicySpec.parse(opponent), seed)) if opponent else None
        analyst = analyst or (opponent if hasattr(player, "analyze") else None)
        thinker = make_analyst(analyst, seed) if analyst else None
        stack.callback(close_policies, [thinker] if thinker else [])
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
            analyst_name=label_of(analyst) if analyst else "",
            on_game=stack.enter_context(RecordWriter(out)).write if out else None,
            allow_file_pages=allow_file_pages,
            study=PageStudy(seed),
        )
        stack.enter_context(server)
        console().print(f"Agents connect to {server.url}")
        address = server.url.replace("ws", "http", 1)
        console().print(f"Play and analyse at {address}/play")
        console().print(f"Watch or sit at {address}/table  (Ctrl-C stops)")
        with contextlib.suppress(KeyboardInterrupt):
            server.run(player, label_of(opponent) if opponent else "", seed)
