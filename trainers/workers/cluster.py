"""The same workers as with threads, but each in a process of a Ray cluster."""

import itertools
import logging
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

import ray

from trainers.workers.threads import TASKS_AHEAD, Job, Workers
from uttt_env.errors import Failure

T = TypeVar("T")
R = TypeVar("R")

_RETRIES = 5  # of one task whose worker died
_TASKS_PER_WORKER = 2  # one running and one waiting, to hide the round trip
_START_SECONDS = 120


class _Worker:
    """Lives in a cluster process. After a restart it is empty, and fetches its job again."""

    def __init__(self) -> None:
        self._recipe: Any = None
        self._job: Job[Any, Any] | None = None

    def run(self, boxed_recipe: list[Any], task: Any) -> Any:
        """The recipe comes in a list, so that Ray does not fetch it for every task."""
        if self._job is None or self._recipe != boxed_recipe[0]:
            self.dismiss()
            self._job, self._recipe = ray.get(boxed_recipe[0])(), boxed_recipe[0]
        return self._job.run(task)

    def dismiss(self) -> None:
        if self._job is not None:
            self._job.close()
        self._job = self._recipe = None

    def process_id(self) -> int:
        return os.getpid()


class RayWorkers(Workers):
    """A job's recipe, weights included, travels once a `map`. A dead worker's tasks are redone."""

    def __init__(self, count: int | None, address: str | None, gpus: float) -> None:
        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            _connect(count, address)
        resources = ray.cluster_resources()
        room = int(resources.get("CPU", 0))
        if gpus:
            room = min(room, int(resources.get("GPU", 0) / gpus))
        self.count, self._actors = count or room, []
        if not 0 < self.count <= room:
            self.close()
            raise Failure(f"the Ray cluster has room for {room} workers, not {self.count or 'one'}")
        actor = ray.remote(num_cpus=1, num_gpus=gpus, max_restarts=-1, max_task_retries=_RETRIES)(
            _Worker
        )
        self._actors = [actor.remote() for _ in range(self.count)]
        try:
            self.process_ids()
        except ray.exceptions.RayError as error:
            self.close()
            raise Failure(
                "the Ray workers did not start; every node needs uttt-env installed, and a free "
                f"CPU for each worker ({str(error).strip().splitlines()[-1]})"
            ) from None

    def process_ids(self) -> list[int]:
        calls = [actor.process_id.remote() for actor in self._actors]
        return ray.get(calls, timeout=_START_SECONDS)

    def map(self, new_job: Callable[[], Job[T, R]], tasks: Iterable[T]) -> Generator[R, None, None]:
        recipe, numbered = [ray.put(new_job)], enumerate(tasks)
        sent: dict[Any, tuple[int, int]] = {}  # call -> its task's number, and its worker
        finished: dict[int, R] = {}

        def send_more() -> None:
            ahead = TASKS_AHEAD * self.count - len(finished)
            room = min(_TASKS_PER_WORKER * self.count, ahead) - len(sent)
            for number, task in itertools.islice(numbered, max(0, room)):
                loads = Counter(worker for _, worker in sent.values())
                worker = min(range(self.count), key=loads.__getitem__)
                sent[self._actors[worker].run.remote(recipe, task)] = number, worker

        try:
            for number in itertools.count():
                send_more()
                while number not in finished:
                    if not sent:
                        return
                    (call,), _ = ray.wait(list(sent))
                    finished[sent.pop(call)[0]] = _result(call)
                    send_more()
                yield finished.pop(number)
        finally:
            for call in sent:
                ray.cancel(call)
            for actor in self._actors:
                actor.dismiss.remote()

    def close(self) -> None:
        for actor in self._actors:
            ray.kill(actor)
        self._actors = []
        if self._owns_connection:
            ray.shutdown()


def _connect(count: int | None, address: str | None) -> None:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    local = {} if address else {"num_cpus": count, "include_dashboard": False}
    try:
        ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **local)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise Failure(f"cannot reach Ray at {address or 'this machine'}: {error}") from None


def _result(call: Any) -> Any:
    try:
        return ray.get(call)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise Failure(f"a task lost its Ray worker {_RETRIES + 1} times: {error}") from None
