"""`uttt play`."""

import contextlib
import secrets
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.common import Depth, Game, RulesOrEngines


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
    from algorithms.policies.spec import PolicySpec
    from algorithms.registry import label_of
    from trainers.tournament.plan import default_rules
    from uttt_cli.policies import flags_of, note_unused, opened, with_flags
    from uttt_cli.terminal import TerminalGame
    from uttt_env.games import state_class
    from uttt_env.kernels.rng import derive_seed
    from uttt_env.policy import reset_policy
    from uttt_env.records import RecordWriter

    kind = state_class(game)
    flags = {"limit": parse(TimeLimit, limit or 0, "--limit") or None, "depth": depth}
    given = {name: value for name, value in flags.items() if value is not None}
    names = (x, o or ("minimax" if depth else "az" if kind.game == "uttt" else "mcts"))
    specs = [with_flags(PolicySpec.parse(name), given) for name in names]
    note_unused("this game", given, [name for spec in specs for name in flags_of(spec)])
    rules = rules or default_rules(names, game)
    seed = secrets.randbits(32) if seed is None else seed
    start = kind(rules).dealt(seed) if position is None else kind.from_notation(position, rules)

    with contextlib.ExitStack() as stack:
        policies = []
        for player, spec in enumerate(specs):
            policies.append(stack.enter_context(opened(spec, derive_seed(seed, player), game)))
            reset_policy(policies[-1], derive_seed(seed, player))
        terminal = TerminalGame(start, list(map(label_of, names)), policies)
        if out:
            writer = stack.enter_context(RecordWriter(out))
            stack.callback(lambda: writer.write(terminal.record()))
        with contextlib.suppress(Quit):
            terminal.play()
