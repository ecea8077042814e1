"""PUCT's expansion for a network so cheap that it can evaluate every child of a leaf at once.

Between `list_children` and `expand_and_backup`, the evaluator gives each undecided child its value.
The values then serve as priors too, and the best of them is the simulation's result.
"""

from typing import Any, NamedTuple

import numpy as np

from algorithms.search import corrections, gumbel, puct, transpositions
from algorithms.search.tree import (
    ALL_CHILDREN_NODE_BYTES,
    LANES,
    NODE_BYTES,
    OPEN,
    PROVEN,
    Forest,
    Nodes,
    attach_children,
    best_among_children,
    children,
    proven_result,
)
from uttt_env.games.operations import ONGOING, outcome
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline, operation
from uttt_env.kernels.intrinsics import count_bits, prefetch

MAX_SOLVER_CELLS = 12
_MAX_UNPROVEN_VALUE = 0.9999  # only a proof is worth 1 or -1
_MOST_VISITS, _NEAR_OVERFLOW = 8, 2**26  # for one simulation; at the root


class AllChildren(NamedTuple):
    value_temperature: float = 0.3  # priors are the softmax of the children's values over this,
    policy_weight: float = 0.65  # plus this much of the policy head's logits
    virtual_visits: float = 2.0  # what a child's own evaluation weighs in its mean
    minimax_weight: float = 0.45  # the share of its best child's value in a node's, beside its mean
    solver_cells: int = 6  # a leaf with no more open cells is solved, not expanded
    correction_rate: float = 0.2  # how fast the search corrects the network: see `corrections.py`


def expands_all(settings: puct.Settings) -> bool:
    return isinstance(settings.expansion, AllChildren)


def node_bytes(settings: puct.Settings) -> int:
    return ALL_CHILDREN_NODE_BYTES if expands_all(settings) else NODE_BYTES


class Children(NamedTuple):
    """Room for what is known of one leaf's children."""

    positions: Array  # one whose `result` is known needs no value
    least: Array  # float32: what the rules say that the move is worth to the leaf's mover, at least
    most: Array  # float32
    values: Array  # float32: the network's, for the child's mover
    draws: Array  # float32: its chance of a draw


@operation
def list_children(position: Record, is_root: bool, actions: Array, listed: Children) -> int:
    """Write the moves with their positions and bounds, and count them.

    Below the root, a move may be left out if another is sure to be as good.
    """
    raise NotImplementedError


@operation
def solve(position: Record, most_cells: int) -> Int:
    """The `result` of best play in an unfinished game with so few open cells, or else ONGOING."""
    raise NotImplementedError


@inline
def start_tree(forest: Forest) -> None:
    """Before a root is expanded: the trees of a forest use its two tables in turn."""
    transpositions.clear(forest.transpositions)
    forest.corrections[:] = 0


@inline
def is_transposition(
    forest: Forest, tree: Record, settings: puct.Settings, path: Record, leaf: Record
) -> bool:
    """If another node has expanded this position, end the simulation with what that one knows."""
    nodes, node = forest.nodes, path.nodes[path.length - 1]
    low, high = transpositions.key_of(leaf)
    twin = transpositions.find_or_add(forest.transpositions, low, high, node)
    if twin == node:
        return False
    nodes.first_child[node], nodes.child_count[node] = (
        nodes.first_child[twin],
        nodes.child_count[twin],
    )
    if nodes.status[twin] == PROVEN:
        result = proven_result(nodes, twin)
        puct.prove(nodes, path, result, settings)
        puct.backup(nodes, tree, settings, path, result, 1 - abs(result))
    else:
        nodes.mean[node] = nodes.mean[twin]
        puct.note_usual_draw_cost(nodes, tree, path)
        puct.backup(nodes, tree, settings, path, nodes.mean[twin], 0)
        _learn(forest, settings, path)
    return True


@inline
def expand_and_backup(
    forest: Forest,
    tree: Record,
    settings: puct.Settings,
    path: Record,
    listed: Children,
    count: int,
    logits: Array,
) -> None:
    """End the simulation, whose leaf has `count` children. `logits` go by action."""
    nodes, node, first = forest.nodes, path.nodes[path.length - 1], tree.free
    attach_children(nodes, tree, node, count)
    if not puct.is_below_root(path):
        _solve_children(listed, count, settings.expansion.solver_cells)
    draw_value, decided = -puct.draw_value(settings, path), 0
    for index, child in enumerate(children(nodes, node)):
        estimate = nodes.estimate[child]
        corrections.find_slots(estimate, listed.positions[index], nodes.action[child])
        estimate.value = listed.draws[index] * np.float32(draw_value) - listed.values[index]
        listed.values[index] -= corrections.correction(forest.corrections, estimate)
    for offset in range(0, count, LANES):
        least, most = _lanes(listed.least, offset, count), _lanes(listed.most, offset, count)
        values = simd.clip(_lanes(listed.values, offset, count) * -1, _MAX_UNPROVEN_VALUE)
        values = simd.minimum(simd.maximum(values, least), most)
        draws = simd.where_positive(most - least, _lanes(listed.draws, offset, count), 1)
        draws = simd.minimum(draws, simd.minimum(values, values * -1) + 1)
        simd.store(listed.values, offset, values)
        simd.store(listed.draws, offset, draws)
        values += draws * draw_value
        simd.store(nodes.value, first + offset, values)
        simd.store(nodes.mean, first + offset, values)
        simd.store(nodes.prior, first + offset, values * (1 / settings.expansion.value_temperature))
        decided |= simd.at_least(simd.first_lanes(least - most, count - offset, -1), 0)
    weight = np.float32(settings.expansion.policy_weight)
    if weight:
        for child in children(nodes, node):
            nodes.prior[child] += weight * logits[nodes.action[child]]
    puct.normalise_priors(nodes, tree, settings, node)

    best = best_among_children(nodes, node, nodes.value)
    if decided and (_mark_decided(nodes, node, listed) == count or listed.least[best] == 1):
        puct.prove(nodes, path, -int(listed.least[best]), settings)
    if not puct.is_below_root(path):  # the root has no evaluation of its own
        nodes.mean[node] = -nodes.value[first + best]
    puct.backup(nodes, tree, settings, path, -listed.values[best], listed.draws[best])
    _learn(forest, settings, path)


@inline
def _solve_children(listed: Children, count: int, most_cells: int) -> None:
    """A solved leaf keeps no moves, so a root must find its proof again. A win at once will do."""
    for least in listed.least[:count]:
        if least == 1:
            return
    for index, child in enumerate(listed.positions[:count]):
        if child.result == ONGOING:
            child.result = solve(child, most_cells)
        if child.result != ONGOING:
            listed.least[index] = listed.most[index] = outcome(child, 1 - child.to_move)


@inline
def _learn(forest: Forest, settings: puct.Settings, path: Record) -> None:
    """The nodes on a path whose visits are now a power of two correct the network."""
    nodes, rate = forest.nodes, settings.expansion.correction_rate
    for node in path.nodes[1 : path.length]:
        if count_bits(nodes.visits[node]) == 1:
            corrections.learn(forest.corrections, nodes.estimate[node], nodes.value[node], rate)


@inline
def _lanes(numbers: Array, offset: int, count: int) -> Any:
    return simd.first_lanes(simd.load(numbers, offset, LANES), count - offset, 0)


@inline
def _mark_decided(nodes: Nodes, node: Int, listed: Children) -> int:
    decided = 0
    for index, child in enumerate(children(nodes, node)):
        is_decided = listed.least[index] == listed.most[index]
        nodes.status[child] = PROVEN if is_decided else OPEN
        nodes.prior[child] = puct.LOST_PRIOR if listed.most[index] == -1 else nodes.prior[child]
        decided += is_decided
    return decided


@puct.leaf_result.implement(AllChildren)
def _leaf_result(expansion: Any, position: Record) -> Int:
    return solve(position, expansion.solver_cells)


@puct.update_path.implement(AllChildren)
def _update_path(expansion: Any, nodes: Nodes, path: Record, value: float) -> None:
    """A node's value is part mean and part minimax (Lanctot et al., 2014)."""
    result, weight = np.float32(value), _visits_for(nodes, path)
    for depth in range(path.length - 1, -1, -1):
        node, visits = path.nodes[depth], weight if depth > 1 else 1
        nodes.visits[node] += visits
        if nodes.status[node] == OPEN:
            count = np.float32(nodes.visits[node]) + np.float32(expansion.virtual_visits)
            mean = nodes.mean[node] + (result - nodes.mean[node]) * np.float32(visits) / count
            minimax = -puct.largest_among_children(nodes, node, nodes.value)
            nodes.mean[node] = mean
            nodes.value[node] = mean + np.float32(expansion.minimax_weight) * (minimax - mean)
        result = -result


@inline
def _visits_for(nodes: Nodes, path: Record) -> int:
    """Coming back to a proven draw teaches nothing, so it counts as several visits at once.

    The root and its children, whose visits are reported, still count it once.
    """
    leaf = path.nodes[path.length - 1]
    is_drawn = nodes.status[leaf] == PROVEN and not proven_result(nodes, leaf)
    may_overflow = nodes.visits[path.nodes[0]] >= _NEAR_OVERFLOW
    return min(1 + nodes.visits[leaf] // 2, _MOST_VISITS) if is_drawn and not may_overflow else 1


@puct.child_values.implement(AllChildren)
def _child_values(expansion: Any, nodes: Nodes, node: Int, at: Int, visits: Any) -> Any:
    return simd.load(nodes.value, at, LANES)


@gumbel.completed_value.implement(AllChildren)
def _completed_value(expansion: Any, nodes: Nodes, root: Int, child: Int) -> float:
    return float(nodes.value[child])


@puct.prefetch_children.implement(AllChildren)
def _prefetch_children(expansion: Any, nodes: Nodes, first: Int) -> None:
    prefetch(nodes.mean[first:])
