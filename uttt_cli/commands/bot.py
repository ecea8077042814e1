"""`uttt bot`."""

import contextlib
import sys
from typing import Annotated

import typer

from uttt_cli.common import Rules

_MAX_LINE = 1000


def command(
    policy: Annotated[str, typer.Argument(help="Such as az:seconds=0.08.")],
    seed: Annotated[int | None, typer.Option(min=0, help="Default: a new game each time.")] = None,
    rules: Rules = "most_boards",
) -> None:
    """Play one game as a CodinGame bot, on standard input and output."""
    from algorithms.policies.codingame import answer_turns
    from algorithms.policies.spec import PolicySpec
    from algorithms.registry import make_policy
    from uttt_env import InputError, State
    from uttt_env.policy import close_policies, reset_policy

    if PolicySpec.parse(policy).name == "human":
        raise InputError("human cannot be a bot, since the protocol takes over the terminal")
    start, referee = State(rules), sys.stdout
    lines = iter(lambda: sys.stdin.buffer.readline(_MAX_LINE).decode(errors="replace"), "")
    with contextlib.redirect_stdout(sys.stderr):  # a policy's own prints are not answers
        player = make_policy(policy, seed)
        try:
            reset_policy(player, seed)
            for answer in answer_turns(player, lines, start):
                print(answer, file=referee, flush=True)
        finally:
            close_policies([player])
