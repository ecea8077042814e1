"""The tree of `az`, which lasts from move to move and stays within its memory."""

import copy
from typing import Any, NamedTuple

from algorithms.networks.evaluator import Evaluator
from algorithms.policies.mcts import read_analysis
from algorithms.search import reuse
from algorithms.search.all_children import expands_all
from algorithms.search.budget import Budget
from algorithms.search.puct import Settings
from algorithms.search.tree import PROVEN, Nodes, new_forest, reset_trees
from uttt_env.games import board_class
from uttt_env.games.state import BoardState
from uttt_env.policy import Analysis


class Opinion(NamedTuple):
    value: float  # for the mover, with contempt
    visits: int
    is_proven: bool


class PersistentTree:
    """It sees the board under one `symmetry`."""

    def __init__(self, evaluator: Evaluator, settings: Settings, capacity: int) -> None:
        self._evaluator, self._settings, self._capacity = evaluator, settings, capacity
        self._kind = board_class(evaluator.game)
        self.symmetry = 0
        self._allocate()

    def __getstate__(self) -> dict[str, Any]:
        """A copy takes only the nodes in use, not all the room that was set aside."""
        nodes, trees, _, table, _ = self._forest
        nodes = Nodes(*(array[: trees["free"][0]] for array in nodes))
        entries = table.entries[: table.in_use["entries"][0]]
        table = table._replace(entries=entries, slots=table.slots[:0])
        used = self._forest._replace(nodes=nodes, transpositions=table)
        return self.__dict__ | {"_forest": used, "_spare": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ |= state
        self._allocate()
        self._forest.positions[:] = state["_forest"].positions
        reuse.copy_subtree(copy.deepcopy(state["_forest"]), 0, self._forest, 0)  # it gets spoilt

    def forget(self) -> None:
        reset_trees(self._forest, self._kind.start, 0)

    def warm_up(self) -> None:
        """Load every kernel before any clock runs."""
        start = self._kind()
        self.search(start.play(self.search(start, Budget(1)).action), Budget(1))
        self.forget()

    def search(self, state: BoardState, budget: Budget) -> Analysis:
        try:
            self._move_root_to(state.transformed(self.symmetry))
            self._evaluator.search(self._forest, self._settings)  # the root alone, if it is new
            for simulations in budget.slices():
                if not self._simulate(simulations):
                    break
        except BaseException:
            self.forget()  # it may have stopped halfway through a change
            raise

        bonus = self._settings.visit_bonus
        seen = read_analysis(self._forest, 0, state.num_actions, bonus, expands_all(self._settings))
        moved = state.action_symmetries[self.symmetry]
        line = tuple(moved.argsort()[list(seen.line)].tolist())
        assert seen.action_values is not None
        shares, values = seen.probabilities[moved], seen.action_values[moved]
        return Analysis(line[0], seen.value, shares, line, seen.nodes, values)

    def opinion(self, action: int) -> Opinion:
        """What the latest search found of one move."""
        nodes, first = self._forest.nodes, int(self._forest.nodes.first_child[0])
        seen = self._kind.action_symmetries[self.symmetry][action]
        actions = nodes.action[first : first + nodes.child_count[0]].tolist()
        if seen not in actions:  # a kept tree may lack a move that is no better than another
            return Opinion(-1.0, 0, False)
        child = first + actions.index(seen)
        is_proven = bool(nodes.status[child] == PROVEN)
        return Opinion(float(nodes.value[child]), int(nodes.visits[child]), is_proven)

    @property
    def has_proof(self) -> bool:
        return bool(self._forest.nodes.status[0] == PROVEN)

    @property
    def _free_nodes(self) -> int:
        return self._capacity - int(self._forest.trees["free"][0])

    def _allocate(self) -> None:
        size = self._capacity, expands_all(self._settings)
        self._forest, self._spare = (new_forest(self._kind, 1, *size) for _ in range(2))
        self.forget()

    def _move_root_to(self, state: BoardState) -> None:
        node = reuse.find_descendant(self._forest, state.records([state, state]))
        reset_trees(self._spare, state.record(), 0)
        is_same_side = self._forest.positions["to_move"][0] == state.to_move
        if node != reuse.NOT_FOUND and (is_same_side or not self._settings.contempt):
            reuse.copy_subtree(self._forest, node, self._spare, 0)
        self._forest, self._spare = self._spare, self._forest

    def _simulate(self, simulations: int) -> bool:
        """Return whether the root is still open.

        It prunes at the same moments however the budget is sliced, so a seed fixes the result.
        """
        while simulations and not self.has_proof:
            if batch := min(self._free_nodes // self._kind.most_children, simulations):
                self._forest.trees["budget"] += batch
                simulations -= batch
                self._evaluator.search(self._forest, self._settings)
            else:
                self._prune()
        return not self.has_proof

    def _prune(self) -> None:
        full, kept = self._forest, self._spare
        kept.trees[:], kept.positions[:] = full.trees, full.positions
        reuse.copy_subtree(full, 0, kept, reuse.visits_to_halve(full))
        self._forest, self._spare = kept, full
