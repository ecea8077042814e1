"""Exact values of many related positions, from one table."""

import time

from algorithms.games.uttt.solvers.provers import DepthFirst
from algorithms.games.uttt.solvers.table import new_table
from algorithms.games.uttt.solvers.value import Solution, find_value
from algorithms.machine import check_memory
from algorithms.search.budget import Budget
from uttt_env.ultimate.state import State


class Oracle:
    """DFPN that keeps what it has proved, so each position makes its neighbours cheaper."""

    def __init__(self, table_mem: int = 2**26, epsilon: float = 0.25) -> None:
        check_memory(table_mem)
        self._table, self._epsilon = new_table(table_mem), epsilon
        self._rules: str | None = None  # those that the table's proofs hold under

    def solve(self, state: State, budget: Budget) -> Solution:
        """As `algorithms.solve`, within a budget of nodes and seconds."""
        if self._rules not in (None, state.rules):
            self._table = new_table(self._table.nbytes)
        self._rules, started = state.rules, time.perf_counter()
        *_, solution = find_value(state, DepthFirst(), self._table, self._epsilon, budget, started)
        return solution
