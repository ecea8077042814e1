"""Depth-first proof-number search (Nagai, 2002) with the 1+ε trick (Pawlewicz and Lew, 2007).

A frame keeps its children's numbers itself, and reads the table only when it opens. Each return to
it is therefore progress, however much the table has forgotten.

Near the end of the game a child gets no limits, and is searched until it is settled. That is
alpha-beta with a null window, in the order of the proof numbers.
"""

from typing import NamedTuple

import numpy as np

from algorithms.games.uttt.endgame import open_cells
from algorithms.solvers.expansion import Question, expand
from algorithms.solvers.proof import CHILDREN, INFINITE, combine
from algorithms.solvers.table import question_key, store
from uttt_env.games.operations import play
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.ultimate.rules import CELLS, POSITION

FRAME = np.dtype(
    [
        ("phi_limit", np.int64),  # the frame closes once either number reaches its limit
        ("delta_limit", np.int64),
        ("chosen", np.int64),  # the child being searched
        ("nodes_before", np.int64),
    ]
)
STATUS = np.dtype(
    [
        ("ply", np.int64),
        ("nodes", np.int64),  # positions expanded
        ("give_up_at", np.int64),  # in nodes
        ("padding", np.uint8, (232,)),  # keeps two workers' counters out of one cache line
    ]
)


class Stack(NamedTuple):
    """One depth-first search. The root's children hold its result."""

    status: Array  # [1]
    positions: Array  # [ply]
    frames: Array  # [ply]
    children: Array  # [ply]


def new_stack() -> Stack:
    levels = (np.zeros(CELLS + 1, dtype) for dtype in (POSITION, FRAME, CHILDREN))
    return Stack(np.zeros(1, STATUS), *levels)


@kernel
def begin(stack: Stack, question: Question, allowance: int) -> None:
    """Start on the stack's first position, to give up after `allowance` more nodes."""
    stack.status[0].ply = 0
    _open(stack, question, 0, INFINITE, INFINITE)
    stack.status[0].give_up_at = stack.status[0].nodes + allowance


@kernel
def advance(stack: Stack, question: Question, nodes: int) -> bool:
    """Expand up to `nodes` more positions. Returns whether the search has ended."""
    status = stack.status[0]
    ply, stop = status.ply, status.nodes + nodes
    while True:
        frame, children = stack.frames[ply], stack.children[ply]
        phi, delta, best = combine(children)
        out_of_budget = status.nodes >= status.give_up_at
        if phi >= frame.phi_limit or delta >= frame.delta_limit or out_of_budget:
            work = status.nodes - frame.nodes_before
            remember(question, stack.positions[ply], phi, delta, work)
            if ply == 0:
                status.ply = 0
                return True
            ply -= 1
            chosen = stack.frames[ply].chosen
            stack.children[ply].phi[chosen], stack.children[ply].delta[chosen] = phi, delta
        elif status.nodes >= stop:
            status.ply = ply
            return False
        else:
            frame.chosen = best
            phi_limit = delta_limit = INFINITE
            if open_cells(stack.positions[ply]) > question.alpha_beta_cells:
                if frame.delta_limit < INFINITE:
                    phi_limit = frame.delta_limit - (delta - children.phi[best])
                opponent = _second_smallest_delta(children, best)
                delta_limit = min(frame.phi_limit, int(opponent * (1 + question.epsilon)) + 1)
            ply += 1
            stack.positions[ply] = stack.positions[ply - 1]
            play(stack.positions[ply], children.actions[best])
            _open(stack, question, ply, phi_limit, delta_limit)


@inline
def remember(question: Question, position: Record, phi: int, delta: int, work: int) -> None:
    if len(question.table):
        low, high = question_key(position, question.attacker)
        store(question.table, low, high, phi, delta, work)


@inline
def _open(stack: Stack, question: Question, ply: int, phi_limit: int, delta_limit: int) -> None:
    frame, status = stack.frames[ply], stack.status[0]
    frame.phi_limit, frame.delta_limit, frame.nodes_before = phi_limit, delta_limit, status.nodes
    expand(stack.children[ply], stack.positions[ply], question)
    status.nodes += 1


@inline
def _second_smallest_delta(children: Record, best: int) -> int:
    smallest = INFINITE
    for index in range(children.count):
        smallest = min(smallest, INFINITE if index == best else children.delta[index])
    return smallest
