"""`uttt play`."""

import contextlib
import secrets
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.common import Game, RulesOrEngines


def command(
    x: Annotated[str, typer.Option("-x", "--x", metavar="POLICY", help="Who plays X.")] = "human",
    o: Annotated[
        str | None,
        typer.Option(
            "-o", "--o", metavar="POLICY", help="Who plays O. Default: az; mcts in other games."
        ),
    ] = None,
    position: Annotated[str | None, typer.Option(help="Start from this position.")] = None,
    record: Annotated[
        Path | None, typer.Option(help="Add the game to this file of records.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: a new game each time.")] = None,
    rules: RulesOrEngines = None,
    game: Game = "uttt",
) -> None:
    """Play one game in the terminal. Either side can be any policy."""
    from algorithms.policies.human import Quit
    from algorithms.registry import make_policy
    from trainers.matches.terminal import TerminalGame
    from trainers.tournament.plan import default_rules
    from uttt_env.games import state_class
    from uttt_env.kernels.rng import derive_seed
    from uttt_env.policy import close_policies, reset_policy
    from uttt_env.records import RecordWriter

    kind = state_class(game)
    names = (x, o or ("az" if kind.game == "uttt" else "mcts"))
    rules = rules or default_rules(names, game)
    seed = secrets.randbits(32) if seed is None else seed
    start = kind(rules).dealt(seed) if position is None else kind.from_notation(position, rules)

    with contextlib.ExitStack() as stack:
        policies = []
        for player, name in enumerate(names):
            policies.append(make_policy(name, derive_seed(seed, player), game))
            stack.callback(close_policies, policies[-1:])
            reset_policy(policies[-1], derive_seed(seed, player))
        terminal = TerminalGame(start, names, policies)
        if record:
            writer = stack.enter_context(RecordWriter(record))
            stack.callback(lambda: writer.write(terminal.record()))
        with contextlib.suppress(Quit):
            terminal.play()
