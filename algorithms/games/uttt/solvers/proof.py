"""Proof numbers, for the question "can the attacker force a win?".

The attacker's goal is to win, and the defender's is to stop that. `phi` estimates the work to show
that the mover reaches their goal, and `delta` the work to show that they do not. Once either is
shown, its number is 0 and the other is INFINITE.
"""

import math

import numpy as np

from algorithms.games.uttt.chances import expected_wins
from algorithms.games.uttt.solvers.endgame import best_case
from algorithms.games.uttt.solvers.table import expect, look_up, question_key
from uttt_env.games.operations import MAX_ACTIONS, legal_moves, play
from uttt_env.kernels.compiler import Array, Record, inline
from uttt_env.kernels.intrinsics import copy_of, count_bits, scratch
from uttt_env.ultimate.rules import FREE, MOST_BOARDS, written_for

written_for("standard", "backend", "most_boards")

INFINITE = 2**32 - 1
PENDING = INFINITE - 1  # in place of INFINITE, for an answer that is only expected
LARGEST = INFINITE - 2

_EVEN_ODDS = 30  # disproof over proof number, where either answer is as likely
_SIZE = 0.1 * 1.12 ** np.arange(82)  # [playable cells]: how the work grows with them

CHILDREN = np.dtype(
    [
        ("count", np.int64),
        ("actions", np.uint8, (MAX_ACTIONS,)),
        ("phi", np.uint32, (MAX_ACTIONS,)),
        ("delta", np.uint32, (MAX_ACTIONS,)),
    ],
    align=True,
)


@inline
def expand(children: Record, position: Record, attacker: int, table: Array) -> None:
    """List the moves with their numbers. A move that surely reaches the goal ends the list."""
    lows, highs = scratch(MAX_ACTIONS, np.uint64), scratch(MAX_ACTIONS, np.uint64)
    children.count = legal_moves(position, children.actions)
    for index in range(children.count):
        child = copy_of(position)
        play(child, children.actions[index])
        phi, delta = _first_numbers(child, attacker)
        children.phi[index], children.delta[index] = phi, delta
        if delta == 0:
            children.count = index + 1
            return
        if phi and len(table):
            lows[index], highs[index] = question_key(child, attacker)
            expect(table, lows[index], highs[index])
    for index in range(children.count):
        if children.phi[index] and len(table):
            phi, delta = look_up(table, lows[index], highs[index])
            if phi or delta:
                children.phi[index], children.delta[index] = phi, delta


@inline
def combine(children: Record) -> tuple[int, int, int]:
    """The parent's phi and delta, and the index of the child that is nearest to giving it a win."""
    phi, best, total, largest = INFINITE, 0, 0, 0
    for index in range(children.count):
        best = index if children.delta[index] < phi else best
        phi = min(phi, children.delta[index])
        total += children.phi[index]
        largest = max(largest, children.phi[index])
    return phi, max(largest, min(total, LARGEST)), best


@inline
def is_likely_to_succeed(phi: int, delta: int, is_attacker: bool) -> bool:
    """Whether the mover is expected to reach their goal."""
    return phi * _EVEN_ODDS < delta if is_attacker else phi < delta * _EVEN_ODDS


@inline
def _first_numbers(position: Record, attacker: int) -> tuple[int, int]:
    if best_case(position, attacker) < 1:
        proof, disproof = INFINITE, 0
    elif best_case(position, attacker ^ 1) < 0:
        proof, disproof = 0, INFINITE
    else:
        proof, disproof = _guess(position, attacker)
    return (proof, disproof) if position.to_move == attacker else (disproof, proof)


@inline
def _guess(position: Record, attacker: int) -> tuple[int, int]:
    """The form and constants are those that solved positions from MCTS games in fewest nodes."""
    lines, boards = expected_wins(position, attacker)
    rival_lines, rival_boards = expected_wins(position, attacker ^ 1)
    if position.rules == MOST_BOARDS:
        lines += 0.02 * max(0.0, 2 + boards - rival_boards) ** 2
    cells = 0
    for board in range(9):
        cells += count_bits(position.playable[board])
    moves = cells if position.forced == FREE else count_bits(position.playable[position.forced])
    ease = lines + 0.002
    threat = ease * (moves if position.to_move == attacker else 1)
    proof = _SIZE[cells] / (ease * math.sqrt(ease))
    disproof = 10 * _SIZE[cells] * threat * math.sqrt(threat / (rival_lines + 0.05))
    return 1 + int(proof), 1 + int(disproof)
