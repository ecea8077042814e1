"""Running the same function over many tasks, on this machine's threads."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, Self, TypeAlias, TypeVar

from numba.core.event import Listener, install_listener

from algorithms.machine import core_count
from algorithms.search.budget import cancellable

T = TypeVar("T")
R = TypeVar("R")

TASKS_AHEAD = 4  # for each worker, so that one slow task leaves nobody idle


# Opens what one worker needs, such as a network or policies, and gives the function that does a
# task. A result must depend on its task alone, not on which tasks the worker did before.
Job: TypeAlias = Callable[[], contextlib.AbstractContextManager[Callable[[T], R]]]


def sharing(function: Callable[[T], R]) -> Job[T, R]:
    """The job of workers that need nothing of their own."""
    return lambda: contextlib.nullcontext(function)


class Workers:
    """A pool of threads. Kernels release the interpreter lock, so they run side by side."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or core_count()
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: no thread outlives a fork

    def map(self, job: Job[T, R], tasks: Iterable[T]) -> Generator[R, None, None]:
        """Each task's result, in order. Every worker opens the `job` for itself.

        Tasks are drawn as they are needed. Closing the generator cancels those under way.
        """
        pool = self._pools.setdefault(
            os.getpid(), ThreadPoolExecutor(self.count, thread_name_prefix="worker")
        )
        jobs = _ThreadJobs(job)
        waiting: deque[Future[R]] = deque()
        try:
            for task in tasks:
                waiting.append(pool.submit(jobs.run, task))
                if len(waiting) >= TASKS_AHEAD * self.count:
                    yield waiting[0].result()
                    waiting.popleft()
            while waiting:
                yield waiting[0].result()
                waiting.popleft()
        finally:
            jobs.close(waiting)

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown(cancel_futures=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self.count,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class _ThreadJobs(Generic[T, R]):
    """The job, opened for each thread that takes part in a `map`."""

    def __init__(self, job: Job[T, R]) -> None:
        self._job, self._open = job, contextlib.ExitStack()
        self._functions: dict[int, Callable[[T], R]] = {}
        self._stop = threading.Event()
        self._busy: set[int] = set()

    def run(self, task: T) -> R:
        self._busy.add(thread := threading.get_ident())
        try:
            with cancellable(self._stop):
                if thread not in self._functions:
                    self._functions[thread] = self._open.enter_context(self._job())
                return self._functions[thread](task)
        finally:
            self._busy.remove(thread)

    def close(self, unfinished: Iterable[Future[Any]]) -> None:
        self._stop.set()
        with install_listener("numba:run_pass", _StopCompiling(self._busy)):
            for future in [future for future in unfinished if not future.cancel()]:
                future.exception()  # waits for it to notice
        self._open.close()


class _StopCompiling(Listener):
    """A first run compiles for many seconds without a check. This ends it between passes."""

    def __init__(self, threads: set[int]) -> None:
        self._threads = threads

    def on_start(self, event: object) -> None:
        if threading.get_ident() in self._threads:
            raise KeyboardInterrupt  # Numba would take any `Exception` for a typing error

    def on_end(self, event: object) -> None:
        pass
