"""PUCT with a network that is evaluated inside the search's own kernel."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from algorithms.networks.checkpoint import Network
from algorithms.search import all_children, one_leaf, puct
from algorithms.search.budget import check_cancelled
from algorithms.search.tree import CHILD_ROOM, PATH, Forest, has_room
from uttt_env.games import board_class
from uttt_env.games.operations import MAX_ACTIONS
from uttt_env.kernels.compiler import Array, Record, kernel, operation
from uttt_env.kernels.intrinsics import scratch

_SLICE = 20_000  # leaves between looks at Ctrl-C


@operation
def evaluate(weights: Any, position: Record, logits: Array) -> tuple[Any, Any]:
    """Write the legal moves' logits. Return the value for the mover, and the chance of a draw."""
    raise NotImplementedError


@operation
def evaluate_children(
    weights: Any, position: Record, actions: Array, after: Array, values: Array, draws: Array
) -> None:
    """Write the value and draw chance of each undecided position `after` one of `actions`."""
    raise NotImplementedError


@operation
def write_policy(weights: Any, position: Record, logits: Array) -> None:
    """Write the legal moves' logits alone."""
    raise NotImplementedError


class KernelEvaluator(ABC):
    """A subclass turns a network into weights whose type has a body for `evaluate`."""

    def __init__(self, network: Network) -> None:
        self.game, self._network = network.game, network
        self._load()

    @abstractmethod
    def _load(self) -> None: ...

    @abstractmethod
    def _weights(self) -> Any:
        """For one call."""

    def search(self, forest: Forest, settings: puct.Settings) -> None:
        weights, paths = self._weights(), np.empty(1, PATH)
        positions = np.empty(1 + MAX_ACTIONS, forest.positions.dtype)
        search = _SEARCHES[type(settings.expansion)]
        while not search(forest, settings, weights, paths, positions):
            check_cancelled()

    def evaluate(self, positions: Array) -> tuple[Array, Array, Array]:
        """Each position's logits, which are 0 for illegal moves, its value, and its draw chance."""
        logits = np.zeros((len(positions), board_class(self.game).num_actions), np.float32)
        values, draws = np.empty((2, len(positions)), np.float32)
        _evaluate_all(self._weights(), positions, logits, values, draws)
        return logits, values, draws

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._network,)  # far smaller than the tables made from it


@kernel
def _evaluate_all(
    weights: Any, positions: Array, logits: Array, values: Array, draws: Array
) -> None:
    for row, position in enumerate(positions):
        values[row], draws[row] = evaluate(weights, position, logits[row])


@kernel
def _search_one_leaf(
    forest: Forest, settings: puct.Settings, weights: Any, paths: Array, leaf: Array
) -> bool:
    """Search the trees in turn, for one slice. Return whether all are done."""
    logits, path = scratch(MAX_ACTIONS, np.float32), paths[0]
    allowance = _SLICE
    for index, tree in enumerate(forest.trees):
        while puct.is_searching(forest.nodes, tree):
            if puct.descend(forest, index, settings, path, leaf):
                value, draw = evaluate(weights, leaf[0], logits)
                one_leaf.expand(forest, index, settings, path, leaf[0], logits)
                puct.backup(forest.nodes, tree, settings, path, -value, draw)
            allowance -= 1
            if not allowance:
                return False
    return True


@kernel
def _search_all_children(
    forest: Forest, settings: puct.Settings, weights: Any, paths: Array, positions: Array
) -> bool:
    """The same for `AllChildren`. A tree that is full stops there."""
    nodes, path, logits = forest.nodes, paths[0], scratch(MAX_ACTIONS, np.float32)
    listed = all_children.Children(
        positions[1:],
        scratch(CHILD_ROOM, np.float32),
        scratch(CHILD_ROOM, np.float32),
        scratch(CHILD_ROOM, np.float32),
        scratch(CHILD_ROOM, np.float32),
    )
    leaf, allowance = positions[0], _SLICE
    for index, tree in enumerate(forest.trees):
        while puct.is_searching(nodes, tree) and has_room(tree):
            is_open = puct.descend(forest, index, settings, path, positions)
            is_root = not puct.is_below_root(path)
            if is_root:
                all_children.start_tree(forest)
            if is_open and not all_children.is_transposition(forest, tree, settings, path, leaf):
                actions = nodes.action[tree.free :]
                count = all_children.list_children(leaf, is_root, actions, listed)
                after = listed.positions[:count]
                evaluate_children(weights, leaf, actions, after, listed.values, listed.draws)
                if settings.expansion.policy_weight:
                    write_policy(weights, leaf, logits)
                all_children.expand_and_backup(forest, tree, settings, path, listed, count, logits)
            allowance -= 1
            if not allowance:
                return False
    return True


_SEARCHES = {one_leaf.OneLeaf: _search_one_leaf, all_children.AllChildren: _search_all_children}
