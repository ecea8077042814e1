"""What a batch of searches found, read off the roots of their trees."""

import math
from typing import NamedTuple

import numpy as np

from algorithms.search import gumbel
from algorithms.search.puct import Settings
from algorithms.search.tree import (
    OPEN,
    Forest,
    Nodes,
    best_child,
    children,
    move_value,
    proven_result,
    write_move_values,
    write_visit_shares,
)
from uttt_env.kernels.compiler import Array, Int, inline, kernel
from uttt_env.kernels.rng import random_fraction


class SearchResult(NamedTuple):
    """A row for each position. Values are for its mover, and a finished game's row is zeros."""

    actions: Array  # int64: the move to play
    policies: Array  # float32 [position, action]: the visits' shares, or Gumbel's improved policy
    values: Array  # float32: that of the best move
    action_values: Array  # float32 [position, action]: NaN if illegal, or not looked at
    visits: Array  # int32 [position, action]

    @classmethod
    def zeros(cls, count: int, num_actions: int) -> "SearchResult":
        shape = count, num_actions
        return cls(
            np.zeros(count, np.int64),
            np.zeros(shape, np.float32),
            np.zeros(count, np.float32),
            np.zeros(shape, np.float32),
            np.zeros(shape, np.int32),
        )


@kernel
def write_results(
    forest: Forest,
    settings: Settings,
    expands_all: bool,
    move_noise: float,
    rngs: Array,
    rows: Array,
    found: SearchResult,
) -> None:
    """Fill one of the `rows` of `found` from each tree. `rngs` has a generator for each row."""
    nodes = forest.nodes
    for index, row in enumerate(rows):
        tree, action_values = forest.trees[index], found.action_values[row]
        for action in range(len(action_values)):
            action_values[action] = np.nan
        write_move_values(forest, index, expands_all, action_values)
        for child in children(nodes, tree.root):
            found.visits[row, nodes.action[child]] = nodes.visits[child]

        chosen = best_child(nodes, tree.root, settings.visit_bonus)
        found.values[row] = move_value(nodes, tree, chosen)
        if settings.gumbel_moves and nodes.status[tree.root] == OPEN:
            gumbel.write_policy(nodes, tree.root, settings.gumbel_scale, found.policies[row])
            chosen = gumbel.choose(nodes, tree, settings.gumbel_scale)
        else:
            write_visit_shares(nodes, tree.root, chosen, found.policies[row])
            if move_noise and nodes.status[tree.root] == OPEN:
                bonus, rng = min(settings.visit_bonus, 1.0), rngs[row:]
                chosen = _best_with_noise(
                    nodes, tree.root, chosen, action_values, bonus, move_noise, rng
                )
        found.actions[row] = nodes.action[chosen]


@inline
def _best_with_noise(
    nodes: Nodes, root: Int, best: Int, values: Array, visit_bonus: float, noise: float, rng: Array
) -> Int:
    """The child that looks best with Gumbel noise on its value, among those that have one."""
    best_merit = -np.inf
    for child in children(nodes, root):
        merit = values[nodes.action[child]] + visit_bonus * math.log(1 + nodes.visits[child])
        merit -= noise * math.log(-math.log(random_fraction(rng)))
        if merit > best_merit and proven_result(nodes, child) >= 0:
            best, best_merit = child, merit
    return best
