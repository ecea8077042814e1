import multiprocessing
import pickle
import threading
import time

import numba
import pytest
from numba.extending import overload

from trainers.workers import Workers
from trainers.workers.threads import sharing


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
        results = workers.map(sharing(run), [0, 1])
        next(results)
        assert is_compiling.wait(60)
        is_closing.set()
        results.close()
        assert not compiled
        assert list(workers.map(sharing(run), [1]))
        assert compiled


def absolutes(workers):
    return list(workers.map(sharing(abs), [-1, -2]))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_that_have_been_used_work_after_a_fork_or_a_pickle():
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    with Workers(1) as workers, pickle.loads(pickle.dumps(workers)) as twin:
        assert absolutes(workers) == absolutes(twin) == [1, 2]
        context.Process(target=lambda: answers.put(absolutes(workers)), daemon=True).start()
        assert answers.get(timeout=60) == [1, 2]
