"""Gumbel search at the root (Danihelka et al., 2022), which learns from very few simulations.

The tree's noise holds Gumbel variates. They pick the moves to consider, and sequential halving then
spends the budget on the better half of those, again and again.
"""

import math
from typing import Any

import numpy as np

from algorithms.search.tree import Nodes, children, proven_result
from uttt_env.kernels.compiler import Array, Int, Record, inline, operation

_VISIT_OFFSET = 50  # c_visit


@operation
def completed_value(expansion: Any, nodes: Nodes, root: Int, child: Int) -> float:
    """What a child of the root is worth, whether or not it has been visited."""
    raise NotImplementedError


@inline
def add_logits(nodes: Nodes, tree: Record) -> None:
    """Once the root is expanded: from then on the noise holds each child's variate plus logit."""
    for index, child in enumerate(children(nodes, tree.root)):
        tree.noise[index] += _logit(nodes, child)


@inline
def select(nodes: Nodes, tree: Record, settings: Any) -> int:
    """The best of the root's children whose turn it is to be visited."""
    considered = min(settings.gumbel_moves, nodes.child_count[tree.root])
    due = _visits_due(considered, tree.budget, tree.simulations)
    return _best(nodes, tree, settings, due)


@inline
def choose(nodes: Nodes, tree: Record, settings: Any) -> int:
    """The child to play: the better of those that lasted through every halving."""
    return _best(nodes, tree, settings, _most_visits(nodes, tree.root))


@inline
def write_policy(nodes: Nodes, root: Int, settings: Any, policy: Array) -> None:
    """The improved policy: the softmax of each move's logit plus its scaled value."""
    for action in range(len(policy)):
        policy[action] = 0
    weight = _value_weight(nodes, root, settings)
    top, total = -np.inf, 0.0
    for child in children(nodes, root):
        top = max(top, _improved_logit(nodes, root, child, weight, settings))
    for child in children(nodes, root):
        share = math.exp(_improved_logit(nodes, root, child, weight, settings) - top)
        policy[nodes.action[child]] = share
        total += share
    for action in range(len(policy)):
        policy[action] /= total


@inline
def _visits_due(moves: int, budget: int, done: int) -> int:
    """How many visits the child that gets the next simulation should have had."""
    if moves == 1:
        return done
    phases = 1
    while 1 << phases < moves:
        phases += 1
    visits = 0
    while True:
        rounds = max(1, budget // (phases * moves))
        if done < rounds * moves:
            return visits + done // moves
        done -= rounds * moves
        visits += rounds
        moves = max(2, moves // 2)


@inline
def _best(nodes: Nodes, tree: Record, settings: Any, visits: int) -> int:
    """Among the children with as near to `visits` as there are, leaving out proven losses."""
    weight = _value_weight(nodes, tree.root, settings)
    best, best_rank = -1, (-np.inf, -np.inf)
    for index, child in enumerate(children(nodes, tree.root)):
        is_lost = proven_result(nodes, child) < 0
        distance = 1e18 if is_lost else float(abs(nodes.visits[child] - visits))
        if -distance >= best_rank[0]:
            value = completed_value(settings.expansion, nodes, tree.root, child)
            score = tree.noise[index] + weight * value
            if (-distance, score) > best_rank:
                best, best_rank = child, (-distance, score)
    return best


@inline
def _improved_logit(nodes: Nodes, root: Int, child: int, weight: float, settings: Any) -> float:
    return _logit(nodes, child) + weight * completed_value(settings.expansion, nodes, root, child)


@inline
def _logit(nodes: Nodes, child: int) -> float:
    return math.log(max(nodes.prior[child], np.float32(1e-30)))


@inline
def _value_weight(nodes: Nodes, root: Int, settings: Any) -> float:
    """Halved, since the paper's values span 0..1 and ours -1..1."""
    return (_VISIT_OFFSET + _most_visits(nodes, root)) * settings.gumbel_scale / 2


@inline
def _most_visits(nodes: Nodes, root: Int) -> int:
    most = 0
    for child in children(nodes, root):
        most = max(most, nodes.visits[child])
    return most
