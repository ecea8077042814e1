"""One tree on several threads, in rounds, with no locks and a result that a seed fixes.

`split` deals a round's simulations down the top of the tree, as PUCT would if no value changed,
until every share is small. Each share is then an ordinary search of one branch, with nodes of its
own to grow into. Branches do not overlap, so threads can take them side by side. `merge` then
brings the nodes above them up to date.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from algorithms.search import puct
from algorithms.search.tree import (
    LANES,
    NODES_PER_SIMULATION,
    OPEN,
    PROVEN,
    TREE,
    WORST,
    Forest,
    Nodes,
    children,
    verdict,
)
from uttt_env.games.operations import MAX_ACTIONS, play
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel
from uttt_env.kernels.intrinsics import scratch

MAX_BRANCHES = 256
_MARGIN = MAX_ACTIONS + LANES
RESERVE = MAX_BRANCHES * _MARGIN  # nodes that a round may need, beside those of its simulations
_STEPS = 32  # in which a node's share is dealt to its children
_SPLIT = -1  # as `thread`: the share went on to the node's children

BRANCH = np.dtype(
    [(name, np.int64) for name in ("node", "parent", "depth", "first_move", "share", "thread")]
)


class Round(NamedTuple):
    branches: Array  # BRANCH [branch]: each comes after its parent
    positions: Array  # the game's records [branch]
    trees: Array  # TREE [thread, branch]: idle, unless the branch is that thread's
    loads: Array  # int64 [thread]: simulations

    @classmethod
    def new(cls, like: Array, threads: int) -> "Round":
        return cls(
            np.zeros(MAX_BRANCHES, BRANCH),
            np.zeros(MAX_BRANCHES, like.dtype),
            np.zeros((threads, MAX_BRANCHES), TREE),
            np.zeros(threads, np.int64),
        )


@kernel
def split(forest: Forest, settings: puct.Settings, simulations: int, plan: Round) -> int:
    """Plan a round for a single tree whose root has children. Count the branches."""
    nodes, branches, small = forest.nodes, plan.branches, simulations // (3 * len(plan.loads))
    branches[0].node, branches[0].depth, branches[0].share = 0, 0, simulations
    plan.positions[0] = forest.positions[0]
    index, count = 0, 1
    while index < count:
        branch = branches[index]
        branch.thread = 0
        has_choice = nodes.child_count[branch.node] and nodes.status[branch.node] == OPEN
        if branch.share > small and has_choice and count + MAX_ACTIONS <= MAX_BRANCHES:
            branch.thread = _SPLIT
            count = _deal(nodes, settings, plan, index, count)
        index += 1
    _assign(forest.trees[0], plan, count)
    return count


@inline
def _deal(nodes: Nodes, settings: puct.Settings, plan: Round, index: int, count: int) -> int:
    parent, shares = plan.branches[index], scratch(MAX_ACTIONS, np.int64)
    node, first = parent.node, np.int64(nodes.first_child[parent.node])
    untried_value = -nodes.value[node] - settings.first_play_reduction
    for child in children(nodes, node):
        shares[child - first] = 0
    for dealt in range(0, parent.share, 1 + parent.share // _STEPS):
        weight = settings.exploration * math.sqrt(nodes.visits[node] + dealt)
        best, best_score = first, WORST
        for child in children(nodes, node):
            is_valued = nodes.visits[child] or settings.expand_all
            score = nodes.value[child] if is_valued else untried_value
            score += nodes.prior[child] * weight / (1 + nodes.visits[child] + shares[child - first])
            if score > best_score:
                best, best_score = child, score
        shares[best - first] += min(1 + parent.share // _STEPS, parent.share - dealt)

    for child in children(nodes, node):
        if shares[child - first]:
            branch = plan.branches[count]
            branch.node, branch.parent, branch.depth = child, index, parent.depth + 1
            branch.first_move = parent.first_move if index else 1 + child - first
            branch.share = shares[child - first]
            plan.positions[count] = plan.positions[index]
            play(plan.positions[count], nodes.action[child])
            count += 1
    return count


@inline
def _assign(whole: Record, plan: Round, count: int) -> None:
    """Give each branch to the thread with the least to do, and set its nodes aside."""
    for thread in range(len(plan.loads)):
        plan.loads[thread] = 0
    for index in range(count - 1, -1, -1):  # the deepest are among the largest
        branch, idlest = plan.branches[index], 0
        for thread in range(len(plan.loads)):
            idle = plan.trees[thread, index]
            idle.root, idle.depth = branch.node, branch.depth
            idle.budget, idle.simulations = 0, 0
            idlest = thread if plan.loads[thread] < plan.loads[idlest] else idlest
        if branch.thread != _SPLIT:
            tree = plan.trees[idlest, index]
            branch.thread, tree.budget, tree.free = idlest, branch.share, whole.free
            tree.limit = tree.free + branch.share * NODES_PER_SIMULATION + MAX_ACTIONS
            whole.free = tree.limit + LANES
            plan.loads[idlest] += branch.share
            for move in range(len(tree.draw_costs)):
                tree.draw_costs[move] = 0


@kernel
def merge(forest: Forest, settings: puct.Settings, plan: Round, count: int) -> None:
    nodes, whole = forest.nodes, forest.trees[0]
    for index in range(count - 1, -1, -1):
        branch = plan.branches[index]
        if branch.thread == _SPLIT:
            _recount(nodes, settings, branch.node)
        else:
            tree = plan.trees[branch.thread, index]
            unused = branch.share - tree.simulations  # they would all have met the same proof
            nodes.visits[branch.node] += unused
            if nodes.status[branch.node] == PROVEN and not verdict(nodes, branch.node):
                whole.draw_costs[branch.first_move] += unused * settings.contempt
            for cost in tree.draw_costs:
                whole.draw_costs[branch.first_move] += cost
        if index and nodes.status[branch.node] == PROVEN and nodes.value[branch.node] == -1:
            nodes.prior[branch.node] = puct.LOST_PRIOR
    whole.simulations += plan.branches[0].share
    whole.budget = whole.simulations


@inline
def _recount(nodes: Nodes, settings: puct.Settings, node: Int) -> None:
    """A node's statistics, from its children's."""
    visits, total, proven = 0, 0.0, np.float32(-1)
    is_open: Any = False
    for child in children(nodes, node):
        is_blended = settings.expand_all and nodes.status[child] == OPEN
        visits += nodes.visits[child]
        total += nodes.visits[child] * (nodes.mean[child] if is_blended else nodes.value[child])
        if nodes.status[child] == OPEN:
            is_open = True
        else:
            proven = max(proven, nodes.value[child])
    nodes.visits[node] = visits + 1
    nodes.value[node] = -total / visits
    if proven == 1 or not is_open:
        nodes.status[node] = PROVEN
        nodes.value[node] = -proven
    elif settings.expand_all:
        puct.blend(nodes, settings, node, nodes.value[node])
    nodes.choice[node] = puct.select(nodes, node, settings)
