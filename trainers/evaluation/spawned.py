"""A user's own policy in a process of its own, where it can hang or crash without harm.

Starting Python and the game takes over a second. So on Linux a process starts once, and forks for
each policy that it holds in turn. Nothing that one policy imports or changes reaches the next.
"""

import contextlib
import functools
import gc
import importlib
import json
import os
import pickle
import random
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Container, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from algorithms.policies.child import Child, add_to_log
from algorithms.policies.factory import from_factory
from algorithms.policies.registry import PolicySpec, make_policy
from trainers.evaluation.hand_ins import HandIn
from uttt_env.errors import Failure, InputError
from uttt_env.games import OWN_GAMES, board_class, state_class
from uttt_env.games.state import BoardState, GameState, as_action
from uttt_env.games.states import States, as_actions
from uttt_env.policy import (
    Analysis,
    AnyPolicy,
    analysis_of,
    ask,
    ask_each,
    close_policies,
    is_batched,
    reset_policy,
)
from uttt_env.user_code import describe, importable

PROCESSES_A_WORKER = 2  # one for each side
_CLOSING_SECONDS, _LEAVING_SECONDS = 0.5, 5
_MAX_MESSAGE = 1000
_FORKS = sys.platform == "linux"  # macOS has `fork`, but its libraries crash after one
_LEFT = 77  # the exit status of a fork that has made room for another
_NEXT_POLICY = b"\0the next policy\0"  # on standard error


@dataclass(frozen=True)
class Recipe:
    """All that a process needs to make a policy."""

    source: PolicySpec | HandIn
    seed: int
    game: str
    log: Path | None = None  # for what it prints, which otherwise goes to standard error


def analyze_or_ask(policy: AnyPolicy, state: GameState, seed: int) -> Analysis:
    """A policy's analysis if it has `analyze`, and otherwise only its move."""
    if isinstance(policy, SpawnedPolicy):
        action, value, probabilities = policy.request("analyze", state, seed)
        return Analysis(action, value, np.array(probabilities))
    if not hasattr(policy, "analyze"):
        return Analysis.of_move(ask(policy, state), state)
    reset_policy(policy, seed)  # since `analyze` leaves its random numbers as they were
    return analysis_of(policy, state)


class SpawnedPolicy:
    """Stands in for the policy of its `recipe`, which may be changed between games.

    `load` and `reset` make that policy, in a new process if the last one was lost. Requests go down
    the pipe pickled, and answers come back as lines of JSON.
    """

    batched = False

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self._kind = recipe, state_class(recipe.game)
        self.takes_states = issubclass(self._kind, BoardState)  # as nothing is hidden
        self._child: Child | None = None
        self._loaded: Recipe | None = None

    def __call__(self, observation: Any) -> Any:
        if isinstance(observation, BoardState):
            return self.request("act_at", observation.record().tobytes())  # quicker than its pickle
        return self.request("act", observation)

    def load(self) -> None:
        if not (self._child and self._child.is_open):
            self._start()
        elif self._loaded == self.recipe:
            return
        elif not self._leave():
            self._start()
        self._logs.waiting.append(self.recipe.log)
        self._loaded, self.batched = None, False
        self.batched, self._loaded = self.request("load", self.recipe), self.recipe

    def reset(self, seed: int) -> None:
        self.load()
        self.request("reset", seed)

    def close(self) -> None:
        """In a thread, so that many processes share one wait. Python joins it before exiting."""
        if self._child:
            closing = threading.Thread(
                target=self._child.close, args=(_CLOSING_SECONDS,), daemon=False
            )
            closing.start()
            if self.recipe.log:  # which must be whole
                closing.join()

    def request(self, *request: Any, timeout: float = float("inf")) -> Any:
        assert self._child
        line = self._child.ask(pickle.dumps(request), timeout)
        while not line.startswith('{"spawned":'):  # printed as Python started, before `serve` ran
            line = self._child.ask(b"")
        result, error = json.loads(line)["spawned"]
        if error:
            raise Failure(error)
        return result

    def _start(self) -> None:
        # Every core already has a worker, so a library's own threads would only get in the way.
        environment = {"OMP_NUM_THREADS": "1", **os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        command = [sys.executable, "-P", "-u", "-c", f"from {__name__} import serve; serve()"]
        self._logs = _Logs()
        listener = self._logs.add if self.recipe.log else None
        self._child = Child(command, quiet=False, environment=environment, listener=listener)
        self.request(self._kind, isinstance(self.recipe.source, HandIn))  # with a user's own game

    def _leave(self) -> bool:
        """End the policy that it holds. Return whether the process is ready for another."""
        assert self._child
        if _FORKS:
            with contextlib.suppress(Failure, TimeoutError):  # which is not the next policy's fault
                self.request("leave", timeout=_LEAVING_SECONDS)
                return True
        self._child.close(_CLOSING_SECONDS)
        return False


class PolicyProcesses:
    """One worker's processes, which hold any number of policies in turn."""

    def __init__(self) -> None:
        self._policies: dict[Hashable, SpawnedPolicy] = {}

    def policy_for(
        self, key: Hashable, recipe: Recipe, in_use: Container[Any] = ()
    ) -> SpawnedPolicy:
        """It may not be loaded yet. The processes of the keys `in_use` are left to them."""
        if key not in self._policies:
            spare = [other for other in self._policies if other not in in_use]
            self._policies[key] = self._policies.pop(spare[0]) if spare else SpawnedPolicy(recipe)
            self._policies[key].recipe = recipe
        return self._policies[key]

    def close(self) -> None:
        close_policies(list(self._policies.values()))


class _Logs:
    """Sorts what one process prints into the logs of the policies that it holds in turn."""

    def __init__(self) -> None:
        self.waiting: deque[Path | None] = deque()
        self._current: Path | None = None

    def add(self, printed: bytes) -> None:
        for number, piece in enumerate(printed.split(_NEXT_POLICY)):
            if number and self.waiting:
                self._current = self.waiting.popleft()
            if piece and self._current:
                add_to_log(self._current, piece)


class _PolicyProcess:
    """The other end: the real policy."""

    policy: Any = None
    has_log = False

    def load(self, recipe: Recipe) -> bool:
        """Return whether it is batched."""
        self.has_log, source = bool(recipe.log), recipe.source
        if self.has_log:
            os.write(2, _NEXT_POLICY)
        self._game = recipe.game
        _seed_libraries(recipe.seed)
        self._factory = (
            functools.partial(from_factory, source.load(), game=recipe.game)
            if isinstance(source, HandIn)
            else functools.partial(make_policy, source, game=recipe.game)
        )
        self._make(recipe.seed)
        return is_batched(self.policy)

    def reset(self, seed: int) -> None:
        """No game may depend on the ones before it, so a policy without `reset` is made anew."""
        if hasattr(self.policy, "reset"):
            _seed_libraries(seed)
            self.policy.reset(seed)
        else:
            close_policies([self.policy])
            self._make(seed)

    def act_at(self, record: bytes) -> int:
        return ask(self.policy, board_class(self._game)._holding(record))

    def act(self, shown: Any) -> int | list[int]:
        """`shown` is a batch of positions, or else the observations of one or of a batch."""
        if isinstance(shown, States):
            return ask_each(self.policy, list(shown))
        if is_batched(self.policy):
            return as_actions(self.policy(shown), len(shown["action_mask"])).tolist()
        return as_action(self.policy(shown))

    def analyze(self, state: GameState, seed: int) -> tuple[int, float | None, list[float]]:
        analysis = analyze_or_ask(self.policy, state, seed)
        return analysis.action, analysis.value, analysis.probabilities.tolist()

    def leave(self) -> None:
        """The parent of this fork answers, once it is gone."""
        try:
            close_policies([self.policy])
        finally:
            os._exit(_LEFT)

    def _make(self, seed: int) -> None:
        _seed_libraries(seed)
        self.policy = self._factory(seed=seed)


@importable()
def serve() -> None:
    """Answer requests until there are no more. What the policy prints goes to standard error."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    kind, is_for_a_class = pickle.load(requests)
    load_kernels(kind())
    if is_for_a_class:  # once, and not in each fork
        importlib.import_module("uttt_env.bridge.course")
    gc.freeze()  # or the collector would make each fork copy every page
    _answer(answers)
    while _FORKS and (fork := os.fork()):
        _wait_for(fork)
        _answer(answers)

    host = _PolicyProcess()
    while requests.peek(1):
        method, *arguments = pickle.load(requests)
        try:
            _answer(answers, getattr(host, method)(*arguments))
        except Exception as error:
            if host.has_log and (cause := error.__cause__ or error):
                traceback.print_exception(cause)
            is_worded = isinstance(error, InputError)
            text = str(error).removeprefix("py: ") if is_worded else describe(error)
            _answer(answers, error=text[:_MAX_MESSAGE])
    close_policies([host.policy])


def _answer(answers: IO[str], result: Any = None, error: str = "") -> None:
    answers.write(f"\n{json.dumps({'spawned': (result, error)})}\n")
    answers.flush()


def _wait_for(fork: int) -> None:
    """If it made room, end whatever it started. If it ended otherwise, end in the same way."""
    status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
    if status < 0:
        with contextlib.suppress(OSError):  # SIGKILL has no handler
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    if status != _LEFT:
        os._exit(status)
    usual = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
    signal.signal(signal.SIGTERM, usual)


def _seed_libraries(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed % 2**32)


def _leave_with(parent: int) -> None:
    """End a hung policy even if its parent was killed outright. Windows does not tell of that."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def load_kernels(start: GameState) -> None:
    """Use a game once, so that no player's clock runs while its kernels load."""
    observation = start.play(start.legal_actions()[0]).observe()
    if isinstance(start, BoardState) and start.game not in OWN_GAMES:
        start.from_observation(observation)
