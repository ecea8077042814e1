"""Exact values of many related positions from one table, and strategies that prove them."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from algorithms.machine import check_memory
from algorithms.options import Bytes, Real, checked
from algorithms.search.budget import Budget
from algorithms.solvers.expansion import new_question
from algorithms.solvers.provers import DepthFirst
from algorithms.solvers.table import new_table
from algorithms.solvers.table_file import load_table
from algorithms.solvers.value import Solution, find_value
from uttt_env.errors import Failure
from uttt_env.kernels.compiler import Array
from uttt_env.proofs import MAX_MOVES, Proof, follow, goals
from uttt_env.ultimate.state import State

_FIRST_ROUND = 10_000  # nodes for each position


class Oracle:
    """DFPN that keeps what it has proved, so each position makes its neighbours cheaper."""

    @checked
    def __init__(
        self, table_mem: Bytes = 2**26, epsilon: Annotated[Real, Field(ge=0, le=100)] = 0.25
    ) -> None:
        check_memory(table_mem)
        self._table, self._epsilon = new_table(table_mem), epsilon
        self._rules: str | None = None  # those that the table's proofs hold under

    def solve(self, state: State, budget: Budget) -> Solution:
        """As `algorithms.solve`, within a budget of nodes and seconds."""
        table, started = self._table_for(state.rules), time.perf_counter()
        question = new_question(state, table, self._epsilon)
        *_, solution = find_value(state, DepthFirst(), question, budget, started)
        return solution

    def load(self, path: Path, rules: str) -> None:
        """Add what a dumped table holds."""
        load_table(path, self._table_for(rules), rules)

    def _table_for(self, rules: str) -> Array:
        if self._rules not in (None, rules):
            self._table = new_table(self._table.nbytes)
        self._rules = rules
        return self._table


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
