"""Analysis away from the event loop: its scheduler, and a policy's opinion for the overlay."""

import asyncio
import atexit
import functools
import queue
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from typing import Any, TypeAlias

from uttt_env.policy import Policy
from uttt_env.ultimate.state import State

Answer: TypeAlias = Callable[[dict[str, Any]], None]


class Scheduler(Executor):
    """One thread that takes jobs in the order asked, and skips any that was cancelled meanwhile.

    The exit waits for it only if its jobs are `stoppable`, since a user's own search may not be.
    """

    def __init__(self, name: str, stoppable: bool) -> None:
        self._is_stoppable = stoppable
        self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def submit(self, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._thread.ident is None:
            self._thread.start()
            if self._is_stoppable:  # Python would end it in the middle of a kernel, which aborts
                atexit.register(self._thread.join)
                atexit.register(self.close)  # the last to be registered runs first
        self._jobs.put((future := Future[Any](), lambda: job(*args, **kwargs)))
        return future

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        for future, job in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)


class Analyst:
    """Of each asker's questions that are still waiting, it keeps only the newest."""

    def __init__(self, policy: Policy, name: str, rules: str) -> None:
        self.name, self.scheduler = name, Scheduler("overlay", stoppable=False)
        self._policy, self._rules = policy, rules
        self._latest: dict[Hashable, Future[None]] = {}
        self._remembered = functools.lru_cache(256)(self._analyze)

    def ask(self, asker: Hashable, request: dict[str, Any], answer: Answer) -> None:
        position, rules = request.get("position"), request.get("rules", self._rules)
        if isinstance(position, str) and len(position) < 200 and rules in State.rule_sets:
            self.forget(asker)
            question = asyncio.get_running_loop(), position, rules, answer
            self._latest[asker] = self.scheduler.submit(self._think, *question)

    def forget(self, asker: Hashable) -> None:
        if future := self._latest.pop(asker, None):
            future.cancel()

    def _think(
        self, loop: asyncio.AbstractEventLoop, position: str, rules: str, answer: Answer
    ) -> None:
        try:
            found = self._remembered(position, rules)
        except Exception as error:
            found = {"error": str(error)}
        message = {"type": "analysis", "position": position, "rules": rules, **found}
        loop.call_soon_threadsafe(answer, message)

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
