"""PUCT over many trees at once, for a network that is only fast on large batches."""

from typing import NamedTuple, Protocol

import numpy as np

from algorithms.search import one_leaf, puct
from algorithms.search.budget import check_cancelled
from algorithms.search.tree import OPEN, PATH, Forest, Nodes
from uttt_env.errors import Failure
from uttt_env.games import board_class
from uttt_env.games.operations import observe
from uttt_env.kernels.compiler import Array, Record, inline, kernel


class Model(Protocol):
    """See `TorchModel`."""

    def reserve(self, rows: int) -> tuple[Array, Array]: ...

    def evaluate(self, rows: int) -> None: ...


class _Batch(NamedTuple):
    """Simulations that wait for the network, one a row."""

    trees: Array  # int64 [row]: whose it is
    paths: Array  # PATH [row]
    leaves: Array  # the game's records [row]
    observations: Array  # int8 [row, ...]
    answers: Array  # float32 [row]: the logits, and then the value


class BatchedEvaluator:
    """With one leaf a tree, this builds the very tree that the in-kernel search would.

    With more, a waiting leaf counts as a loss for the time being, which steers the next one
    elsewhere. An evaluator serves one thread. Several keep a GPU busy: while one waits for its
    batch, the others descend their trees.
    """

    def __init__(self, game: str, model: Model, leaves: int = 1) -> None:
        self.game = game
        self.evaluated = 0  # leaves so far
        self._model, self._leaves = model, leaves
        self._batch = self._new_batch(leaves)

    def search(self, forest: Forest, settings: puct.Settings) -> None:
        if len(self._batch.trees) < len(forest.trees) * self._leaves:
            self._batch = self._new_batch(len(forest.trees) * self._leaves)
        rows = 0
        while rows := _advance(forest, settings, self._batch, rows, self._leaves):
            self._model.evaluate(rows)
            self.evaluated += rows
            if not np.isfinite(self._batch.answers[:rows]).all():
                raise Failure("the network's output is not finite")
            check_cancelled()

    def _new_batch(self, rows: int) -> _Batch:
        leaves = np.zeros(rows, board_class(self.game).start.dtype)
        return _Batch(np.zeros(rows, int), np.zeros(rows, PATH), leaves, *self._model.reserve(rows))


@kernel
def _advance(forest: Forest, settings: puct.Settings, batch: _Batch, rows: int, width: int) -> int:
    """Take in `rows` answers, refill the batch with up to `width` leaves a tree, and count."""
    for row in range(rows):
        path, answer = batch.paths[row], batch.answers[row]
        one_leaf.expand(forest, batch.trees[row], settings, path, batch.leaves[row], answer)
        tree, value, draw = forest.trees[batch.trees[row]], -answer[-1], puct.UNKNOWN_DRAW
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
