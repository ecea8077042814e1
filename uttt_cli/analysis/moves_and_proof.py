"""`--all-moves` and `--proof`, which solve many positions in one table."""

import math
import time
from dataclasses import replace
from typing import Any

from algorithms.search.budget import Budget
from algorithms.solvers.oracle import Oracle, prove, solve_all
from uttt_cli.analysis import report
from uttt_cli.analysis.report import Report
from uttt_cli.output import ProgressBar
from uttt_cli.policy_flags import note_unused
from uttt_env.errors import Failure, InputError
from uttt_env.files import OutputFile
from uttt_env.games.state import BoardState
from uttt_env.proofs import write_proof
from uttt_env.ultimate.state import State

FLAGS = {"all_moves", "proof"}
_QUIET_SECONDS, _PROGRESS_MOVES = 1, 2000  # a quick job shows no progress
_OPTIONS = (*FLAGS, "limit", "max_mem", "table_mem", "epsilon", "load_table")


def solve_further(
    start: BoardState, engine: str | None, options: dict[str, Any], found: Report
) -> None:
    """`found` is kept up to date, so that an interruption loses nothing."""
    if engine != "dfpn" or "dump_table" in options:
        raise InputError("--all-moves and --proof go only with dfpn, and without --dump-table")
    if not isinstance(start, State):
        raise InputError(f"--all-moves and --proof know only uttt, not {start.game}")
    note_unused(engine, options, _OPTIONS)
    memory = options.get("table_mem") or options.get("max_mem") or 2**27
    oracle = Oracle(memory, options.get("epsilon", 0.25))
    if "load_table" in options:
        oracle.load(options["load_table"], start.rules)
    oracle.solve(start, Budget(1))  # loads the kernels before the clock runs
    deadline = time.perf_counter() + (options.get("limit") or math.inf)
    _find_values(start, "all_moves" in options, oracle, deadline, found)
    if "proof" in options:
        _write_proof(start, options["proof"], oracle, deadline, found)


def _find_values(
    start: State, all_moves: bool, oracle: Oracle, deadline: float, found: Report
) -> None:
    actions = sorted(start.legal_actions(), key=start.move_name) if all_moves else []
    moves = {start.play(action): start.move_name(action) for action in actions}
    values: dict[str, int | None] = dict.fromkeys(moves.values())
    root, started, nodes = oracle.solve(start, Budget(1)), time.perf_counter(), 0
    with ProgressBar("moves solved") as show:
        for state, solution in solve_all([*moves, start], oracle, deadline):
            nodes, seconds = nodes + solution.nodes, time.perf_counter() - started
            if state == start:
                root = solution
            elif solution.value is not None:
                values[moves[state]] = -solution.value
            so_far = replace(root, nodes=nodes, seconds=seconds, limit=None)
            found |= report.of_solution(start, so_far) | ({"moves": values} if all_moves else {})
            if moves and seconds > _QUIET_SECONDS:
                show(sum(value is not None for value in values.values()), len(values))
    if None in (root.value, *values.values()):
        found["limit"] = "time"


def _write_proof(
    start: State, out: OutputFile, oracle: Oracle, deadline: float, found: Report
) -> None:
    if found["value"] is None:
        raise Failure("the time limit came before the position was solved, so there is no proof")
    with ProgressBar("moves in the proof") as show:

        def watch(moves: int) -> None:
            if moves and moves % _PROGRESS_MOVES == 0:
                show(moves)

        proof = prove(start, found["value"], oracle, deadline, watch)
    write_proof(out, proof)
    found["proof"] = {"file": str(out.path), "moves": sum(map(len, proof.strategies))}
