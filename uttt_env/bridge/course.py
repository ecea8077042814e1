"""The course's agents: objects whose `async deliberate` takes the fields of a `state` message."""

import asyncio
import contextlib
import inspect
import os
import threading
import weakref
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic import ValidationError

from uttt_env.bridge.protocol import Snapshot, state_message
from uttt_env.errors import InputError, short_repr
from uttt_env.games.state import as_action
from uttt_env.policy import AnyPolicy, StateOrObservation, ask, playable_state
from uttt_env.ultimate.state import State

_FIELDS = ("board", "macro_board", "active_macro", "valid_actions")
_LOOPS = threading.local()


def state_of(
    player_id: int,
    board: Any,
    macro_board: Any,
    active_macro: Any,
    valid_actions: Any,
    rules: str = "backend",
) -> State:
    """The position that `deliberate` is asked about.

    It takes the agent's `player_id`, 1 or 2, since either seat may have opened.
    """
    if player_id not in (1, 2):
        raise InputError(f"player_id is 1 or 2, not {short_repr(player_id)}")
    fields = dict(zip(_FIELDS, (board, macro_board, active_macro, valid_actions), strict=True))
    try:
        snapshot = Snapshot.model_validate({"current_turn": player_id, **fields})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    state = snapshot.position(rules)
    if state.legal_actions() != sorted(snapshot.actions):
        raise InputError(f"valid_actions are not the legal moves of that board under {rules} rules")
    return state


async def choose_move(
    policy: AnyPolicy,
    player_id: int,
    board: Any,
    macro_board: Any,
    active_macro: Any,
    valid_actions: Any,
    rules: str = "backend",
) -> list[int]:
    """A policy's move as `[x, y]`. It thinks in a thread, so the agent still answers pings."""
    state = state_of(player_id, board, macro_board, active_macro, valid_actions, rules)
    y, x = divmod(await asyncio.to_thread(ask, policy, state), 9)
    return [x, y]


class AgentPolicy:
    """An agent as a policy. It is told its `player_id` before each move."""

    takes_states = True

    def __init__(self, agent: Any) -> None:
        self.agent = agent

    def __call__(self, observation: StateOrObservation) -> int:
        state = playable_state(observation, State.game)
        assert isinstance(state, State)
        message = state_message(state)
        self.agent.player_id = message["current_turn"]
        move = self.agent.deliberate(*(message[field] for field in _FIELDS))
        if inspect.isawaitable(move):
            move = _result_of(move)
        with contextlib.suppress(TypeError, ValueError):
            x, y = map(as_action, move)
            if 0 <= x < 9 and 0 <= y < 9:
                return 9 * y + x
        raise InputError(
            f"deliberate returned {short_repr(move)}, not [x, y] with each from 0 to 8"
        )


def _result_of(pending: Awaitable[Any]) -> Any:
    if _has_running_loop():  # as in a notebook; a thread cannot run two
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(_result_of, pending).result()
    # Not `asyncio.run`, which unsets the thread's own loop, holds back Ctrl-C, and starts slowly.
    if getattr(_LOOPS, "process", None) != os.getpid():
        _LOOPS.process, _LOOPS.loop = os.getpid(), asyncio.new_event_loop()
        weakref.finalize(threading.current_thread(), _LOOPS.loop.close)
    return _LOOPS.loop.run_until_complete(pending)


def _has_running_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False
