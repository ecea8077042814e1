"""What takes more than one solution: the value of every move, and a strategy that proves one."""

import math
import sys
import time
from collections.abc import Callable, Iterator

from algorithms.search.budget import Budget
from algorithms.solvers.oracle import Oracle
from algorithms.solvers.value import Solution
from uttt_env.errors import Failure
from uttt_env.proofs.check import Proof, follow, goals
from uttt_env.proofs.file import MAX_MOVES
from uttt_env.ultimate.state import State

_FIRST_ROUND = 10_000  # nodes for each position


def solve_all(
    states: list[State], oracle: Oracle, deadline: float
) -> Iterator[tuple[State, Solution]]:
    """Each attempt on a position, until all are solved or `time.perf_counter` passes `deadline`.

    They take turns, with twice the nodes in each round, so a hard one holds up no easy one.
    """
    unsolved, nodes = list(states), _FIRST_ROUND
    while unsolved:
        for state in unsolved.copy():
            solution = oracle.solve(state, Budget(nodes, deadline - time.perf_counter()))
            yield state, solution
            if solution.value is not None:
                unsolved.remove(state)
            if time.perf_counter() >= deadline:
                return
        nodes *= 2


def prove(
    start: State,
    value: int,
    oracle: Oracle,
    deadline: float = math.inf,
    progress: Callable[[int], object] = lambda moves: None,
) -> Proof:
    """The strategies that secure a position's exact value. They are checked as they are made.

    `progress` is told the number of moves so far.
    """
    strategies: tuple[dict[str, str], ...] = ({}, {})

    def choose(state: State) -> str:
        progress(moves := sum(map(len, strategies)))
        if moves >= MAX_MOVES:
            raise Failure(f"the proof would hold more than the limit of {MAX_MOVES:,} moves")
        seconds = deadline - time.perf_counter()
        action = oracle.solve(state, Budget(sys.maxsize, seconds)).action
        if action is None or seconds <= 0:
            raise Failure("the time limit came before the proof was complete")
        move = strategies[state.to_move][state.notation()] = state.move_name(action)
        return move

    for player, goal in goals(start, value).items():
        follow(start, player, goal, choose)
    return Proof(start, value, strategies)
