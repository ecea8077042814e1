"""`dfpn` on the held-out positions, from the latest to the earliest. It takes half an hour."""

import itertools
import statistics
import time
from collections.abc import Iterator

from algorithms import solve
from algorithms.search.budget import Budget
from algorithms.solvers.expansion import new_question
from algorithms.solvers.provers import DepthFirst
from algorithms.solvers.table import new_table
from algorithms.solvers.value import find_value
from scripts.benchmarks.harness import Figure, positions
from scripts.deep_positions import RULES
from uttt_env import State

ON_REQUEST = True


def held_out(ply: int, *rules: str) -> dict[State, dict[str, str]]:
    return {
        state: row
        for state, row in positions("deep").items()
        if (row["set"], row["ply"]) == ("held-out", str(ply)) and row["rules"] in rules
    }


def at_ply(ply: int, rules: str) -> Figure:
    rows = held_out(ply, rules)
    found = {state: solve(state) for state in rows}
    wrong = sum(rows[state]["value"] not in ("", str(got.value)) for state, got in found.items())
    nodes = statistics.mean(got.nodes for got in found.values())
    seconds = statistics.mean(got.seconds for got in found.values())
    return Figure(
        f"Ply {ply}, {rules}", f"mean {nodes:,.0f} nodes in {seconds:.2f} s, {wrong} wrong"
    )


def alpha_beta() -> Figure:
    nodes = [0, 0]
    for state, only in itertools.product(held_out(36, *RULES), (False, True)):
        question = new_question(state, new_table(2**27))
        question = question._replace(alpha_beta_cells=81) if only else question
        *_, found = find_value(state, DepthFirst(), question, Budget(), time.perf_counter())
        nodes[only] += found.nodes
    return Figure("Nodes at ply 36 with alpha-beta alone, to dfpn", f"{nodes[1] / nodes[0]:.1f}×")


def two_threads() -> Figure:
    one = two = 0.0
    for state in held_out(32, *RULES):
        one += solve(state).seconds
        two += solve(state, "pn-dfpn", threads=2).seconds
    measured = f"{one / two:.2f}× ({two:.1f} s against {one:.1f} s)"
    return Figure("pn-dfpn on two threads against dfpn, ply 32", measured)


def run() -> Iterator[Figure]:
    yield alpha_beta()
    yield two_threads()
    for ply, rules in itertools.product((36, 32, 28), RULES):
        yield at_ply(ply, rules)
    for rules in RULES:
        found = [solve(state, seconds=60, table_mem=2**30) for state in held_out(24, rules)]
        solved = sum(got.value is not None for got in found)
        yield Figure(f"Ply 24, {rules}, solved in a minute each", f"{solved} of 10")
