"""The tree of `az`, which lasts from move to move and stays within its memory."""

import threading
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from algorithms.networks.evaluator import Evaluator
from algorithms.options import MAX_SIMULATIONS
from algorithms.policies.mcts import read_analysis
from algorithms.search import branches, reuse
from algorithms.search.budget import Budget, cancellable
from algorithms.search.puct import Settings
from algorithms.search.tree import (
    NODES_PER_SIMULATION,
    PROVEN,
    Forest,
    Nodes,
    new_forest,
    plant,
)
from uttt_env.games import board_class
from uttt_env.games.operations import MAX_ACTIONS
from uttt_env.games.state import BoardState
from uttt_env.policy import Analysis

# In a round on several threads, the top of the tree stands still. So a round is a small part of
# the whole search, but long enough to be worth waking the threads.
_ROUND_SHARE, _SMALLEST_ROUND, _LARGEST_ROUND = 0.25, 256, 2**15


class PersistentTree:
    """It sees the board under one `symmetry`, and searches on a thread for each evaluator."""

    def __init__(self, evaluators: Sequence[Evaluator], settings: Settings, capacity: int) -> None:
        self._evaluators, self._settings, self._capacity = evaluators, settings, capacity
        self._kind = board_class(evaluators[0].game)
        self.symmetry = 0
        self._allocate()

    def __getstate__(self) -> dict[str, Any]:
        """A copy takes only the nodes in use, not all the room that was set aside."""
        used = Nodes(*(array[: self._forest.trees["free"][0]] for array in self._forest.nodes))
        forest = self._forest._replace(nodes=used)
        return self.__dict__ | {"_forest": forest, "_spare": None, "_round": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ |= state
        self._allocate()
        self._forest.positions[:] = state["_forest"].positions
        reuse.copy_subtree(state["_forest"].nodes, 0, self._forest, 0)

    def forget(self) -> None:
        plant(self._forest, self._kind.start, 0)

    def warm_up(self) -> None:
        """Load every kernel before any clock runs."""
        start = self._kind()
        self.search(start.play(self.search(start, Budget(1)).action), Budget(1))
        if len(self._evaluators) > 1:  # a round of no simulations
            branches.split(self._forest, self._settings, 0, self._round)
            branches.merge(self._forest, self._settings, self._round, 0)
        self.forget()

    def search(self, state: BoardState, budget: Budget) -> Analysis:
        try:
            self._move_root_to(state.transformed(self.symmetry))
            self._evaluators[0].search(self._forest, self._settings)  # the root alone, if it is new
            if len(self._evaluators) > 1:
                self._search_on_threads(budget)
            else:
                for simulations in budget.slices():
                    if not self._simulate(simulations):
                        break
        except BaseException:
            self.forget()  # it may have stopped halfway through a change
            raise

        bonus, expands_all = self._settings.visit_bonus, self._settings.expand_all
        seen = read_analysis(self._forest, 0, state.num_actions, bonus, expands_all)
        moved = state.action_symmetries[self.symmetry]
        line = tuple(moved.argsort()[list(seen.line)].tolist())
        assert seen.action_values is not None
        shares, values = seen.probabilities[moved], seen.action_values[moved]
        return Analysis(line[0], seen.value, shares, line, seen.nodes, values)

    @property
    def _has_proof(self) -> bool:
        return bool(self._forest.nodes.status[0] == PROVEN)

    @property
    def _free_nodes(self) -> int:
        return self._capacity - int(self._forest.trees["free"][0])

    def _allocate(self) -> None:
        start = self._kind.start
        self._forest, self._spare = (new_forest(start, 1, self._capacity) for _ in range(2))
        self._round = branches.Round.new(start, len(self._evaluators))
        self.forget()

    def _move_root_to(self, state: BoardState) -> None:
        node = reuse.find_descendant(self._forest, state.records([state, state]))
        plant(self._spare, state.record(), 0)
        is_same_side = self._forest.positions["to_move"][0] == state.to_move
        if node != reuse.NOT_FOUND and (is_same_side or not self._settings.contempt):
            reuse.copy_subtree(self._forest.nodes, node, self._spare, 0)
        self._forest, self._spare = self._spare, self._forest

    def _simulate(self, simulations: int) -> bool:
        """Return whether the root is still open.

        It prunes at the same moments however the budget is sliced, so a seed fixes the result.
        """
        while simulations and not self._has_proof:
            if batch := min(self._free_nodes // MAX_ACTIONS, simulations):
                self._forest.trees["budget"] += batch
                simulations -= batch
                self._evaluators[0].search(self._forest, self._settings)
            else:
                self._prune()
        return not self._has_proof

    def _search_on_threads(self, budget: Budget) -> None:
        """Each thread adds the budget's simulations. None outlives the call, or meets a `fork`."""
        threads, stop = len(self._evaluators), threading.Event()
        whole = replace(budget, work=min(budget.work * threads, MAX_SIMULATIONS))
        with ThreadPoolExecutor(threads - 1) as pool:
            try:
                for simulations in whole.slices(self._round_size):
                    if not self._simulate_round(simulations, pool, stop):
                        break
            finally:
                stop.set()

    def _round_size(self) -> int:
        size = int(self._forest.nodes.visits[0] * _ROUND_SHARE)
        return min(max(size, _SMALLEST_ROUND), _LARGEST_ROUND)

    def _simulate_round(self, simulations: int, pool: Executor, stop: threading.Event) -> bool:
        needed = simulations * NODES_PER_SIMULATION + branches.RESERVE
        if self._free_nodes < needed <= self._capacity // 4:
            self._prune()
        is_young = self._forest.nodes.visits[0] < _SMALLEST_ROUND
        if (
            is_young
            or 2 * simulations < _SMALLEST_ROUND
            or self._has_proof
            or self._free_nodes < needed
        ):
            return self._simulate(simulations)

        plan = self._round
        count = branches.split(self._forest, self._settings, simulations, plan)
        own, *others = (
            Forest(self._forest.nodes, row[:count], plan.positions) for row in plan.trees
        )
        jobs = [
            pool.submit(cancellable(stop)(evaluator.search), forest, self._settings)
            for evaluator, forest in zip(self._evaluators[1:], others, strict=True)
        ]
        self._evaluators[0].search(own, self._settings)
        for job in jobs:
            job.result()
        branches.merge(self._forest, self._settings, plan, count)
        return not self._has_proof

    def _prune(self) -> None:
        """Close the gaps that threads leave. If that frees too little, shed the rarest lines."""
        self._keep(0)
        if self._free_nodes < self._capacity // 2:
            self._keep(reuse.visits_to_halve(self._forest))

    def _keep(self, min_visits: int) -> None:
        full, kept = self._forest, self._spare
        kept.trees[:], kept.positions[:] = full.trees, full.positions
        reuse.copy_subtree(full.nodes, 0, kept, min_visits)
        self._forest, self._spare = kept, full
