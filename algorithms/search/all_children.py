"""PUCT's expansion for a network so cheap that it can evaluate every child of a leaf at once.

Between `add_positions` and `expand_and_backup`, the evaluator gives each undecided child its value.
The values then serve as priors too, and the best of them is the simulation's result.
"""

from typing import Any, NamedTuple

import numpy as np

from algorithms.search import puct
from algorithms.search.tree import LANES, OPEN, PROVEN, Nodes, add_children, children
from uttt_env.games.operations import ONGOING, evident_result, outcome, play
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline
from uttt_env.kernels.intrinsics import prefetch

_MAX_UNPROVEN_VALUE = np.float32(0.9999)  # only a proof is worth 1 or -1


class AllChildren(NamedTuple):
    value_temperature: float = 0.3  # priors are the softmax of the children's values over this,
    policy_weight: float = 0.65  # plus this much of the policy head's logits
    virtual_visits: float = 2.0  # what a child's own evaluation weighs in its mean
    minimax_weight: float = 0.45  # the share of its best child's value in a node's, beside its mean


@inline
def add_positions(nodes: Nodes, tree: Record, path: Record, positions: Array) -> int:
    """Add the children of the leaf in `positions[0]`, list their positions, and count them."""
    node = path.nodes[path.length - 1]
    add_children(nodes, tree, node, positions[0])
    after = positions[1 : 1 + nodes.child_count[node]]
    for index, child in enumerate(children(nodes, node)):
        after[index] = positions[0]
        play(after[index], nodes.action[child])
        after[index].result = evident_result(after[index])
    return len(after)


@inline
def expand_and_backup(
    nodes: Nodes,
    tree: Record,
    settings: puct.Settings,
    path: Record,
    after: Array,
    logits: Array,
    values: Array,
    draws: Array,
) -> None:
    """End the simulation. `logits` go by action, and the rest by child, for the child's mover."""
    node = path.nodes[path.length - 1]
    first, draw_value = nodes.first_child[node], np.float32(-puct.draw_value(settings, path))
    sharpness = np.float32(1 / settings.expansion.value_temperature)
    weight = np.float32(settings.expansion.policy_weight)
    best, best_value, decided = 0, np.float32(-2), 0
    for index, child in enumerate(children(nodes, node)):
        position = after[index]
        if position.result == ONGOING:
            values[index] = min(max(values[index], -_MAX_UNPROVEN_VALUE), _MAX_UNPROVEN_VALUE)
            draws[index] = min(draws[index], np.float32(1) - abs(values[index]))
        else:
            values[index] = outcome(position, position.to_move)
            draws[index] = values[index] == 0
            nodes.status[child] = PROVEN
            decided += 1
        value = draws[index] * draw_value - values[index]
        nodes.value[child] = nodes.mean[child] = value
        nodes.prior[child] = value * sharpness
        if weight:
            nodes.prior[child] += weight * logits[nodes.action[child]]
        best = index if value > best_value else best
        best_value = max(best_value, value)

    puct.normalise_priors(nodes, tree, settings, node)
    if decided:
        for child in children(nodes, node):
            if nodes.status[child] != OPEN and nodes.value[child] == -1:
                nodes.prior[child] = puct.LOST_PRIOR
        if decided == len(after) or (best_value == 1 and nodes.status[first + best] == PROVEN):
            puct.prove(nodes, path, int(values[best]), settings)
    if not puct.is_below_root(path):  # the root has no evaluation of its own
        nodes.mean[node] = -best_value
    puct.backup(nodes, tree, settings, path, values[best], draws[best])


@puct.update_path.implement(AllChildren)
def _update_path(expansion: Any, nodes: Nodes, path: Record, value: float) -> None:
    """A node's value is part mean and part minimax (Lanctot et al., 2014)."""
    result = np.float32(value)
    for depth in range(path.length - 1, -1, -1):
        node = path.nodes[depth]
        nodes.visits[node] += 1
        if nodes.status[node] == OPEN:
            count = np.float32(nodes.visits[node]) + np.float32(expansion.virtual_visits)
            mean = nodes.mean[node] + (result - nodes.mean[node]) / count
            minimax = -puct.largest_among_children(nodes, node, nodes.value)
            nodes.mean[node] = mean
            nodes.value[node] = mean + np.float32(expansion.minimax_weight) * (minimax - mean)
        result = -result


@puct.child_values.implement(AllChildren)
def _child_values(expansion: Any, nodes: Nodes, node: Int, at: Int, visits: Any) -> Any:
    return simd.load(nodes.value, at, LANES)


@puct.prefetch_children.implement(AllChildren)
def _prefetch_children(expansion: Any, nodes: Nodes, first: Int) -> None:
    prefetch(nodes.mean[first:])
