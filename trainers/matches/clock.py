"""A time limit on one call, by the means that also stop a search at Ctrl-C."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from algorithms.search.budget import cancellable, check_cancelled
from uttt_env.games.state import BoardState, GameState


class _Deadline(threading.Event):
    """Sets itself once the time is up, and still lets the caller's own cancellation through."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._end = time.perf_counter() + seconds
        self._caller = contextvars.copy_context()

    def is_set(self) -> bool:
        self._caller.copy().run(check_cancelled)  # a copy, since several threads may ask at once
        return time.perf_counter() > self._end


def call_within(seconds: float, function: Callable[..., Any], *args: Any) -> Any:
    """The result of a call, or TimeoutError. Code that calls `check_cancelled` is cut short."""
    deadline = _Deadline(seconds)
    try:
        with cancellable(deadline):
            result = function(*args)
            check_cancelled()
    except CancelledError:
        check_cancelled()
        raise TimeoutError(f"no answer within {seconds:g} s") from None
    return result


def load_kernels(start: GameState) -> None:
    """Use a game once, so that no player's clock runs while its kernels load."""
    observation = start.play(start.legal_actions()[0]).observe()
    if isinstance(start, BoardState):
        start.from_observation(observation)
