"""Search trees as flat arrays, shared by UCT and PUCT."""

import math
from typing import Any, NamedTuple

import numpy as np

from algorithms.search import transpositions
from algorithms.search.corrections import ESTIMATE, SLOTS
from algorithms.search.transpositions import ENTRY_BYTES, Transpositions
from uttt_env.games.operations import MAX_ACTIONS, MAX_PLIES, legal_moves
from uttt_env.games.state import BoardState
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel

LANES = 16  # children scored by one vector instruction
CHILD_ROOM = MAX_ACTIONS + LANES  # for a number each, as a vector may reach past the last child
OPEN, PROVEN = 0, 1  # values of `Nodes.status`
WORST = -1e30  # a score that is never chosen over a real one
BY_VISITS = math.inf  # as a `visit_bonus`
_NODES_AN_ENTRY = 4  # there is room for one transposition for so many nodes
UCT_NODE_BYTES, NODE_BYTES = 20, 24  # UCT leaves `mean` untouched
ALL_CHILDREN_NODE_BYTES = NODE_BYTES + ESTIMATE.itemsize + ENTRY_BYTES // _NODES_AN_ENTRY


class Nodes(NamedTuple):
    """One entry a node. A node's children lie side by side, so they can be scored at once.

    With `AllChildren`, nodes for the same position have the same children.
    """

    action: Array  # uint8: the move that leads here
    child_count: Array  # uint8: 0 until expanded
    first_child: Array  # uint32
    visits: Array  # int32
    value: Array  # float32: mean result, -1..1, for the player who moved here
    prior: Array  # float32: the network's probability of the move
    status: Array  # uint8: PROVEN once `value` is exact
    choice: Array  # uint8: in PUCT, which of its children the next simulation takes
    mean: Array  # float32: with `AllChildren`, the mean result; `value` is then part minimax
    estimate: Array  # ESTIMATE: with `AllChildren`
    uncertainty: Array  # float32: in UCT, 1 / √visits. It takes the memory of the priors.


TREE = np.dtype(
    [
        ("root", np.uint32),
        ("free", np.uint32),  # the tree may grow into the nodes from here
        ("limit", np.uint32),  # until that is past here, where one more node's children fit
        ("simulations", np.int32),  # started so far
        ("budget", np.int32),  # stop when `simulations` gets here
        ("draw_costs", np.float32, (1 + MAX_ACTIONS,)),  # [root, then child]: contempt, summed
        ("noise", np.float32, (MAX_ACTIONS,)),  # [child of the root]: for exploring in self-play
    ]
)

PATH = np.dtype([("length", np.int32), ("nodes", np.uint32, (MAX_PLIES + 1,))])


class Forest(NamedTuple):
    """Independent trees in one pool of nodes."""

    nodes: Nodes
    trees: Array  # TREE [tree]
    positions: Array  # the game's records [tree]: the position at each root
    transpositions: Transpositions  # with `AllChildren`, of the tree that is being searched
    corrections: Array  # float32 [slot]: likewise


def capacity_for(
    kind: type[BoardState], simulations: int, memory: int = 2**32, node_bytes: int = NODE_BYTES
) -> int:
    """How many nodes a tree is given."""
    wanted = simulations * kind.nodes_per_simulation + 4 * kind.most_children
    return min(wanted, memory // node_bytes, 2**31)


def new_forest(
    kind: type[BoardState],
    count: int,
    capacity: int,
    expands_all: bool = False,
    spare: Nodes | None = None,
) -> Forest:
    """Room for `count` trees of a game. Unused pages cost nothing.

    It takes the `spare` nodes of an earlier forest if they are enough, since fresh pages are slow.
    """
    stride = capacity + LANES  # a vector may reach past the last child
    trees = np.zeros(count, TREE)
    trees["root"] = np.arange(count) * stride
    trees["limit"] = trees["root"] + (capacity - kind.most_children)
    nodes = spare if spare and len(spare.action) >= count * stride else _new_nodes(count * stride)
    table = Transpositions.for_up_to(capacity // _NODES_AN_ENTRY * expands_all)
    corrections = np.zeros(SLOTS * expands_all, np.float32)
    return Forest(nodes, trees, np.zeros(count, kind.start.dtype), table, corrections)


def _new_nodes(count: int) -> Nodes:
    dtypes = (np.uint8, np.uint8, np.uint32, np.int32, np.float32, np.float32, np.uint8, np.uint8)
    arrays = [np.empty(count, dtype) for dtype in (*dtypes, np.float32, ESTIMATE)]
    return Nodes._make([*arrays, arrays[Nodes._fields.index("prior")]])


@kernel
def reset_trees(forest: Forest, positions: Array, budget: int) -> None:
    """Clear a tree for each of `positions`, and leave any other trees idle."""
    transpositions.clear(forest.transpositions)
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
    return tree.free <= tree.limit


@inline
def add_children(nodes: Nodes, tree: Record, node: Int, position: Record) -> None:
    attach_children(nodes, tree, node, legal_moves(position, nodes.action[tree.free :]))


@inline
def attach_children(nodes: Nodes, tree: Record, node: Int, count: int) -> None:
    """The next free nodes, whose actions are already written, become its children."""
    first = tree.free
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
def tagged_scores(nodes: Nodes, node: Int, offset: int, scores: Any) -> Any:
    """A vector of the scores of the children from `offset` on, each marked with its number."""
    real = simd.first_lanes(scores, nodes.child_count[node] - offset, WORST)
    return simd.tagged(real, offset, _tag_mask(nodes, node))


@inline
def best_tag(nodes: Nodes, node: Int, scores: Any) -> Int:
    """The number of the child with the highest of some `tagged_scores`."""
    return simd.tag_of(simd.largest(scores), _tag_mask(nodes, node))


@inline
def best_among_children(nodes: Nodes, node: Int, numbers: Array) -> Int:
    """The number of the child with the highest of `numbers`, or one within 0.002% of it."""
    first = nodes.first_child[node]
    top = tagged_scores(nodes, node, 0, simd.load(numbers, first, LANES))
    for offset in range(LANES, nodes.child_count[node], LANES):
        more = simd.load(numbers, first + offset, LANES)
        top = simd.maximum(top, tagged_scores(nodes, node, offset, more))
    return best_tag(nodes, node, top)


@inline
def _tag_mask(nodes: Nodes, node: Int) -> Int:
    return np.int64(nodes.child_count[node]) | 127


@inline
def extend(path: Record, node: Int) -> None:
    path.nodes[path.length] = node
    path.length += 1


@inline
def update_means(nodes: Nodes, path: Record, value: float) -> None:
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
def proven_result(nodes: Nodes, node: Int) -> int:
    """1 for a proven win, -1 for a proven loss, and otherwise 0."""
    return int(nodes.value[node]) if nodes.status[node] == PROVEN else 0


@inline
def best_child(nodes: Nodes, node: Int, visit_bonus: float) -> Int:
    """The child with the best value + `visit_bonus` * ln(1 + visits), unless proofs know better.

    With BY_VISITS it is the most visited one. Ties go by value, then by prior.
    """
    best, best_rank = -1, (-2, 0.0, np.float32(0), np.float32(0))
    for child in children(nodes, node):
        merit = float(nodes.visits[child])
        if visit_bonus != BY_VISITS:
            is_known = merit > 0 or nodes.status[child] == PROVEN
            merit = nodes.value[child] + visit_bonus * math.log(1 + merit) if is_known else WORST
        rank: Any = (proven_result(nodes, child), merit, nodes.value[child], nodes.prior[child])
        if rank > best_rank:
            best, best_rank = child, rank
    return best


@inline
def cost_index(nodes: Nodes, tree: Record, node: Int) -> Int:
    """Where in `draw_costs` the root, or one of its children, has its entry."""
    return 0 if node == tree.root else 1 + np.int64(node) - np.int64(nodes.first_child[tree.root])


@inline
def move_value(nodes: Nodes, tree: Record, child: Int) -> float:
    """What the move to a child of the root is worth to the mover, with a draw counting 0.

    Contempt is added back rightly only if all the tree's simulations came after `reset_trees`.
    """
    if nodes.status[child] == PROVEN:
        return float(proven_result(nodes, child))
    if nodes.visits[child]:
        value = (
            nodes.value[child]
            + tree.draw_costs[cost_index(nodes, tree, child)] / nodes.visits[child]
        )
    else:
        value = tree.draw_costs[0] - nodes.value[tree.root]
    return min(max(float(value), -1.0), 1.0)


@inline
def write_visit_shares(nodes: Nodes, root: Int, best: Int, shares: Array) -> None:
    """Each action's share of the visits, less those of moves proven worse than the `best` child."""
    for action in range(len(shares)):
        shares[action] = 0
    total = 0.0
    for child in children(nodes, root):
        if proven_result(nodes, child) < proven_result(nodes, best):
            continue
        share = nodes.visits[child] if nodes.visits[best] else nodes.prior[child]
        shares[nodes.action[child]] = share
        total += share
    for action in range(len(shares)):
        shares[action] /= total


@kernel
def write_move_values(forest: Forest, index: int, expands_all: bool, values: Array) -> None:
    """Write the value of each move that has one. `AllChildren` gives one before the first visit."""
    nodes, tree = forest.nodes, forest.trees[index]
    for child in children(nodes, tree.root):
        if nodes.visits[child] or nodes.status[child] == PROVEN:
            values[nodes.action[child]] = move_value(nodes, tree, child)
        elif expands_all:
            values[nodes.action[child]] = nodes.value[child]


@kernel
def summarise(
    forest: Forest, index: int, visit_bonus: float, shares: Array, line: Array
) -> tuple[float, int]:
    """Write one tree's visit shares and its best line. Return its value, and the line's length."""
    nodes, tree = forest.nodes, forest.trees[index]
    best = node = best_child(nodes, tree.root, visit_bonus)
    write_visit_shares(nodes, tree.root, best, shares)
    line[0], length = nodes.action[best], 1
    while nodes.child_count[node] and nodes.visits[node] > 1:
        node = best_child(nodes, node, visit_bonus)
        line[length] = nodes.action[node]
        length += 1
    return move_value(nodes, tree, best), length
