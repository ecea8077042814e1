"""Textbook UCT (Kocsis and Szepesvári, 2006): one new node and one playout a simulation."""

import math
from typing import Any, NamedTuple

import numpy as np

from algorithms.search.tree import (
    LANES,
    Forest,
    Nodes,
    add_children,
    best_tag,
    extend,
    has_room,
    tagged_scores,
    update_means,
)
from uttt_env.games.operations import ONGOING, outcome, play, random_result
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline, kernel, operation
from uttt_env.kernels.intrinsics import copy_of
from uttt_env.kernels.rng import random_below


@operation
def play_out(playout: Any, position: Record, rng: Array) -> float:
    """Play on in place, and return the result for player 0. The type of `playout` says how."""
    raise NotImplementedError


class RandomPlayout(NamedTuple):
    """Uniformly random moves to the end of the game."""


@play_out.implement(RandomPlayout)
def _play_out_randomly(playout: Any, position: Record, rng: Array) -> float:
    position.result = random_result(position, rng)
    return float(outcome(position, 0))


@kernel
def search(
    forest: Forest, paths: Array, simulations: int, exploration: float, playout: Any, rng: Array
) -> None:
    """Add `simulations` to the first tree. Once the tree is full, it only stops growing."""
    nodes, tree, path = forest.nodes, forest.trees[0], paths[0]
    for _ in range(simulations):
        position = copy_of(forest.positions[0])
        node = tree.root
        path.length = 0
        extend(path, node)
        while position.result == ONGOING:
            if not nodes.child_count[node]:
                if not has_room(tree):
                    break
                add_children(nodes, tree, node, position)
            node = _select(nodes, node, node == tree.root, exploration, rng)
            play(position, nodes.action[node])
            extend(path, node)
            if not nodes.visits[node]:
                break
        moved_last = 1 - position.to_move
        result = play_out(playout, position, rng)
        update_means(nodes, path, result if moved_last == 0 else -result)
        for visited in path.nodes[: path.length]:
            visits = np.float32(nodes.visits[visited])
            nodes.uncertainty[visited] = np.float32(1) / math.sqrt(visits)
    tree.simulations += simulations


@inline
def _select(nodes: Nodes, node: Int, is_root: bool, exploration: float, rng: Array) -> Int:
    """An untried child at random, or else the one with the highest upper confidence bound."""
    first, count = nodes.first_child[node], nodes.child_count[node]
    tried = nodes.visits[node] - (not is_root)  # a node's own first visit tries no child
    if tried < count:
        child, other = first + tried, first + tried + random_below(rng, count - tried)
        nodes.action[child], nodes.action[other] = nodes.action[other], nodes.action[child]
        return np.uint32(child)

    weight = np.float32(exploration) * math.sqrt(math.log(np.float32(tried)))
    best = _bounds(nodes, node, 0, weight)
    for offset in range(LANES, count, LANES):
        best = simd.maximum(best, _bounds(nodes, node, offset, weight))
    return np.uint32(first + best_tag(nodes, node, best))


@inline
def _bounds(nodes: Nodes, node: Int, offset: int, weight: Any) -> Any:
    """For one vector of children: value + exploration * √(ln(all visits) / visits)."""
    at = nodes.first_child[node] + offset
    bounds = simd.load(nodes.value, at, LANES) + simd.load(nodes.uncertainty, at, LANES) * weight
    return tagged_scores(nodes, node, offset, bounds)
