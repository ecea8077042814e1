"""The roots of a batch of searches: the noise that they start with, and their results."""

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
from uttt_env.games.operations import MAX_ACTIONS, legal_moves
from uttt_env.kernels.compiler import Array, Int, inline, kernel
from uttt_env.kernels.intrinsics import scratch
from uttt_env.kernels.rng import random_gumbel, random_log_gamma, split_rng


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


class Noise(NamedTuple):
    """Each row of a batch draws its own, so it does not matter how the rows are shared out."""

    seed: np.uint64
    alpha: float  # of the Dirichlet noise in the priors
    move_scale: float  # of the Gumbel noise on the values that choose the move


@kernel
def write_noise(forest: Forest, is_gumbel: bool, noise: Noise, rows: Array) -> None:
    """Give each tree a variate for each legal move: Gumbel's, or gamma up to a common factor."""
    rng, actions = scratch(1, np.uint64), scratch(MAX_ACTIONS, np.uint8)
    for index, row in enumerate(rows):
        split_rng(rng, noise.seed, 2 * row)
        variates = forest.trees[index].noise[: legal_moves(forest.positions[index], actions)]
        top = -np.inf
        for move in range(len(variates)):
            variates[move] = random_gumbel(rng) if is_gumbel else random_log_gamma(rng, noise.alpha)
            top = max(top, variates[move])
        for move in range(0 if is_gumbel else len(variates)):
            variates[move] = math.exp(variates[move] - top)


@kernel
def write_results(
    forest: Forest,
    settings: Settings,
    expands_all: bool,
    noise: Noise,
    rows: Array,
    found: SearchResult,
) -> None:
    """Fill one of the `rows` of `found` from each tree."""
    nodes, rng = forest.nodes, scratch(1, np.uint64)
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
            gumbel.write_policy(nodes, tree.root, settings, found.policies[row])
            chosen = gumbel.choose(nodes, tree, settings)
        else:
            write_visit_shares(nodes, tree.root, chosen, found.policies[row])
            if noise.move_scale and nodes.status[tree.root] == OPEN:
                split_rng(rng, noise.seed, 2 * row + 1)
                bonus, scale = min(settings.visit_bonus, 1.0), noise.move_scale
                chosen = _with_noise(nodes, tree.root, chosen, action_values, bonus, scale, rng)
        found.actions[row] = nodes.action[chosen]


@inline
def _with_noise(
    nodes: Nodes, root: Int, best: Int, values: Array, visit_bonus: float, noise: float, rng: Array
) -> Int:
    """The child that looks best with Gumbel noise on its value, among those that have one."""
    best_merit = -np.inf
    for child in children(nodes, root):
        merit = values[nodes.action[child]] + visit_bonus * math.log(1 + nodes.visits[child])
        merit += noise * random_gumbel(rng)
        if merit > best_merit and proven_result(nodes, child) >= 0:
            best, best_merit = child, merit
    return best
