"""Information-set MCTS for aviary (Cowling, Powley and Whitehouse, 2012), with a single observer.

Each simulation deals the unseen cards anew, and goes down one tree that all deals share.
"""

import math
import random
from dataclasses import dataclass, field

import numpy as np

from algorithms.games.aviary import choice_at, view_of
from algorithms.linear import LinearModel, pick
from algorithms.search.budget import Budget, check_cancelled
from uttt_env.companions.aviary.rules import NUM_ACTIONS, Table, payoffs
from uttt_env.kernels.compiler import Array
from uttt_env.policy import Analysis, StateOrObservation

_NODE_BYTES = 400


@dataclass(slots=True)
class _Node:
    visits: int = 0
    total: float = 0.0  # of the payoffs of the player who moved here
    offers: int = 1  # how often its move was legal
    children: dict[int, "_Node"] = field(default_factory=dict)  # by action


class Search:
    """One search. Playouts follow `model` if there is one, and the tree keeps within `memory`."""

    def __init__(
        self, exploration: float, memory: int, model: LinearModel | None, rng: Array
    ) -> None:
        self._exploration, self._room, self._model = exploration, memory // _NODE_BYTES, model
        self._rng = random.Random(int(rng[0]))
        rng[0] = self._rng.getrandbits(64)

    def run(self, given: StateOrObservation, budget: Budget) -> Analysis:
        view, root = view_of(given), _Node()
        for simulations in budget.slices():
            for _ in range(simulations):
                check_cancelled()
                self._simulate(root, view.sample(self._rng))
        visits, values = np.zeros(NUM_ACTIONS), np.full(NUM_ACTIONS, np.nan)
        for action, child in root.children.items():
            visits[action], values[action] = child.visits, child.total / child.visits
        action, best = max(root.children.items(), key=lambda item: (item[1].visits, item[1].total))
        count = int(visits.sum())
        return Analysis(action, best.total / best.visits, visits / count, (action,), count, values)

    def _simulate(self, node: _Node, table: Table) -> None:
        path: list[tuple[_Node, int]] = []
        while not table.is_over and (action := self._select(node, table.actions())) is not None:
            node = node.children[action]
            path.append((node, table.to_move))
            table.apply(action)
            if not node.visits:
                break
        while not table.is_over:
            table.apply(self._playout_move(table))
        results = payoffs(table.leaders(), len(table.hands))
        for node, mover in path:
            node.visits += 1
            node.total += results[mover]

    def _select(self, node: _Node, actions: list[int]) -> int | None:
        """An untried action, or else the one with the highest bound. None ends the descent."""
        best, best_bound, untried = None, -math.inf, []
        for action in actions:
            if (child := node.children.get(action)) is None:
                untried.append(action)
                continue
            child.offers += 1
            bonus = math.sqrt(math.log(child.offers) / child.visits)
            if (bound := child.total / child.visits + self._exploration * bonus) > best_bound:
                best, best_bound = action, bound
        if untried and self._room:
            best = self._rng.choice(untried)
            node.children[best] = _Node()
            self._room -= 1
        return best

    def _playout_move(self, table: Table) -> int:
        if self._model is None:
            actions = table.actions()
            return actions[int(self._rng.random() * len(actions))]
        choice = choice_at(table)
        return choice.actions[pick(self._model.chances(choice), self._rng.random())]
