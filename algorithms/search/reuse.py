"""Keeping part of a tree: the branch that the game took, or the busy part of a full tree."""

import numpy as np

from algorithms.search import transpositions
from algorithms.search.tree import OPEN, Forest, Nodes, children
from uttt_env.games.operations import play
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import copy_of, view_as

NOT_FOUND = -1


@kernel
def find_descendant(forest: Forest, target: Array) -> int:
    """The node for `target`, one or two moves below the root of a single tree, or NOT_FOUND."""
    nodes = forest.nodes
    for child in children(nodes, 0):
        after_one = copy_of(forest.positions[0])
        play(after_one, nodes.action[child])
        if _is_same(after_one, target):
            return child
        for grandchild in children(nodes, child):
            after_two = copy_of(after_one)
            play(after_two, nodes.action[grandchild])
            if _is_same(after_two, target):
                return grandchild
    return NOT_FOUND


@inline
def _is_same(position: Record, records: Array) -> bool:
    """Compare with `records[0]` byte by byte, using `records[1]` as a buffer."""
    records[1] = position
    data = view_as(records, np.uint8)
    size = len(data) // 2
    for index in range(size):  # noqa: SIM110
        if data[index] != data[size + index]:
            return False
    return True


@kernel
def copy_subtree(source: Forest, node: int, target: Forest, min_visits: int) -> None:
    """Make `node` the root of the single tree in `target`. This spoils `source`.

    A node with fewer than `min_visits` keeps its statistics but loses its children. A proven one
    can lose its proof that way, which is why a root without children is searched afresh.
    """
    old, nodes = source.nodes, target.nodes
    has_estimates = len(source.corrections) > 0
    _copy_node(old, node, nodes, 0, has_estimates)
    free, parent = 1, 0
    while parent < free:
        first, count = nodes.first_child[parent], nodes.child_count[parent]
        if not count or (nodes.visits[parent] < min_visits and parent):
            nodes.child_count[parent] = 0
        elif _new_parent(old, first) >= 0:
            nodes.first_child[parent] = nodes.first_child[_new_parent(old, first)]
        else:
            for offset in range(count):
                _copy_node(old, first + offset, nodes, free + offset, has_estimates)
            nodes.first_child[parent], old.visits[first] = free, -1 - parent
            free += count
        parent += 1
    target.trees[0].free = free
    if not nodes.child_count[0]:
        nodes.status[0] = OPEN
        nodes.visits[0] = 0

    for slot, correction in enumerate(source.corrections):
        target.corrections[slot] = correction
    transpositions.clear(target.transpositions)
    for entry in source.transpositions.entries[1 : source.transpositions.in_use[0].entries]:
        parent = _new_parent(old, old.first_child[entry.node])
        if parent >= 0:
            transpositions.find_or_add(target.transpositions, entry.low, entry.high, parent)


@inline
def _new_parent(old: Nodes, first_child: Int) -> Int:
    """Children that have been copied hold this in the first one's visits. Others give below 0."""
    return -1 - old.visits[first_child]


@inline
def _copy_node(source: Nodes, node: int, target: Nodes, to: int, has_estimates: bool) -> None:
    target.action[to] = source.action[node]
    target.child_count[to] = source.child_count[node]
    target.first_child[to] = source.first_child[node]
    target.visits[to] = source.visits[node]
    target.value[to] = source.value[node]
    target.prior[to] = source.prior[node]
    target.status[to] = source.status[node]
    target.choice[to] = source.choice[node]
    target.mean[to] = source.mean[node]
    if has_estimates:
        target.estimate[to] = source.estimate[node]


def visits_to_halve(forest: Forest) -> int:
    """The `min_visits` that drops at least half of the expanded nodes of a single tree."""
    used = int(forest.trees["free"][0])
    expanded = forest.nodes.child_count[:used] > 0
    return int(np.median(forest.nodes.visits[:used][expanded])) + 1
