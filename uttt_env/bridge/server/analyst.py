"""A policy's opinion of positions, for the viewer's overlay."""

import asyncio
import contextlib
import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

from uttt_env.policy import Policy
from uttt_env.ultimate.state import State

Answer: TypeAlias = Callable[[dict[str, Any]], None]


class Analyst:
    """Thinks about one position at a time, and keeps only each asker's newest question.

    It thinks on a daemon thread, since a search that cannot be stopped must not hold up the exit.
    """

    def __init__(self, policy: Policy, name: str, rules: str) -> None:
        self.name = name
        self._policy, self._rules = policy, rules
        self._questions: dict[Hashable, tuple[str, str, Answer]] = {}
        self._is_busy = False
        self._remembered = functools.lru_cache(256)(self._analyze)

    def ask(self, asker: Hashable, request: dict[str, Any], answer: Answer) -> None:
        position, rules = request.get("position"), request.get("rules", self._rules)
        if isinstance(position, str) and len(position) < 200 and rules in State.rule_sets:
            self._questions[asker] = position, rules, answer
            self._start_next()

    def forget(self, asker: Hashable) -> None:
        self._questions.pop(asker, None)

    def _start_next(self) -> None:
        if self._questions and not self._is_busy:
            self._is_busy = True
            question = self._questions.pop(next(iter(self._questions)))
            arguments = asyncio.get_running_loop(), *question
            threading.Thread(target=self._think, args=arguments, daemon=True).start()

    def _think(
        self, loop: asyncio.AbstractEventLoop, position: str, rules: str, answer: Answer
    ) -> None:
        try:
            found = self._remembered(position, rules)
        except Exception as error:
            found = {"error": str(error)}
        with contextlib.suppress(RuntimeError):  # the server has stopped
            message = {"type": "analysis", "position": position, "rules": rules, **found}
            loop.call_soon_threadsafe(self._finish, answer, message)

    def _finish(self, answer: Answer, message: dict[str, Any]) -> None:
        self._is_busy = False
        answer(message)
        self._start_next()

    def _analyze(self, position: str, rules: str) -> dict[str, Any]:
        state = State.from_notation(position, rules)
        found = self._policy.analyze(state)
        return {
            "value": None if found.value is None else float(found.value),
            "moves": [
                [action, round(float(found.probabilities[action]), 4)]
                for action in state.legal_actions()
            ],
        }
