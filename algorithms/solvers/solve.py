"""`solve`: the solvers by name, with their limits and their table files."""

import functools
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from algorithms.machine import check_memory, core_count
from algorithms.options import (
    Bytes,
    Integer,
    Real,
    Seconds,
    Threads,
    checked,
)
from algorithms.search.budget import Budget
from algorithms.solvers import table_file
from algorithms.solvers.expansion import Question, new_question
from algorithms.solvers.provers import BestFirst, DepthFirst, Prover
from algorithms.solvers.table import STORED, copy_used, new_table
from algorithms.solvers.value import Solution, find_value
from uttt_env.errors import InputError, choose, short_repr
from uttt_env.files import OutputFile
from uttt_env.games.state import GameState
from uttt_env.ultimate.state import State

_TABLE_OPTIONS = ("max_mem", "table_mem", "epsilon")
# The tuning options that each engine heeds.
ENGINES = {
    "pn": ("max_mem",),
    "dfpn": _TABLE_OPTIONS,
    "pn-dfpn": (*_TABLE_OPTIONS, "threads", "split_threshold"),
    "endgame": _TABLE_OPTIONS,
}
_TABLE_MEM, _TREE_MEM, _LEAST_TREE_MEM = 2**27, 2**30, 2**15
_ENDGAME_NODES = 1_000_000
_SPLIT_A_THREAD = 500  # more threads need longer jobs, or they queue for the tree


@checked
def solve(
    state: object,
    engine: str = "dfpn",
    seconds: Seconds | None = None,
    threads: Threads = 1,
    *,
    max_mem: Bytes | None = None,
    table_mem: Bytes | None = None,
    epsilon: Annotated[Real, Field(ge=0, le=100)] = 0.25,
    split_threshold: Annotated[Integer, Field(ge=1, le=10**12)] | None = None,
    load_table: Path | None = None,
    dump_table: Path | None = None,
    dump_interval: Seconds = 300,
    progress: Callable[[Solution], object] | None = None,
) -> Solution:
    """Find the exact value of an Ultimate Tic-Tac-Toe position, and a move that achieves it.

    `engine` is `pn`, `dfpn`, `pn-dfpn` (the only one to use `threads`) or `endgame`, which is
    `dfpn` but gives up after a million nodes unless `seconds` is set. `max_mem` bounds the table
    and the tree together. The table is dumped every `dump_interval`, and however the search ends.
    `progress` is told what is known, many times a second.
    """
    engine, position = choose("solver", engine, ENGINES), _ultimate(state)
    dump = _dump_file(engine, load_table, dump_table)
    table_size, tree_size = _share_memory(engine, max_mem, table_mem)
    _load_kernels(engine)
    question = new_question(position, new_table(0), epsilon)  # it may load the network
    started = time.perf_counter()
    question = question._replace(table=(table := new_table(table_size)))
    if load_table:
        table_file.load_table(load_table, table, position.rules)
    threads = min(threads, core_count())
    prover = _new_prover(engine, tree_size, split_threshold or _SPLIT_A_THREAD * threads, threads)
    nodes = _ENDGAME_NODES if engine == "endgame" and not seconds else sys.maxsize
    budget, dumped_at = Budget(nodes, seconds or math.inf), time.perf_counter()
    try:
        for known in find_value(position, prover, question, budget, started):
            if progress:
                progress(known)
            if dump and time.perf_counter() - dumped_at >= dump_interval:
                table_file.save_table(dump, table, position.rules)
                dumped_at = time.perf_counter()
        return known
    finally:
        prover.close()
        if dump:
            table_file.save_table(dump, table, position.rules)


def _ultimate(state: object) -> State:
    if isinstance(state, State):
        return state
    if isinstance(state, GameState):
        raise InputError(f"the solvers know only uttt; for {state.game}, use minimax")
    raise InputError(f"a solver needs a uttt_env.State, not {short_repr(state)}")


def _dump_file(engine: str, load: Path | None, dump: Path | None) -> OutputFile | None:
    if engine == "pn" and (load or dump):
        raise InputError("pn has no table to load or dump; use dfpn or pn-dfpn")
    if dump is None:
        return None
    return OutputFile(dump, may_exist=load is not None and load.resolve() == dump.resolve())


def _share_memory(engine: str, total: int | None, table: int | None) -> tuple[int, int]:
    """The sizes of the table and of the tree."""
    is_shared = engine == "pn-dfpn"
    if engine == "pn":
        table = 0
    elif table is None:
        table = _TABLE_MEM if total is None else total // (1 + is_shared)
    elif total is not None and table + is_shared * _LEAST_TREE_MEM > total:
        room = " with room for a tree" if is_shared else ""
        raise InputError(f"table_mem ({table:,} bytes) must fit in max_mem ({total:,}){room}")
    check_memory(total or table)
    return table, _TREE_MEM if total is None else total - table


def _new_prover(engine: str, tree_size: int, split_threshold: int, threads: int) -> Prover:
    if engine == "pn":
        return BestFirst(tree_size, split_threshold=0, threads=1)
    return BestFirst(tree_size, split_threshold, threads) if engine == "pn-dfpn" else DepthFirst()


@functools.cache
def _load_kernels(engine: str) -> None:
    """Compiling must not count towards a time limit, or delay the dump after Ctrl-C."""
    prover, table = _new_prover(engine, _LEAST_TREE_MEM, 1, 1), new_table(_LEAST_TREE_MEM)
    list(find_value(State(), prover, Question.without_network(table), Budget(1), 0.0))
    prover.root()
    copy_used(table.ravel()[:0], np.empty(0, STORED))
