"""The searches behind one interface, which answers "can the attacker force a win?" in slices."""

import sys
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from algorithms.solvers import dfpn, tree
from algorithms.solvers.dfpn import Stack
from algorithms.solvers.expansion import Question
from algorithms.solvers.proof import CHILDREN, INFINITE
from uttt_env.kernels.compiler import Array

_STEP = 2048  # nodes that a worker expands before it looks up
_NAP = 0.00005  # seconds


class Prover(ABC):
    """Nothing runs between calls, so the table can be read then."""

    def __init__(self, threads: int) -> None:
        self._stacks = [dfpn.new_stack() for _ in range(threads)]

    @property
    def nodes(self) -> int:
        return sum(int(stack.status["nodes"][0]) for stack in self._stacks)

    @property
    def is_full(self) -> bool:
        """Whether it has run out of memory, and cannot go on."""
        return False

    @abstractmethod
    def begin(self, record: Array, question: Question) -> None: ...

    @abstractmethod
    def advance(self, nodes: int) -> bool:
        """Expand about `nodes` positions, or fewer. Returns whether the answer is known."""

    @abstractmethod
    def root(self) -> np.void:
        """The root's children, as far as they are known."""

    def close(self) -> None:  # noqa: B027
        """Stop any threads that an interrupted call left running."""


class DepthFirst(Prover):
    def __init__(self) -> None:
        super().__init__(threads=1)
        (self._stack,) = self._stacks

    def begin(self, record: Array, question: Question) -> None:
        self._question, self._stack.positions[:1] = question, record
        dfpn.begin(self._stack, question, sys.maxsize // 2)

    def advance(self, nodes: int) -> bool:
        return dfpn.advance(self._stack, self._question, nodes)

    def root(self) -> np.void:
        return self._stack.children[0]


class BestFirst(Prover):
    def __init__(self, memory: int, split_threshold: int, threads: int) -> None:
        super().__init__(threads)
        self._nodes, self._split_threshold = tree.new_nodes(memory), split_threshold
        self._helpers = ThreadPoolExecutor(threads, thread_name_prefix="prover")

    @property
    def is_full(self) -> bool:
        return bool(self._tree.status["is_full"][0])

    def begin(self, record: Array, question: Question) -> None:
        self._question, self._jobs = question, [np.zeros(1, tree.JOB) for _ in self._stacks]
        self._tree = tree.reset_trees(
            self._nodes, record, self._split_threshold, len(self._stacks) > 1
        )

    def advance(self, nodes: int) -> bool:
        self._stop = self.nodes + nodes
        own, *others = zip(self._jobs, self._stacks, strict=True)
        helping = [self._helpers.submit(self._work, *worker) for worker in others]
        self._work(*own)
        for helper in helping:
            helper.result()
        return self._is_solved()

    def root(self) -> np.void:
        children = np.zeros(1, CHILDREN)
        tree.read_root(self._tree, children)
        return children[0]

    def close(self) -> None:
        self._stop = 0
        self._helpers.shutdown(cancel_futures=True)

    def _is_solved(self) -> bool:
        return INFINITE in (self._nodes[0]["phi"], self._nodes[0]["delta"])

    def _work(self, job: Array, stack: Stack) -> None:
        while (left := self._stop - self.nodes) > 0 and not self._is_solved() and not self.is_full:
            if not tree.work(self._tree, job, stack, self._question, min(left, _STEP)):
                time.sleep(_NAP)
