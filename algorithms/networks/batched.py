"""PUCT over many trees at once, for a network that is only fast on large batches."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from algorithms.search import one_leaf, puct
from algorithms.search.budget import check_cancelled
from algorithms.search.tree import OPEN, PATH, Forest, Nodes
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.games.operations import observe
from uttt_env.games.states import trusted
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.kernels.intrinsics import prefetch

Model: TypeAlias = Callable[[Array], Any]  # from int8 observations to logits, values, and any more

LOWEST_LOGIT = -1e9  # a network may mask moves by itself, with -inf
_ROWS_AHEAD = 2


class _Batch(NamedTuple):
    """Simulations that wait for the network, one a row."""

    trees: Array  # int64 [row]: whose it is
    paths: Array  # PATH [row]
    leaves: Array  # the game's records [row]
    observations: Array  # int8 [row, ...]


class BatchedEvaluator:
    """With one leaf a tree, this builds the very tree that the in-kernel search would.

    With more, a waiting leaf counts as a loss for the time being, which steers the next one
    elsewhere. An evaluator serves one thread. Several keep a GPU busy: while one waits for its
    batch, the others descend their trees.
    """

    def __init__(self, game: str, model: Model, leaves: int = 1) -> None:
        self.game, self._kind = game, board_class(game)
        self._model, self._leaves = model, leaves
        self._batch = self._new_batch(leaves)

    def search(self, forest: Forest, settings: puct.Settings) -> None:
        if len(self._batch.trees) < len(forest.trees) * self._leaves:
            self._batch = self._new_batch(len(forest.trees) * self._leaves)
        logits, values = np.empty((0, 0), np.float32), np.empty(0, np.float32)
        while rows := _advance(forest, settings, self._batch, logits, values, self._leaves):
            logits, values = self._answer(self._batch.leaves, self._batch.observations[:rows])
            check_cancelled()

    def evaluate(self, positions: Array) -> tuple[Array, Array]:
        return self._answer(positions, trusted(self._kind, positions).observations())

    def _answer(self, positions: Array, observations: Array) -> tuple[Array, Array]:
        """The model's logits and values, checked, in new arrays."""
        outputs, rows = self._model(observations), len(observations)
        logits, values = checked_outputs(outputs, rows, self._kind.num_actions)
        logits = np.maximum(np.asarray(logits, np.float32), LOWEST_LOGIT, order="C")
        values = np.array(values, np.float32).ravel()
        if not (logits.max() < np.inf and np.isfinite(values).all()):
            row = (~(logits.max(axis=1) < np.inf) | ~np.isfinite(values)).argmax()
            what = "logits" if np.isfinite(values[row]) else "values"
            state = trusted(self._kind, positions)[int(row)]
            raise InputError(f"the network gave {what} that are not finite, for {state.notation()}")
        return logits, values

    def _new_batch(self, rows: int) -> _Batch:
        leaves = np.zeros(rows, self._kind.start.dtype)
        observations = np.zeros((rows, *self._kind.observation_shape), np.int8)
        return _Batch(np.zeros(rows, int), np.zeros(rows, PATH), leaves, observations)


def checked_outputs(outputs: Any, rows: int, actions: int) -> tuple[Any, Any]:
    """The first two things that a network returned, as arrays of any library, checked."""
    given = outputs[:2] if isinstance(outputs, tuple | list) else [outputs]
    shapes = [list(each.shape) if hasattr(each, "shape") else type(each).__name__ for each in given]
    if shapes not in ([[rows, actions], [rows]], [[rows, actions], [rows, 1]]):
        raise InputError(
            f"a network must return logits [batch, {actions}] and values [batch], but for a batch "
            f"of {rows} it returned {' and '.join(map(str, shapes))}"
        )
    return given[0], given[1]


@kernel
def _advance(
    forest: Forest, settings: puct.Settings, batch: _Batch, logits: Array, values: Array, width: int
) -> int:
    """Take in the batch's answers, refill it with up to `width` leaves a tree, and count them."""
    for row in range(len(values)):
        _prefetch_tree(forest, batch, min(row + _ROWS_AHEAD, len(values) - 1))
        path, tree = batch.paths[row], forest.trees[batch.trees[row]]
        one_leaf.expand(forest, batch.trees[row], settings, path, batch.leaves[row], logits[row])
        value, draw = -min(max(values[row], np.float32(-1)), np.float32(1)), puct.UNKNOWN_DRAW
        if width > 1:
            _replace_virtual_loss(
                forest.nodes,
                path,
                puct.apply_contempt(forest.nodes, tree, settings, path, value, draw),
            )
            puct.choose_ahead(forest.nodes, settings, path)
        else:
            puct.backup(forest.nodes, tree, settings, path, value, draw)

    row = 0
    for index, tree in enumerate(forest.trees):
        first = row
        while row < first + width and puct.is_searching(forest.nodes, tree):
            path, leaf = batch.paths[row], batch.leaves[row:]
            if not puct.descend(forest, index, settings, path, leaf):
                continue
            if _is_waiting(batch.paths[first:row], path):
                tree.simulations -= puct.is_below_root(path)
                break
            if width > 1:
                _add_virtual_loss(forest.nodes, path)
                puct.choose_ahead(forest.nodes, settings, path)
            observe(leaf[0], leaf[0].to_move, batch.observations[row])
            batch.trees[row] = index
            row += 1
    return row


@inline
def _prefetch_tree(forest: Forest, batch: _Batch, row: int) -> None:
    """The network has pushed the trees out of the cache, so ask early for what a row changes."""
    nodes, path = forest.nodes, batch.paths[row]
    for depth in range(path.length + 1):
        node = path.nodes[depth] if depth < path.length else forest.trees[batch.trees[row]].free
        for numbers in nodes.value, nodes.prior:
            prefetch(numbers[node:])
        for small in nodes.action, nodes.child_count, nodes.status, nodes.choice:
            prefetch(small[node:])
        prefetch(nodes.visits[node:])
        prefetch(nodes.first_child[node:])


@inline
def _is_waiting(waiting: Array, path: Record) -> bool:
    for other in waiting:  # noqa: SIM110
        if other.nodes[other.length - 1] == path.nodes[path.length - 1]:
            return True
    return False


@inline
def _add_virtual_loss(nodes: Nodes, path: Record) -> None:
    """Count a loss for whoever moved to each node. The root's value stays as it is."""
    for depth in range(path.length):
        node = path.nodes[depth]
        nodes.visits[node] += 1
        if nodes.status[node] == OPEN and depth:
            nodes.value[node] += (-1 - nodes.value[node]) / nodes.visits[node]


@inline
def _replace_virtual_loss(nodes: Nodes, path: Record, value: float) -> None:
    for depth in range(path.length - 1, -1, -1):
        node = path.nodes[depth]
        if nodes.status[node] == OPEN:
            virtual = -1 if depth else nodes.value[node]
            nodes.value[node] += (value - virtual) / nodes.visits[node]
        value = -value
