"""Exact values of many related positions, from one table."""

import time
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
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.state import State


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
