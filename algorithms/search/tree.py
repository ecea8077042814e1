"""Search trees as flat arrays, shared by UCT and PUCT."""

from typing import Any, NamedTuple

import numpy as np

from uttt_env.games.operations import MAX_ACTIONS, MAX_PLIES, legal_moves
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel

LANES = 16  # children scored by one vector instruction
OPEN, PROVEN = 0, 1  # values of `Nodes.status`
WORST = -1e30  # a score that is never chosen over a real one
NODE_BYTES = 20
_NODES_PER_SIMULATION = 24  # about 9 on average, but 70 after a free move


class Nodes(NamedTuple):
    """One entry a node. A node's children lie side by side, so they can be scored at once."""

    action: Array  # uint8: the move that leads here
    child_count: Array  # uint8: 0 until expanded
    first_child: Array  # uint32
    visits: Array  # int32
    value: Array  # float32: mean result, -1..1, for the player who moved here
    prior: Array  # float32: the network's probability of the move; in UCT, 1 / √visits
    status: Array  # uint8: PROVEN once `value` is exact
    choice: Array  # uint8: in PUCT, which of its children the next simulation takes


TREE = np.dtype(
    [
        ("root", np.uint32),  # this tree owns the nodes from `root` up to `limit`
        ("free", np.uint32),  # the first unused one
        ("limit", np.uint32),
        ("simulations", np.int32),  # started so far
        ("budget", np.int32),  # stop when `simulations` gets here
        ("draw_costs", np.float32, (1 + MAX_ACTIONS,)),  # [root, then child]: all contempt took
        ("noise", np.float32, (MAX_ACTIONS,)),  # [child of the root]: for exploring in self-play
    ]
)

PATH = np.dtype([("length", np.int32), ("nodes", np.uint32, (MAX_PLIES + 1,))])


class Forest(NamedTuple):
    """Independent trees in one pool of nodes."""

    nodes: Nodes
    trees: Array  # TREE [tree]
    positions: Array  # the game's records [tree]: the position at each root


def capacity_for(simulations: int, memory: int = 2**32) -> int:
    """How many nodes a tree is given."""
    return min(simulations * _NODES_PER_SIMULATION + 4 * MAX_ACTIONS, memory // NODE_BYTES, 2**31)


def new_forest(like: Array, count: int, capacity: int) -> Forest:
    """Room for `count` trees of the game that `like` is a record of. Unused pages cost nothing."""
    stride = capacity + LANES  # a vector may reach past the last child
    dtypes = (np.uint8, np.uint8, np.uint32, np.int32, np.float32, np.float32, np.uint8, np.uint8)
    trees = np.zeros(count, TREE)
    trees["root"] = np.arange(count) * stride
    trees["limit"] = trees["root"] + capacity
    nodes = Nodes(*(np.empty(count * stride, dtype) for dtype in dtypes))
    return Forest(nodes, trees, np.zeros(count, like.dtype))


@kernel
def plant(forest: Forest, positions: Array, budget: int) -> None:
    """Clear a tree for each of `positions`, and leave any other trees idle."""
    for index, tree in enumerate(forest.trees):
        tree.free = tree.root + 1
        tree.simulations = 0
        for move in range(len(tree.draw_costs)):
            tree.draw_costs[move] = 0
        tree.budget = budget if index < len(positions) else -1
        _clear(forest.nodes, tree.root)
        if index < len(positions):
            forest.positions[index] = positions[index]


@inline
def _clear(nodes: Nodes, node: Int) -> None:
    nodes.child_count[node] = 0
    nodes.visits[node] = 0
    nodes.value[node] = 0
    nodes.prior[node] = 0
    nodes.status[node] = OPEN


@inline
def has_room(tree: Record) -> bool:
    return tree.free + MAX_ACTIONS <= tree.limit


@inline
def add_children(nodes: Nodes, tree: Record, node: Int, position: Record) -> None:
    first = tree.free
    count = legal_moves(position, nodes.action[first:])
    for block in range(first, first + count, LANES):
        for child in range(block, block + LANES):  # whole vectors are faster than the exact count
            _clear(nodes, np.uint32(child))
    nodes.first_child[node] = first
    nodes.child_count[node] = count
    tree.free = first + count


@inline
def children(nodes: Nodes, node: Int) -> range:
    first = np.int64(nodes.first_child[node])
    return range(first, first + nodes.child_count[node])


@inline
def extend(path: Record, node: Int) -> None:
    path.nodes[path.length] = node
    path.length += 1


@inline
def back_up(nodes: Nodes, path: Record, value: float) -> None:
    """Average `value`, as seen by the player who moved into the leaf, into every node on a path."""
    result = np.float32(value)
    for depth in range(path.length - 1, -1, -1):
        node = path.nodes[depth]
        visits = nodes.visits[node] + 1
        nodes.visits[node] = visits
        if nodes.status[node] == OPEN:
            nodes.value[node] += (result - nodes.value[node]) / np.float32(visits)
        result = -result


@inline
def verdict(nodes: Nodes, node: Int) -> int:
    """1 for a proven win, -1 for a proven loss, and otherwise 0."""
    return int(nodes.value[node]) if nodes.status[node] == PROVEN else 0


@inline
def best_child(nodes: Nodes, node: Int) -> Int:
    """The most visited child, unless proofs know better. Ties go by value, then by prior."""
    best, best_rank = -1, (-2, 0, np.float32(0), np.float32(0))
    for child in children(nodes, node):
        visits = np.int64(nodes.visits[child])
        rank: Any = (verdict(nodes, child), visits, nodes.value[child], nodes.prior[child])
        if rank > best_rank:
            best, best_rank = child, rank
    return best


@kernel
def best_value(nodes: Nodes, root: Int) -> float:
    """For the mover: the value of the move that it would play, as the search counts it."""
    child = best_child(nodes, root)
    return float(nodes.value[child] if nodes.visits[child] else -nodes.value[root])


@inline
def root_value(nodes: Nodes, tree: Record) -> float:
    """`best_value` with a draw counting 0, if all the tree's simulations came after `plant`."""
    child = best_child(nodes, tree.root)
    if nodes.status[child] == PROVEN:
        return float(verdict(nodes, child))
    visits = nodes.visits[child]
    cost = tree.draw_costs[child - tree.root] / visits if visits else tree.draw_costs[0]
    return min(max(best_value(nodes, tree.root) + cost, -1.0), 1.0)


@inline
def write_visit_shares(nodes: Nodes, root: Int, shares: Array) -> None:
    """Each action's share of the visits, less those of moves proven worse than the best one."""
    for action in range(len(shares)):
        shares[action] = 0
    best = best_child(nodes, root)
    total = 0.0
    for child in children(nodes, root):
        if verdict(nodes, child) < verdict(nodes, best):
            continue
        share = nodes.visits[child] if nodes.visits[best] else nodes.prior[child]
        shares[nodes.action[child]] = share
        total += share
    for action in range(len(shares)):
        shares[action] /= total


@kernel
def summarise(forest: Forest, index: int, shares: Array, line: Array) -> tuple[float, int]:
    """Write one tree's visit shares and its best line. Return its value, and the line's length."""
    nodes, root = forest.nodes, np.int64(forest.trees[index].root)
    write_visit_shares(nodes, root, shares)
    node, length = root, 0
    while nodes.child_count[node] and (length == 0 or nodes.visits[node] > 1):
        node = best_child(nodes, node)
        line[length] = nodes.action[node]
        length += 1
    return root_value(nodes, forest.trees[index]), length
