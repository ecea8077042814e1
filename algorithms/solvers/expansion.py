"""A position's children and their first proof numbers.

The rules and the table settle what they can. For the rest, the numbers come from the cost model
and, early in the game, from the packaged network. Those two only steer: neither can give a 0.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from algorithms.games.uttt.endgame import bounds_after, cells_to_search, open_cells
from algorithms.games.uttt.small_boards import key_from, kind_of, threat_on, threats_of, write_kinds
from algorithms.networks.checkpoint import Network
from algorithms.networks.in_kernel import evaluate_children
from algorithms.networks.pattern import Tables, bake
from algorithms.solvers.costs import (
    INPUTS,
    CostModel,
    head_of,
    packaged_costs,
    predict,
    write_inputs,
)
from algorithms.solvers.proof import CHILDREN, INFINITE, combine
from algorithms.solvers.table import expect, look_up, with_attacker
from algorithms.tensor_files import PACKAGED
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import lowest_bit, scratch
from uttt_env.ultimate.rules import (
    ACTION_AT,
    BOARD_OF,
    CELLS,
    POSITION,
    allowed_boards,
    place,
    winnable_boards,
)
from uttt_env.ultimate.state import State

_ROOM = CELLS + 15  # a vector may reach past the last child
_NEVER = 82  # cells

# These gave the fewest nodes, or the least time, on games of the tuning set's kind.
_NETWORK_CELLS = 30  # below this, the network costs more time than it saves
_NETWORK_SHARE = 0.8  # of the log odds, beside the cost model's
_SIZE_POWER, _PROOF_ODDS_POWER, _DISPROOF_ODDS_POWER = 0.92, 2.5, 2.2


class Question(NamedTuple):
    """Whether `attacker` can force a win, and what all workers on that proof share."""

    attacker: int
    table: Array  # may be empty, if there is no depth-first search
    epsilon: float
    costs: CostModel
    network: Tables
    network_cells: int  # the network judges the moves of positions with this many open cells
    alpha_beta_cells: int = 16  # with no more than this, DFPN sets no limits

    @classmethod
    def without_network(cls, table: Array, epsilon: float = 0.25) -> "Question":
        return cls(0, table, epsilon, packaged_costs(), Tables.blank(), _NEVER)


def new_question(root: State, table: Array, epsilon: float = 0.25) -> Question:
    """It loads the network only if the search from `root` will ask it."""
    if np.bitwise_count(root.record()["playable"]).sum() < _NETWORK_CELLS:
        return Question.without_network(table, epsilon)
    return Question(0, table, epsilon, packaged_costs(), _packaged_network(), _NETWORK_CELLS)


@functools.cache
def _packaged_network() -> Tables:
    return bake(Network.load(PACKAGED["packaged"]))


@kernel
def proof_number(record: Array, question: Question) -> int:
    children = scratch(1, CHILDREN)[0]
    expand(children, record[0], question)
    phi, delta, _ = combine(children)
    return phi if record[0].to_move == question.attacker else delta


@inline
def expand(children: Record, position: Record, question: Question) -> None:
    """List the moves that may reach the mover's goal, or just one that surely does."""
    after, kinds = scratch(CELLS, POSITION), scratch(9, np.uint16)
    if _list_moves(children, position, question.attacker, after):
        return
    write_kinds(position, kinds)
    if not _read_table(children, question, after, kinds):
        _estimate(children, position, question, after, kinds)


@inline
def _list_moves(children: Record, position: Record, attacker: int, after: Array) -> bool:
    """Returns whether the rules alone show that a move reaches the goal."""
    mover, boards, count = position.to_move, allowed_boards(position), 0
    own, other = winnable_boards(position, mover), winnable_boards(position, mover ^ 1)
    goal = int(mover == attacker)
    while boards:
        board = lowest_bit(boards)
        boards &= boards - 1
        cells = cells_to_search(position, board)
        while cells:
            cell, index = lowest_bit(cells), np.uint8(count)
            cells &= cells - 1
            after[index], children.actions[index] = position, ACTION_AT[board, cell]
            place(after[index], board, cell)
            least, most = bounds_after(after[index], board, own, other)
            if least >= goal:
                _keep_only(children, index)
                return True
            count += most >= goal
    children.count = count
    return False


@inline
def _keep_only(children: Record, index: Int) -> None:
    children.actions[0], children.count = children.actions[index], 1
    children.phi[0], children.delta[0] = INFINITE, 0


@inline
def _read_table(children: Record, question: Question, after: Array, kinds: Array) -> bool:
    """Give two zeros to the children that it lacks. Returns whether a move reaches the goal."""
    table = question.table
    if not len(table):
        children.phi[: children.count] = children.delta[: children.count] = 0
        return False
    lows, highs = scratch(CELLS, np.uint64), scratch(CELLS, np.uint64)
    for index in range(children.count):
        board = BOARD_OF[children.actions[index]]
        before, kinds[board] = kinds[board], kind_of(after[index], board)
        lows[index], highs[index] = with_attacker(key_from(after[index], kinds), question.attacker)
        expect(table, lows[index], highs[index])
        kinds[board] = before
    for index in range(children.count):
        children.phi[index], children.delta[index] = look_up(table, lows[index], highs[index])
        if children.phi[index] == INFINITE:
            _keep_only(children, index)
            return True
    return False


@inline
def _estimate(
    children: Record, position: Record, question: Question, after: Array, kinds: Array
) -> None:
    attacker, costs, inputs = question.attacker, question.costs, scratch(INPUTS, np.float32)
    network_odds = scratch(_ROOM, np.float32)
    asks_network = open_cells(position) >= question.network_cells
    if asks_network:
        _ask_network(question.network, children, position, attacker, after, network_odds)
    replier = position.to_move ^ 1
    own, other = threats_of(position, replier), threats_of(position, replier ^ 1)
    for index in range(children.count):
        if children.phi[index] | children.delta[index]:
            continue
        child, board = after[index], np.int64(BOARD_OF[children.actions[index]])
        threats = (
            own & ~(1 << board) | threat_on(child, replier, board),
            other & ~(1 << board) | threat_on(child, replier ^ 1, board),
        )
        before, kinds[board] = kinds[board], kind_of(child, board)
        write_inputs(costs.traits, child, attacker, kinds, threats, inputs)
        kinds[board] = before
        odds, to_prove, to_refute = predict(costs.heads[head_of(child, attacker)], inputs)
        if asks_network:
            odds += np.float32(_NETWORK_SHARE) * (network_odds[index] - odds)
        proof, disproof = _numbers(odds, to_prove, to_refute)
        children.phi[index] = proof if replier == attacker else disproof
        children.delta[index] = disproof if replier == attacker else proof


@kernel
def _ask_network(
    network: Tables, children: Record, position: Record, attacker: int, after: Array, odds: Array
) -> None:
    """Write the log odds that the attacker wins after each move."""
    values, draws = scratch(_ROOM, np.float32), scratch(_ROOM, np.float32)
    evaluate_children(network, position, children.actions, after[: children.count], values, draws)
    sign = -1 if position.to_move == attacker else 1
    for index in range(children.count):
        chance = min(max((1 - draws[index] + sign * values[index]) / 2, 0.0), 1.0)
        odds[index] = math.log((chance + 0.02) / (1.02 - chance))


@inline
def _numbers(odds: Any, to_prove: Any, to_refute: Any) -> tuple[int, int]:
    """Each is a power of the work that it would take, over a power of its chance to succeed."""
    middle = math.sqrt(odds * odds + np.float32(2))  # (middle - odds) / 2 is about -log(chance)
    size = np.float32(_SIZE_POWER)
    proof = size * to_prove + np.float32(_PROOF_ODDS_POWER / 2) * (middle - odds)
    disproof = size * to_refute + np.float32(_DISPROOF_ODDS_POWER / 2) * (middle + odds)
    return _about_exp(proof), _about_exp(disproof)


@inline
def _about_exp(power: Any) -> int:
    """From 2 to 2**27, and within 7%, by shifts."""
    fixed = min(max(int(power * np.float32(256 / math.log(2))), 0), 27 * 256)
    return 1 + ((256 + (fixed & 255)) << (fixed >> 8) >> 8)
