"""The value of a position, from two questions: can the mover win, and can the opponent?"""

import dataclasses
import time
from collections.abc import Iterator

from algorithms.games.uttt.endgame import facts_of, static_bounds
from algorithms.search.budget import Budget
from algorithms.solvers.expansion import Question, proof_number
from algorithms.solvers.proof import INFINITE
from algorithms.solvers.provers import Prover
from uttt_env.kernels.compiler import Record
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
    state: State, prover: Prover, question: Question, budget: Budget, started: float
) -> Iterator[Solution]:
    """What is known after each slice of work. The last is the result.

    It asks `question` for each attacker, and first for the one whose win looks easier to prove.
    The budget's time runs from `started`, by `time.perf_counter`.
    """
    lower, upper = static_bounds(state.record())
    if state.is_over:
        yield Solution(lower, None, 0, 0.0, (lower, upper))
        return

    def known(value: int | None = None, action: int | None = None) -> Solution:
        bounds = (lower, upper) if value is None else (value, value)
        return Solution(value, action, prover.nodes, time.perf_counter() - started, bounds)

    questions = [question._replace(attacker=side) for side in (state.to_move, 1 - state.to_move)]
    action = None
    for asked in sorted(questions, key=lambda asked: proof_number(state.record(), asked)):
        prover.begin(state.record(), asked)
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
        is_attacking = asked.attacker == state.to_move
        goal, reaching = int(is_attacking), _reaching_move(prover.root())
        if reaching is None:
            upper = min(upper, goal - 1)
        else:
            lower, action = max(lower, goal), reaching
        if is_attacking == (reaching is not None):  # the attacker wins
            break
    if action is None:
        action = min(state.legal_actions(), key=facts_of(state).losing_moves.__contains__)
    yield known(lower, action)


def _reaching_move(root: Record) -> int | None:
    """A move that is proven to reach the mover's goal."""
    moves = zip(root["actions"], root["phi"][: root["count"]], strict=False)
    return next((int(action) for action, phi in moves if phi == INFINITE), None)
