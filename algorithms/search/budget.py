"""Kernels see neither clocks nor Ctrl-C, so a search runs as a series of short slices."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass

from algorithms.options import MAX_SIMULATIONS

_FIRST_SLICE = 32
_UNTIMED_FIRST_SLICE = 2048
_LONGEST_SLICE = 0.05  # seconds
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


@contextlib.contextmanager
def cancellable(stop: threading.Event) -> Iterator[None]:
    """Make this thread's searches raise CancelledError soon after `stop` is set."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


@contextlib.contextmanager
def cancellable_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Leaving the block cancels its searches and joins its threads, so a later fork is safe."""
    stop = threading.Event()
    with ThreadPoolExecutor(threads, initializer=_stop.set, initargs=(stop,)) as pool:
        try:
            yield pool
        finally:
            stop.set()


def check_cancelled() -> None:
    if (stop := _stop.get()) is not None and stop.is_set():
        raise CancelledError


@dataclass(frozen=True)
class Budget:
    """How long to think: until either limit is reached."""

    work: int = MAX_SIMULATIONS  # simulations or nodes
    seconds: float = math.inf

    @classmethod
    def of(cls, work: int | None, seconds: float | None, default_work: int) -> "Budget":
        if seconds is None:
            return cls(default_work if work is None else work)
        return cls(MAX_SIMULATIONS if work is None else work, seconds)

    def slices(self) -> Iterator[int]:
        """Amounts of work, sized by how long the caller took over the earlier ones."""
        started = time.perf_counter()
        done, size = 0, _FIRST_SLICE if self.seconds < math.inf else _UNTIMED_FIRST_SLICE
        while done < self.work:
            check_cancelled()
            size = min(size, self.work - done)
            yield size
            done += size
            elapsed = time.perf_counter() - started
            if elapsed >= self.seconds:
                return
            aim = min(_LONGEST_SLICE, 0.7 * (self.seconds - elapsed))
            size = max(_FIRST_SLICE, min(8 * done, int(aim * done / max(elapsed, 1e-9))))
