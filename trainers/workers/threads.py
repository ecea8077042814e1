"""Running the same function over many tasks, on this machine's threads."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, Protocol, Self, TypeVar

from numba.core.event import Listener, install_listener

from algorithms.machine import core_count
from algorithms.search.budget import cancellable

Task = TypeVar("Task", contravariant=True)
Result = TypeVar("Result", covariant=True)
T = TypeVar("T")
R = TypeVar("R")

TASKS_AHEAD = 4  # for each worker, so that one slow task leaves nobody idle


class Job(Protocol[Task, Result]):
    """What one worker holds while it does tasks of one kind, such as a network or policies.

    A task's result must depend on the task alone, not on which tasks the worker did before.
    """

    def run(self, task: Task) -> Result: ...

    def close(self) -> None: ...


class Workers:
    """A pool of threads. Kernels release the interpreter lock, so they run side by side."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or core_count()
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: no thread outlives a fork

    def map(self, new_job: Callable[[], Job[T, R]], tasks: Iterable[T]) -> Generator[R, None, None]:
        """Each task's result, in order. Every worker calls `new_job` for a job of its own.

        Tasks are drawn as they are needed. Closing the generator cancels those under way.
        """
        pool = self._pools.setdefault(
            os.getpid(), ThreadPoolExecutor(self.count, thread_name_prefix="worker")
        )
        jobs = _ThreadJobs(new_job)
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
    """One job for each thread that takes part in a `map`."""

    def __init__(self, new_job: Callable[[], Job[T, R]]) -> None:
        self._new_job = new_job
        self._jobs: dict[int, Job[T, R]] = {}
        self._stop = threading.Event()
        self._busy: set[int] = set()

    def run(self, task: T) -> R:
        self._busy.add(thread := threading.get_ident())
        try:
            with cancellable(self._stop):
                if thread not in self._jobs:
                    self._jobs[thread] = self._new_job()
                return self._jobs[thread].run(task)
        finally:
            self._busy.remove(thread)

    def close(self, unfinished: Iterable[Future[Any]]) -> None:
        self._stop.set()
        with install_listener("numba:run_pass", _StopCompiling(self._busy)):
            for future in [future for future in unfinished if not future.cancel()]:
                future.exception()  # waits for it to notice
        for job in self._jobs.values():
            job.close()


class _StopCompiling(Listener):
    """A first run compiles for many seconds without a check. This ends it between passes."""

    def __init__(self, threads: set[int]) -> None:
        self._threads = threads

    def on_start(self, event: object) -> None:
        if threading.get_ident() in self._threads:
            raise KeyboardInterrupt  # Numba would take any `Exception` for a typing error

    def on_end(self, event: object) -> None:
        pass


@contextlib.contextmanager
def in_background(call: Callable[[], R]) -> Iterator[Future[R]]:
    """Leaving the block cancels the call at its next `check_cancelled`, and waits for it."""
    stop = threading.Event()
    with ThreadPoolExecutor(1, thread_name_prefix="background") as pool:
        try:
            yield pool.submit(cancellable(stop)(call))
        finally:
            stop.set()
