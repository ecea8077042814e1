"""`engine`: any program that speaks CodinGame's protocol."""

import functools
import os
import shlex
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from algorithms.options import Seconds, Seed, checked
from algorithms.policies import codingame
from algorithms.policies.child import Child, add_to_log
from algorithms.policies.synchronized import synchronized
from uttt_env.errors import Failure, InputError, short_repr
from uttt_env.games import state_class
from uttt_env.kernels.rng import check_seed
from uttt_env.policy import Analysis, Policy, StateOrObservation, playable_state
from uttt_env.ultimate.state import State

_SCRIPTS = (".py", ".js", ".ts", ".rb", ".pl", ".lua", ".php", ".sh", ".jar", ".java", ".dll")


@synchronized
class EnginePolicy(Policy):
    """Runs `command` once for each game, which it must follow from the empty board.

    The command is split into words as a shell would, but no shell runs it. A bot that is silent
    for `timeout` seconds is ended. Under a move timeout, its first move gets `startup` seconds
    more. As CodinGame's referee does, it lists the legal moves in a random order, which the seed
    fixes; with `shuffle=False` they come row by row.

    The running program stays with this object: a copy, or a forked process, starts its own for
    a new game, but cannot take over one that is under way.
    """

    log: Path | None = None  # for what the bot writes to its standard error

    @checked
    def __init__(
        self,
        command: str,
        *,
        timeout: Seconds = 60,
        startup: Seconds = 5,
        shuffle: bool = True,
        seed: Seed | None = None,
        game: str = "uttt",
    ) -> None:
        if state_class(game) is not State:
            raise InputError(f"CodinGame bots play only uttt, not {game}")
        self._command = _words_of(command)
        self._timeout, self._startup = timeout, startup
        self._shuffles, self._rng = shuffle, np.random.default_rng(seed)
        self._child: Child | None = None
        self._answered: tuple[State, int] | None = None  # the bot's last position, and its move

    @property
    def grace(self) -> float:
        """The seconds that the next move may take beyond a move timeout."""
        return 0 if self._answered else self._startup

    def __call__(self, observation: StateOrObservation) -> int:
        state = playable_state(observation, self.game)
        assert isinstance(state, State)
        if self._answered and self._answered[0] == state:  # a bot cannot be asked twice
            return self._answered[1]
        try:
            action = self._ask(state)
        except BaseException:
            self.close()
            raise
        self._answered = state, action
        return action

    def analyze(self, state: StateOrObservation) -> Analysis:
        return Analysis.of_move(self(state), State())

    def reset(self, seed: int | None = None) -> None:
        self.close()
        if seed is not None:
            self._rng = np.random.default_rng(check_seed(seed))

    def close(self) -> None:
        child, self._child, self._answered = self._child, None, None
        if child:
            child.close()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_child": None}

    def _ask(self, state: State) -> int:
        marks = np.flatnonzero(state.grid() >= 0).tolist()
        if len(marks) <= 1:
            self.close()
            self._child = self._launch()
            last_action = marks[0] if marks else None
        else:
            last_action = self._reply_that_led_to(state)
        if not ((child := self._child) and child.is_open):
            raise InputError(
                "an engine's program cannot be copied, so after a pickle or a fork it can only "
                "begin a new game"
            )
        actions = state.legal_actions()
        if self._shuffles:
            self._rng.shuffle(actions)
        line = child.ask(codingame.format_turn(last_action, actions).encode(), self._timeout)
        try:
            return codingame.parse_move(line)
        except InputError as error:
            raise Failure(f"the engine's answer {error}") from None

    def _launch(self) -> Child:
        try:
            listener = functools.partial(add_to_log, self.log) if self.log else None
            return Child(self._command, quiet=True, listener=listener)
        except OSError as error:
            raise InputError(
                f"cannot run {short_repr(self._command[0])}: {error.strerror}"
            ) from None

    def _reply_that_led_to(self, state: State) -> int:
        if self._answered:
            asked, answer = self._answered
            before = asked.play(answer)
            for action in before.legal_actions():
                if before.play(action) == state:
                    return action
        raise InputError(
            "an engine follows one game from the empty board, and cannot jump to this position"
        )


def files_run_by(command: str) -> list[str]:
    """The scripts that a command names, or else its program."""
    program, *arguments = _words_of(command)
    return [word for word in arguments if word.lower().endswith(_SCRIPTS)] or [program]


def _words_of(command: str) -> list[str]:
    try:
        # A backslash separates folders on Windows, and escapes nothing.
        words = shlex.split(command.replace("\\", "\\\\") if os.sep == "\\" else command)
    except ValueError as error:
        raise InputError(f"cannot read the command {short_repr(command)}: {error}") from None
    if not words or "\0" in command:
        raise InputError("the command must name a program, as in command=./bot")
    words = [os.path.expanduser(word) for word in words]  # noqa: PTH111, as Path would drop ./
    if not shutil.which(words[0]):
        raise InputError(
            f"cannot run {short_repr(words[0])}: it is not an executable file or a program on the "
            "PATH (write ./bot for one in this folder, or 'python bot.py' for a script)"
        )
    return words
