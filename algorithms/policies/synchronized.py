"""Calls on one policy take turns, since two searches in one tree would overwrite each other."""

import copy
import functools
import inspect
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from uttt_env.policy import Policy

P = TypeVar("P", bound=type[Policy])


def synchronized(kind: P) -> P:
    """Let one thread at a time call, copy or pickle a policy of this class.

    That covers the public methods that the class itself defines, but for `close`, which must be
    safe at any time: it is how another thread ends a wait. In the child of a `fork`, a policy that
    another thread was using is `reset` before its next call.
    """
    for name, method in (vars(kind) | {"__reduce_ex__": _snapshot}).items():
        is_public = not name.startswith("_") or name in ("__call__", "__reduce_ex__")
        if is_public and name != "close" and inspect.isfunction(method):
            setattr(kind, name, _in_turn(method))
    return kind


class _Turn:
    """A policy's lock. A copy of the policy gets a new one."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.was_cut_short = False
        _TURNS.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Turn, ()


_TURNS: weakref.WeakSet[_Turn] = weakref.WeakSet()


def _in_turn(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Policy, *args: Any, **kwargs: Any) -> Any:
        turn = vars(self).get("_turn") or vars(self).setdefault("_turn", _Turn())
        with turn.lock:
            if turn.was_cut_short:
                turn.was_cut_short = False
                self.reset(None)
            return method(self, *args, **kwargs)

    return call


def _snapshot(policy: Policy, protocol: int) -> tuple[Any, ...]:
    """Pickle reads the state after the turn is over, so it is given a copy."""
    reduced: Any = object.__reduce_ex__(policy, max(protocol, 2))
    make, arguments, state, *rest = reduced
    return make, arguments, copy.deepcopy(state, {id(policy): policy}), *rest


def _free_abandoned_turns() -> None:
    """Only the forking thread lives on in the child, so no other would ever end its turn."""
    for turn in _TURNS:
        if turn.lock.acquire(blocking=False):
            turn.lock.release()
        else:
            turn.lock, turn.was_cut_short = threading.RLock(), True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_abandoned_turns)
