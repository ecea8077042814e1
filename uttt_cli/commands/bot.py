"""`uttt bot`."""

import contextlib
import gc
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from uttt_cli.options import Rules

_MAX_LINE = 1000


def command(
    policy: Annotated[str, typer.Argument(help="Such as az:seconds=0.08.")],
    seed: Annotated[int | None, typer.Option(min=0, help="Default: a new game each time.")] = None,
    rules: Rules = "most_boards",
) -> None:
    """Play one game as a CodinGame bot, on standard input and output."""
    referee = sys.stdout
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))  # prints are not answers
        with _uncollected():
            from algorithms.policies.codingame import answer_turns
            from trainers.evaluation.players import Player
            from uttt_env import InputError, State
            from uttt_env.policy import reset_policy

            bot, start = Player.of(policy, seed, in_process=True), State(rules)
            if bot.spec.name == "human":
                raise InputError(
                    "human cannot be a bot, since the protocol takes over the terminal"
                )
            with contextlib.nullcontext() if bot.spec.code else _without_scipy():
                player = stack.enter_context(bot.open())
            reset_policy(player, seed)
        lines = iter(lambda: sys.stdin.buffer.readline(_MAX_LINE), b"")
        texts = (line.decode("utf-8-sig", "backslashreplace") for line in lines)
        for answer in answer_turns(player, texts, start):
            print(answer, file=referee, flush=True)


@contextlib.contextmanager
def _uncollected() -> Iterator[None]:
    """What loading makes is kept for good, so the collector need not walk it, now or in a move."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextlib.contextmanager
def _without_scipy() -> Iterator[None]:
    """Numba imports SciPy's linear algebra if it can, which is slow, and no kernel needs it."""
    loaded = sys.modules.setdefault("scipy.linalg", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if loaded is None:
            del sys.modules["scipy.linalg"]
