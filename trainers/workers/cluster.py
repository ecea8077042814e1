"""The same workers as with threads, but each in a process of a Ray cluster."""

import contextlib
import itertools
import logging
import math
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar

import cloudpickle
import ray

from trainers.workers.threads import TASKS_AHEAD, Job, Workers
from uttt_env.errors import Failure
from uttt_env.games import OWN_GAMES

T = TypeVar("T")
R = TypeVar("R")

_RETRIES = 5  # of one task whose worker died
_TASKS_PER_WORKER = 2  # one running and one waiting, to hide the round trip
_START_SECONDS = 120
_NOT_SHARED = "Ray workers serve only the process that opened them; open others in this one"

_log = logging.getLogger(__name__)


class _Worker:
    """Lives in a cluster process, and works in the driver's folder if its machine has that."""

    def __init__(self, folder: str) -> None:
        self._recipe: Any = None
        self._open = contextlib.ExitStack()
        with contextlib.suppress(OSError):
            os.chdir(folder)
            sys.path.append(folder)

    def run(self, boxed_recipe: list[Any], task: Any) -> Any:
        """The recipe comes in a list, so that Ray does not fetch it for every task."""
        if self._recipe is None or self._recipe != boxed_recipe[0]:
            self.close_job()
            _, job = ray.get(boxed_recipe[0])  # which also loads the user's own game
            self._function, self._recipe = self._open.enter_context(job()), boxed_recipe[0]
        return self._function(task)

    def close_job(self) -> None:
        self._recipe = None
        self._open.close()

    def process_id(self) -> int:
        return os.getpid()


class _Task(NamedTuple):
    number: int
    content: Any
    losses: int = 0  # of the workers that had it
    lost_at: float = -math.inf


class RayWorkers(Workers):
    """A job's recipe, weights included, travels once a `map`.

    A lost worker's tasks go to the others, and its replacement joins in whenever the cluster has
    room. Ray's own restarts would keep those tasks waiting for a machine that may never return.
    """

    def __init__(self, count: int | None, address: str | None, gpus: float) -> None:
        self._owner, self._folder = os.getpid(), str(Path.cwd())
        self._ready: dict[Any, float] = {}  # a worker -> when it joined
        self._starting: dict[Any, Any] = {}  # a call that returns once it is ready -> the worker
        with contextlib.ExitStack() as stack:
            if not ray.is_initialized():
                stack.enter_context(_connection(count, address))
            stack.callback(self._kill_workers)
            self.count, share = _share_out(count, gpus)
            self._actor_class = ray.remote(num_cpus=1, num_gpus=share)(_Worker)
            for _ in range(self.count):
                self._start_worker()
            try:
                ray.get(list(self._starting), timeout=_START_SECONDS)
            except ray.exceptions.RayError as error:
                raise Failure(
                    "the Ray workers did not start; every node needs uttt-env installed, and a "
                    f"free CPU for each worker ({_last_line(error)})"
                ) from None
            self._open = stack.pop_all()

    def map(self, job: Job[T, R], tasks: Iterable[T]) -> Generator[R, None, None]:
        if self._owner != os.getpid():
            raise Failure(_NOT_SHARED)
        recipe = [ray.put((_own_games_in(job), job))]
        fresh = itertools.starmap(_Task, enumerate(tasks))
        sent: dict[Any, tuple[_Task, Any]] = {}  # call -> its task, and its worker
        finished: dict[int, R] = {}

        def send(task: _Task) -> None:
            self._admit_workers()
            loads = Counter(worker for _, worker in sent.values())
            worker = min(self._ready, key=loads.__getitem__)
            sent[worker.run.remote(recipe, task.content)] = task, worker

        def send_more() -> None:
            ahead = TASKS_AHEAD * self.count - len(finished)
            room = min(_TASKS_PER_WORKER * self.count, ahead) - len(sent)
            for task in itertools.islice(fresh, max(0, room)):
                send(task)

        def collect(call: Any) -> None:
            task, worker = sent.pop(call)
            try:
                finished[task.number] = ray.get(call)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from None
            except ray.exceptions.RayError as error:
                # A machine takes many workers with it, and finding one after another is one loss.
                losses = task.losses + (self._ready.get(worker, -math.inf) >= task.lost_at)
                self._replace(worker)
                if losses > _RETRIES:
                    raise Failure(
                        f"a task lost its Ray worker {losses} times: {_last_line(error)}"
                    ) from None
                send(task._replace(losses=losses, lost_at=time.monotonic()))

        try:
            for number in itertools.count():
                send_more()
                while number not in finished:
                    if not sent:
                        return
                    collect(ray.wait(list(sent))[0][0])
                    send_more()
                yield finished.pop(number)
        finally:
            for call in sent:
                ray.cancel(call)
            for worker in self._ready:
                worker.close_job.remote()

    def close(self) -> None:
        if self._owner == os.getpid():
            self._open.close()

    def __reduce__(self) -> NoReturn:
        raise Failure(_NOT_SHARED)

    def _start_worker(self) -> None:
        worker = self._actor_class.remote(self._folder)
        self._starting[worker.process_id.remote()] = worker

    def _admit_workers(self) -> None:
        """Take in those that have started. With no other at hand, wait for one."""
        deadline = time.monotonic() + _START_SECONDS
        while self._starting:
            patience = 0 if self._ready else max(0, deadline - time.monotonic())
            started, _ = ray.wait(list(self._starting), timeout=patience)
            if not started or time.monotonic() > deadline:
                break
            worker = self._starting.pop(started[0])
            try:
                ray.get(started[0])
                self._ready[worker] = time.monotonic()
            except ray.exceptions.RayError:  # it was sent to a machine that was leaving
                self._start_worker()
        if not self._ready:
            raise Failure(f"every Ray worker is lost, and none came back in {_START_SECONDS} s")

    def _replace(self, worker: Any) -> None:
        if worker in self._ready:
            del self._ready[worker]
            ray.kill(worker)
            self._start_worker()
            _log.warning("a Ray worker was lost; its tasks will be done again")

    def _kill_workers(self) -> None:
        for worker in (*self._ready, *self._starting.values()):
            ray.kill(worker)
        self._ready, self._starting = {}, {}


def _own_games_in(job: object) -> list[type]:
    """The user's games that a job names, which a worker knows once it has unpickled them."""
    pickled = cloudpickle.dumps(job) if OWN_GAMES else b""
    return [kind for name, kind in OWN_GAMES.items() if name.encode() in pickled]


def _share_out(count: int | None, gpus: float) -> tuple[int, float]:
    """The number of workers, and the part of a GPU that each gets."""
    resources = ray.cluster_resources()
    room, cards = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    if not 0 < (count or room) <= room:
        raise Failure(f"the Ray cluster has room for {room} workers, not {count or 'one'}")
    if not (gpus and cards):
        return count or room, 0
    count = count or min(room, cards * max(1, int(1 / gpus)))
    return count, min(gpus, 10_000 // math.ceil(count / cards) / 10_000)  # as finely as Ray counts


@contextlib.contextmanager
def _connection(count: int | None, address: str | None) -> Iterator[None]:
    """Ray sets variables in the environment, and takes over SIGTERM. Both are put back."""
    environment, on_termination = os.environ.copy(), signal.getsignal(signal.SIGTERM)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    local = {} if address else {"num_cpus": count, "include_dashboard": False}
    try:
        try:
            ray.init(address or "local", logging_level=logging.ERROR, log_to_driver=False, **local)
        except ray.exceptions.AuthenticationError:
            raise Failure(
                f"Ray at {address} needs its token: copy ~/.ray/auth_token from the cluster's head"
            ) from None
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise Failure(f"cannot reach Ray at {address or 'this machine'}: {error}") from None
        finally:
            added = os.environ.keys() - environment.keys()
            if signal.getsignal(signal.SIGTERM) != on_termination:
                signal.signal(signal.SIGTERM, on_termination)
        yield
    finally:
        ray.shutdown()
        for name in added:
            os.environ.pop(name, None)


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]
