"""A user's own policy in a process of its own, where it can hang or crash without harm."""

import json
import os
import pickle
import random
import signal
import sys
import threading
import time
from typing import Any

import numpy as np

from algorithms.policies.child import Child
from algorithms.policies.registry import PolicySpec, make_policy
from uttt_env.errors import Failure, InputError
from uttt_env.games import OWN_GAMES, state_class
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

_CLOSING_SECONDS = 0.5
_MAX_MESSAGE = 1000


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
    """Stands in for `make_policy(spec, seed, game)`. A lost process is replaced at the next reset.

    Requests go down the pipe pickled, and answers come back as lines of JSON.
    """

    def __init__(self, name: str, spec: PolicySpec, seed: int, game: str) -> None:
        self._recipe = spec, seed, state_class(game)  # the class takes a user's own game with it
        self.takes_states = issubclass(state_class(game), BoardState)  # as nothing is hidden
        try:
            self._spawn()
        except Failure as error:
            self.close()
            raise InputError(f"{name}: {error}") from None

    def __call__(self, observation: Any) -> Any:
        return self.request("act", observation)

    def reset(self, seed: int) -> None:
        if not self._child.is_open:
            self._spawn()
        self.request("reset", seed)

    def close(self) -> None:
        """In a thread, so that many processes share one wait. Python joins it before exiting."""
        threading.Thread(target=self._child.close, args=(_CLOSING_SECONDS,), daemon=False).start()

    def _spawn(self) -> None:
        # Every core already has a worker, so a library's own threads would only get in the way.
        environment = {"OMP_NUM_THREADS": "1", **os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        command = [sys.executable, "-P", "-u", "-c", f"from {__name__} import serve; serve()"]
        self._child = Child(command, quiet=False, environment=environment)
        self.batched = self.request("make", *self._recipe)

    def request(self, *request: Any) -> Any:
        line = self._child.ask(pickle.dumps(request))
        while not line.startswith('{"spawned":'):  # printed as Python started, before `serve` ran
            line = self._child.ask(b"")
        result, error = json.loads(line)["spawned"]
        if error:
            raise Failure(error)
        return result


class _PolicyProcess:
    """The other end: the real policy."""

    def make(self, spec: PolicySpec, seed: int, kind: type[GameState]) -> bool:
        """Return whether it is batched."""
        self._spec, self._kind = spec, kind
        _seed_libraries(seed)
        self.policy = make_policy(spec, seed, kind.game)
        load_kernels(kind())
        return is_batched(self.policy)

    def reset(self, seed: int) -> None:
        """No game may depend on the ones before it, so a policy without `reset` is made anew."""
        if hasattr(self.policy, "reset"):
            _seed_libraries(seed)
            self.policy.reset(seed)
        else:
            close_policies([self.policy])
            self.make(self._spec, seed, self._kind)

    def act(self, shown: Any) -> int | list[int]:
        """`shown` is one position or a batch, or else their observations."""
        if isinstance(shown, GameState):
            return ask(self.policy, shown)
        if isinstance(shown, States):
            return ask_each(self.policy, list(shown))
        if is_batched(self.policy):
            return as_actions(self.policy(shown), len(shown["action_mask"])).tolist()
        return as_action(self.policy(shown))

    def analyze(self, state: GameState, seed: int) -> tuple[int, float | None, list[float]]:
        analysis = analyze_or_ask(self.policy, state, seed)
        return analysis.action, analysis.value, analysis.probabilities.tolist()


@importable()
def serve() -> None:
    """Answer requests until there are no more. What the policy prints goes to standard error."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    host = _PolicyProcess()
    while requests.peek(1):
        method, *arguments = pickle.load(requests)
        try:
            answer = getattr(host, method)(*arguments), ""
        except InputError as error:
            answer = None, str(error).removeprefix("py: ")[:_MAX_MESSAGE]
        except Exception as error:
            answer = None, describe(error)[:_MAX_MESSAGE]
        print("\n" + json.dumps({"spawned": answer}), file=answers, flush=True)
    close_policies([host.policy] if hasattr(host, "policy") else [])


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
