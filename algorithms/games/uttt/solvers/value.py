"""The value of a position, from two questions: can the mover win, and if not, can the opponent?"""

import dataclasses
import time
from collections.abc import Iterator

from algorithms.games.uttt.solvers.dfpn import Question
from algorithms.games.uttt.solvers.endgame import facts_of, static_bounds
from algorithms.games.uttt.solvers.proof import INFINITE
from algorithms.games.uttt.solvers.provers import Prover
from algorithms.search.budget import Budget
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.state import State


@dataclasses.dataclass(frozen=True)
class Solution:
    """The exact value of a position for the mover, or how far the search for it came."""

    value: int | None  # 1, 0 or -1; None if it is not known
    action: int | None  # one that achieves the value; None without a value, or after the game
    nodes: int  # positions expanded
    seconds: float
    bounds: tuple[int, int]  # the least and the most that the value can be
    limit: str | None = None  # what stopped the search: "time", "memory" or "nodes"


def find_value(
    state: State, prover: Prover, table: Array, epsilon: float, budget: Budget, started: float
) -> Iterator[Solution]:
    """What is known after each slice of work. The last is the result.

    The budget's time runs from `started`, by `time.perf_counter`.
    """
    lower, upper = static_bounds(state.record())
    if state.is_over:
        yield Solution(lower, None, 0, 0.0, (lower, upper))
        return

    def known(value: int | None = None, action: int | None = None) -> Solution:
        bounds = (lower, upper) if value is None else (value, value)
        return Solution(value, action, prover.nodes, time.perf_counter() - started, bounds)

    for goal, attacker in ((1, state.to_move), (0, 1 - state.to_move)):
        prover.begin(state.record(), Question(attacker, table, epsilon))
        left = Budget(max(1, budget.work - prover.nodes), budget.seconds - known().seconds)
        for nodes in left.slices():
            yield known()
            if is_answered := prover.advance(nodes):
                break
            if prover.is_full:
                yield dataclasses.replace(known(), limit="memory")
                return
        if not is_answered:
            limit = "time" if known().seconds >= budget.seconds else "nodes"
            yield dataclasses.replace(known(), limit=limit)
            return
        root = prover.root()
        for action, phi in zip(root["actions"], root["phi"][: root["count"]], strict=False):
            if phi == INFINITE:
                yield known(goal, int(action))
                return
        upper = goal - 1
    losing_at_once = facts_of(state).losing_moves
    yield known(-1, min(state.legal_actions(), key=losing_at_once.__contains__))
