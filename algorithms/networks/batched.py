"""PUCT over many trees at once, for a network that is only fast on large batches."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np

from algorithms.search import puct
from algorithms.search.budget import check_cancelled
from algorithms.search.tree import OPEN, PATH, Forest, Nodes, back_up
from uttt_env.games import board_class
from uttt_env.games.operations import observe
from uttt_env.kernels.compiler import Array, Record, inline, kernel

_TREES_PER_THREAD = 256  # fewer are quicker done than handed over
_IDLE = -1


class Model(Protocol):
    """See `TorchModel`."""

    is_asynchronous: bool

    def new_buffer(self, shape: tuple[int, ...], dtype: type) -> Array: ...

    def submit(self, observations: Array, rows: Array, answers: Array) -> Callable[[], None]: ...


class _Slots(NamedTuple):
    """Simulations that wait for the network. Each tree has the same number of slots, in a row."""

    paths: Array  # PATH [slot]
    leaves: Array  # the game's records [slot]
    observations: Array  # int8 [slot, row, col, plane]
    rows: Array  # int64 [slot]: its row of `answers`, or _IDLE
    answers: Array  # float32 [row]: the logits, and then the value


class BatchedEvaluator:
    """With one leaf a tree, this builds the very tree that the in-kernel search would.

    With more, a waiting leaf counts as a loss for the time being, which steers the next one
    elsewhere. With a GPU the trees form two halves, and one descends while the other is evaluated.
    """

    def __init__(self, game: str, model: Model, leaves: int = 1, threads: int = 1) -> None:
        self.game = game
        self.evaluated = 0  # leaves so far
        self._model, self._leaves, self._threads = model, leaves, threads
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None
        self._slots: list[_Slots] = []

    def search(self, forest: Forest, settings: puct.Settings) -> None:
        count = len(forest.trees)
        parts = 2 if self._model.is_asynchronous and count >= 2 * _TREES_PER_THREAD else 1
        size = -(-count // parts)
        if len(self._slots) < parts or len(self._slots[0].rows) < size * self._leaves:
            self._slots = [self._new_slots(size * self._leaves) for _ in range(parts)]

        queue: deque[tuple[Forest, _Slots, Callable[[], None]]] = deque()
        for part, slots in enumerate(self._slots[:parts]):
            chosen = slice(part * size, (part + 1) * size)
            slots.rows.fill(_IDLE)
            half = Forest(forest.nodes, forest.trees[chosen], forest.positions[chosen])
            queue.append((half, slots, lambda: None))
        while queue:
            check_cancelled()
            half, slots, wait = queue.popleft()
            wait()
            self._advance(half, settings, slots)
            waiting = np.flatnonzero(slots.rows != _IDLE)
            if len(waiting):
                slots.rows[waiting] = np.arange(len(waiting))
                self.evaluated += len(waiting)
                used = slots.observations[: len(half.trees) * self._leaves]
                queue.append((half, slots, self._model.submit(used, waiting, slots.answers)))

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def _new_slots(self, count: int) -> _Slots:
        kind = board_class(self.game)
        return _Slots(
            np.zeros(count, PATH),
            np.zeros(count, kind.start.dtype),
            self._model.new_buffer((count, *kind.observation_shape), np.int8),
            np.full(count, _IDLE),
            self._model.new_buffer((count, kind.num_actions + 1), np.float32),
        )

    def _advance(self, forest: Forest, settings: puct.Settings, slots: _Slots) -> None:
        count = len(forest.trees)
        share = max(_TREES_PER_THREAD, -(-count // self._threads))

        def advance(start: int) -> None:
            _advance(forest, settings, slots, self._leaves, start, min(count, start + share))

        run = self._pool.map if self._pool and share < count else map
        list(run(advance, range(0, count, share)))


@kernel
def _advance(
    forest: Forest, settings: puct.Settings, slots: _Slots, width: int, start: int, stop: int
) -> None:
    """For each tree from `start` to `stop`, take in its answers and find its next leaves."""
    for index in range(start, stop):
        first = index * width
        for slot in range(first, first + width):
            if slots.rows[slot] != _IDLE:
                _take_answer(forest, index, settings, slots, slot, width > 1)

        tree, slot = forest.trees[index], first
        while slot < first + width and puct.is_searching(forest.nodes, tree):
            path, leaf = slots.paths[slot], slots.leaves[slot:]
            if not puct.descend(forest, index, settings, path, leaf):
                continue
            if _is_waiting(slots.paths[first:slot], path):
                tree.simulations -= path.length > 1
                break
            if width > 1:
                _pretend_loss(forest.nodes, path)
            observe(leaf[0], leaf[0].to_move, slots.observations[slot])
            slots.rows[slot] = 0
            slot += 1


@inline
def _take_answer(
    forest: Forest, index: int, settings: puct.Settings, slots: _Slots, slot: int, pretended: bool
) -> None:
    path, answer = slots.paths[slot], slots.answers[slots.rows[slot]]
    puct.expand(forest, index, settings, path, slots.leaves[slot], answer)
    if pretended:
        _correct_loss(forest.nodes, path, -answer[-1])
    else:
        back_up(forest.nodes, path, -answer[-1])
    slots.rows[slot] = _IDLE


@inline
def _is_waiting(waiting: Array, path: Record) -> bool:
    for other in waiting:  # noqa: SIM110
        if other.nodes[other.length - 1] == path.nodes[path.length - 1]:
            return True
    return False


@inline
def _pretend_loss(nodes: Nodes, path: Record) -> None:
    """Count a loss for whoever moved to each node. The root's value stays as it is."""
    for depth in range(path.length):
        node = path.nodes[depth]
        nodes.visits[node] += 1
        if nodes.status[node] == OPEN and depth:
            nodes.value[node] += (-1 - nodes.value[node]) / nodes.visits[node]


@inline
def _correct_loss(nodes: Nodes, path: Record, value: float) -> None:
    for depth in range(path.length - 1, -1, -1):
        node = path.nodes[depth]
        if nodes.status[node] == OPEN:
            pretended = -1 if depth else nodes.value[node]
            nodes.value[node] += (value - pretended) / nodes.visits[node]
        value = -value
