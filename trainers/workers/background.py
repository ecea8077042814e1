"""One call on a thread of its own, while the caller does something else."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from algorithms.search.budget import cancellable

R = TypeVar("R")


@contextlib.contextmanager
def in_background(call: Callable[[], R]) -> Iterator[Future[R]]:
    """Leaving the block cancels the call at its next `check_cancelled`, and waits for it."""
    stop = threading.Event()
    with ThreadPoolExecutor(1, thread_name_prefix="background") as pool:
        try:
            yield pool.submit(cancellable(stop)(call))
        finally:
            stop.set()
