"""AlphaZero's search: `descend` to a leaf, expand it with a network's answer, and `backup`.

There are two ways to expand, each with its own settings, its own value for a move that is not yet
tried, and its own backup: `one_leaf.py` and `all_children.py`.
Wins, draws and losses that the tree proves are backed up as exact values, and a search ends early
once its root is proven. With contempt, a draw counts a little against the mover at the root, who
then keeps the game open where that costs little.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from algorithms.search import gumbel
from algorithms.search.tree import (
    BY_VISITS,
    CHILD_ROOM,
    LANES,
    OPEN,
    PROVEN,
    WORST,
    Forest,
    Nodes,
    best_tag,
    children,
    cost_index,
    extend,
    proven_result,
    tagged_scores,
)
from uttt_env.games.operations import ONGOING, evident_result, outcome, play
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline, operation
from uttt_env.kernels.intrinsics import call_at, copy_of, prefetch, scratch

UNKNOWN_DRAW = 0.5  # the chance of a draw, for a network that does not estimate it
LOST_PRIOR = -1e12  # so a move that is proven to lose is not chosen while there is another


class Settings(NamedTuple):
    expansion: Any  # OneLeaf or AllChildren, with its own settings
    exploration: float = 1.0  # c_puct
    noise_fraction: float = 0.0  # the share of the root's prior that the tree's noise replaces
    gumbel_moves: int = 0  # above 0, the root runs sequential halving over this many moves
    gumbel_scale: float = 1.0  # c_scale
    contempt: float = 0.0  # what a draw costs the mover at the root: less than a loss, which is 1
    visit_bonus: float = BY_VISITS  # play the best value + this * ln(1 + visits)
    rule: int = 0  # the address of a user's own rule (`selection.py`), in place of PUCT's formula
    fault: int = 0  # the address where that rule notes a failure


@operation
def leaf_result(expansion: Any, position: Record) -> Int:
    """The `result` of best play, where the network need not be asked, and otherwise ONGOING."""
    raise NotImplementedError


@operation
def update_path(expansion: Any, nodes: Nodes, path: Record, value: float) -> None:
    """Count a visit to each node on a path, with the `value` for whoever moved into the leaf."""
    raise NotImplementedError


@operation
def child_values(expansion: Any, nodes: Nodes, node: Int, at: Int, visits: Any) -> Any:
    """A vector of what the children from `at` on are worth, whether or not they have `visits`."""
    raise NotImplementedError


@operation
def prefetch_children(expansion: Any, nodes: Nodes, first: Int) -> None:
    """Ask for whatever else `update_path` will read of a node's children."""
    raise NotImplementedError


@inline
def is_searching(nodes: Nodes, tree: Record) -> bool:
    """Evaluating the root is not counted, so a budget of 0 gives the network's own answer."""
    if not nodes.child_count[tree.root]:
        return tree.budget >= 0
    return tree.simulations < tree.budget and nodes.status[tree.root] == OPEN


@inline
def descend(forest: Forest, index: int, settings: Settings, path: Record, leaf: Array) -> bool:
    """Start a simulation, leaving its last position in `leaf[0]`. Return if that needs a value.

    If it does not, its value is known and has been backed up.
    """
    nodes, tree = forest.nodes, forest.trees[index]
    leaf[0] = forest.positions[index]
    position, node = leaf[0], tree.root
    path.length = 0
    extend(path, node)
    if nodes.child_count[node]:
        _select_at_root(nodes, tree, settings, position)
    while nodes.child_count[node] and nodes.status[node] == OPEN:
        first = nodes.first_child[node]
        prefetch(nodes.visits[first:])  # for the way back, while the network works
        prefetch(nodes.value[first:])
        prefetch(nodes.prior[first:])
        prefetch_children(settings.expansion, nodes, first)
        if nodes.prior[first + nodes.choice[node]] < 0:  # since lost, by way of another parent
            nodes.choice[node] = select(nodes, node, settings)
        node = np.uint32(first + nodes.choice[node])
        play(position, nodes.action[node])
        extend(path, node)
    tree.simulations += is_below_root(path)

    result = proven_result(nodes, node)  # perhaps through another parent, so it is proven again
    if nodes.status[node] == OPEN:
        if is_below_root(path):
            position.result = leaf_result(settings.expansion, position)  # the leaf is a copy
        if position.result == ONGOING:
            return True
        result = outcome(position, 1 - position.to_move)
    prove(nodes, path, result, settings)
    backup(nodes, tree, settings, path, result, 1 - abs(result))
    return False


@inline
def is_below_root(path: Record) -> bool:
    """Whether the path has left the position that is being searched."""
    return path.length > 1


@inline
def backup(
    nodes: Nodes, tree: Record, settings: Settings, path: Record, value: Any, draw: Any
) -> None:
    """End a simulation with the `value` for whoever moved into the leaf, and a `draw`'s chance."""
    value = apply_contempt(nodes, tree, settings, path, value, draw)
    update_path(settings.expansion, nodes, path, value)
    choose_ahead(nodes, settings, path)


@inline
def apply_contempt(
    nodes: Nodes, tree: Record, settings: Settings, path: Record, value: Any, draw: Any
) -> float:
    """Return the `value` with contempt, and note the cost under the path's first move."""
    draw = min(draw, 1 - abs(value))
    first_move = path.nodes[min(1, path.length - 1)]
    tree.draw_costs[cost_index(nodes, tree, first_move)] += settings.contempt * draw
    return value + draw * draw_value(settings, path)


@inline
def note_usual_draw_cost(nodes: Nodes, tree: Record, path: Record) -> None:
    """For a value that already has contempt in it, at a cost that is no longer known."""
    first_move = path.nodes[1]
    tree.draw_costs[cost_index(nodes, tree, first_move)] *= 1 + 1 / max(nodes.visits[first_move], 1)


@inline
def choose_ahead(nodes: Nodes, settings: Settings, path: Record) -> None:
    """Choose the next child of each node on a path, once their statistics have changed.

    On the way down, each level would wait for the one above. Here the processor overlaps them.
    Another parent of the same children keeps its older choice for one more visit.
    """
    for node in path.nodes[: path.length]:
        if nodes.child_count[node]:
            nodes.choice[node] = select(nodes, node, settings)


@inline
def normalise_priors(nodes: Nodes, tree: Record, settings: Settings, node: Int) -> None:
    """Turn the logits that stand as the children's priors into probabilities, with root noise."""
    first, count = nodes.first_child[node], nodes.child_count[node]
    top = largest_among_children(nodes, node, nodes.prior)
    total = np.float32(0)
    for offset in range(0, count, LANES):
        shifted = simd.load(nodes.prior, first + offset, LANES) - top
        weights = simd.exp(simd.first_lanes(shifted, count - offset, 0))
        simd.store(nodes.prior, first + offset, weights)
        total += simd.total(simd.first_lanes(weights, count - offset, 0))
    for at in range(first, first + count, LANES):
        simd.store(nodes.prior, at, simd.load(nodes.prior, at, LANES) / total)

    if node == tree.root and settings.noise_fraction:
        _add_noise(nodes, tree, settings.noise_fraction)
    if node == tree.root and settings.gumbel_moves:
        gumbel.add_logits(nodes, tree)


@inline
def largest_among_children(nodes: Nodes, node: Int, numbers: Array) -> Any:
    first, count = nodes.first_child[node], nodes.child_count[node]
    top = simd.first_lanes(simd.load(numbers, first, LANES), count, WORST)
    for offset in range(LANES, count, LANES):
        more = simd.first_lanes(simd.load(numbers, first + offset, LANES), count - offset, WORST)
        top = simd.maximum(top, more)
    return simd.largest(top)


@inline
def _select_at_root(nodes: Nodes, tree: Record, settings: Settings, position: Record) -> None:
    """Take an immediate win, or Gumbel's choice, in place of the usual child."""
    root, first = tree.root, nodes.first_child[tree.root]
    if not tree.simulations and evident_result(position) == position.to_move:
        nodes.choice[root] = _winning_child(nodes, root, position) - first
    elif settings.gumbel_moves:
        nodes.choice[root] = gumbel.select(nodes, tree, settings) - first


@inline
def _winning_child(nodes: Nodes, node: Int, position: Record) -> int:
    """An evident win is proven without its move, which the priors alone might never try."""
    for child in children(nodes, node):
        after = copy_of(position)
        play(after, nodes.action[child])
        if after.result == position.to_move:
            break
    return child


@inline
def select(nodes: Nodes, node: Int, settings: Settings) -> Int:
    """The child with the highest value + exploration * prior * √(all visits) / (1 + visits)."""
    if settings.rule:
        return _select_by_rule(nodes, node, settings)
    weight = np.float32(settings.exploration) * math.sqrt(np.float32(nodes.visits[node]))
    best = _scores(nodes, settings, node, 0, weight)
    for offset in range(LANES, nodes.child_count[node], LANES):
        best = simd.maximum(best, _scores(nodes, settings, node, offset, weight))
    return best_tag(nodes, node, best)


@inline
def _scores(nodes: Nodes, settings: Settings, node: Int, offset: int, weight: Any) -> Any:
    at = nodes.first_child[node] + offset
    visits = simd.to_float(simd.load(nodes.visits, at, LANES))
    values = child_values(settings.expansion, nodes, node, at, visits)
    scores = values + simd.load(nodes.prior, at, LANES) * weight / (visits + 1.0)
    return tagged_scores(nodes, node, offset, scores)


@inline
def _select_by_rule(nodes: Nodes, node: Int, settings: Settings) -> Int:
    first, count = nodes.first_child[node], nodes.child_count[node]
    values = scratch(CHILD_ROOM, np.float32)
    for offset in range(0, count, LANES):
        at = first + offset
        visits = simd.to_float(simd.load(nodes.visits, at, LANES))
        simd.store(values, offset, child_values(settings.expansion, nodes, node, at, visits))
    statistics = values, nodes.prior[first:], nodes.visits[first:], count, nodes.visits[node]
    return np.uint32(call_at(settings.rule, (*statistics, settings.fault)))


@inline
def draw_value(settings: Settings, path: Record) -> float:
    """For whoever moved into the leaf: on a path of even length, the mover at the root."""
    return settings.contempt if path.length & 1 else -settings.contempt


@inline
def prove(nodes: Nodes, path: Record, result: int, settings: Settings) -> None:
    """Fix the value of a decided game, and of each ancestor that this settles."""
    value = np.float32(result if result else draw_value(settings, path))
    for depth in range(path.length - 1, -1, -1):
        node = path.nodes[depth]
        nodes.status[node] = PROVEN
        nodes.value[node] = value
        if depth == 0:
            return
        if value == -1:
            nodes.prior[node] = LOST_PRIOR
        if value < 1:
            for sibling in children(nodes, path.nodes[depth - 1]):
                if nodes.status[sibling] == OPEN:
                    return
                value = max(value, nodes.value[sibling])
        value = -value


@inline
def _add_noise(nodes: Nodes, tree: Record, fraction: float) -> None:
    """The tree's noise holds gamma variates, so its shares are a Dirichlet sample."""
    total = 1e-30
    for index in range(nodes.child_count[tree.root]):
        total += tree.noise[index]
    for index, child in enumerate(children(nodes, tree.root)):
        nodes.prior[child] += fraction * (tree.noise[index] / total - nodes.prior[child])
