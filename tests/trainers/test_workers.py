import threading
import time
from types import SimpleNamespace

import numba
from numba.extending import overload

from trainers.workers import Workers


def test_closing_a_map_stops_a_worker_that_is_compiling():
    is_compiling, is_closing, compiled = threading.Event(), threading.Event(), []

    def slow_to_compile():
        pass

    @overload(slow_to_compile)
    def _():
        is_compiling.set()
        is_closing.wait(60)
        time.sleep(0.5)
        return lambda: None

    def run(task):
        if task:
            compiled.append(numba.njit("void()")(lambda: slow_to_compile()))

    with Workers(1) as workers:
        results = workers.map(lambda: SimpleNamespace(run=run, close=lambda: None), [0, 1])
        next(results)
        assert is_compiling.wait(60)
        is_closing.set()
        results.close()
        assert not compiled
        assert list(workers.map(lambda: SimpleNamespace(run=run, close=lambda: None), [1]))
        assert compiled
