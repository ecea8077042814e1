"""AlphaZero's own expansion: the network gives a leaf its value, and its children their priors."""

from typing import Any, NamedTuple

import numpy as np

from algorithms.search import gumbel, puct
from algorithms.search.tree import (
    LANES,
    Forest,
    Nodes,
    add_children,
    children,
    has_room,
    update_means,
)
from uttt_env.games.operations import evident_result
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline


class OneLeaf(NamedTuple):
    first_play_reduction: float = 0.2  # an untried move starts this far below its parent's value


@inline
def expand(
    forest: Forest, index: int, settings: puct.Settings, path: Record, leaf: Record, logits: Array
) -> None:
    """Give the leaf its children, with the softmax of their `logits` as priors."""
    nodes, tree = forest.nodes, forest.trees[index]
    node = path.nodes[path.length - 1]
    if not has_room(tree):
        return
    add_children(nodes, tree, node, leaf)
    for child in children(nodes, node):
        nodes.prior[child] = logits[nodes.action[child]]
    puct.normalise_priors(nodes, tree, settings, node)


@puct.leaf_result.implement(OneLeaf)
def _leaf_result(expansion: Any, position: Record) -> Int:
    return evident_result(position)


@puct.update_path.implement(OneLeaf)
def _update_path(expansion: Any, nodes: Nodes, path: Record, value: float) -> None:
    update_means(nodes, path, value)


@puct.child_values.implement(OneLeaf)
def _child_values(expansion: Any, nodes: Nodes, node: Int, at: Int, visits: Any) -> Any:
    untried_value = -nodes.value[node] - np.float32(expansion.first_play_reduction)
    return simd.where_positive(visits, simd.load(nodes.value, at, LANES), untried_value)


@gumbel.completed_value.implement(OneLeaf)
def _completed_value(expansion: Any, nodes: Nodes, root: Int, child: Int) -> float:
    return float(nodes.value[child] if nodes.visits[child] else -nodes.value[root])


@puct.prefetch_children.implement(OneLeaf)
def _prefetch_children(expansion: Any, nodes: Nodes, first: Int) -> None:
    pass
