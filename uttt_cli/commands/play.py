"""`uttt play`."""

import contextlib
import functools
import secrets
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Depth, Game, RulesOrEngines


def command(
    x: Annotated[
        str, typer.Option("-x", "--playerx", metavar="POLICY", help="Who plays X.")
    ] = "human",
    o: Annotated[
        str | None,
        typer.Option(
            "-o",
            "--playero",
            metavar="POLICY",
            help="Who plays O. Default: az; mcts in other games.",
        ),
    ] = None,
    position: Annotated[str | None, typer.Option(help="Start from this position.")] = None,
    out: Annotated[Path | None, typer.Option(help="Add the game to this file of records.")] = None,
    limit: Annotated[
        str | None, typer.Option(metavar="TIME", help="A search's time for each move, as in 1s.")
    ] = None,
    depth: Depth = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: a new game each time.")] = None,
    rules: RulesOrEngines = None,
    game: Game = "uttt",
) -> None:
    """Play one game in the terminal. Either side can be any policy."""
    from algorithms.options import TimeLimit, parse
    from algorithms.policies.human import Quit
    from trainers.evaluation.players import Player
    from trainers.tournament.plan import default_rules
    from uttt_cli.policy_flags import flags_of, note_unused, with_flags
    from uttt_cli.terminal import TerminalGame
    from uttt_env.games import state_class
    from uttt_env.kernels.rng import derive_seed
    from uttt_env.policy import reset_policy
    from uttt_env.records import RecordWriter

    kind = state_class(game)
    flags = {"limit": parse(TimeLimit, limit or 0, "--limit") or None, "depth": depth}
    given = {name: value for name, value in flags.items() if value is not None}
    names = (x, o or ("minimax" if depth else "az" if kind.game == "uttt" else "mcts"))
    rules = rules or default_rules(names, game)
    seed = secrets.randbits(32) if seed is None else seed
    adjust = functools.partial(with_flags, given=given)
    players = [
        Player.of(name, derive_seed(seed, seat), game, adjust=adjust, in_process=True)
        for seat, name in enumerate(names)
    ]
    note_unused("this game", given, [name for each in players for name in flags_of(each.spec)])
    start = kind(rules).dealt(seed) if position is None else kind.from_notation(position, rules)

    with contextlib.ExitStack() as stack:
        policies = [stack.enter_context(player.open()) for player in players]
        for seat, policy in enumerate(policies):
            reset_policy(policy, derive_seed(seed, seat))
        terminal = TerminalGame(start, [player.name for player in players], policies)
        if out:
            writer = stack.enter_context(RecordWriter(out))
            stack.callback(lambda: writer.write(terminal.record()))
        with contextlib.suppress(Quit):
            terminal.play()
