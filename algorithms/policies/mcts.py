"""`mcts` and `heuristic`: UCT with random playouts, and with greedy ones."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from algorithms.games.uttt.heuristic import GreedyPlayout, Weights, score_of
from algorithms.linear import LinearModel, LinearPlayout
from algorithms.options import (
    Bytes,
    Fraction,
    GameName,
    Integer,
    Real,
    Seconds,
    Seed,
    Simulations,
    checked,
)
from algorithms.policies.synchronized import synchronized
from algorithms.search import uct
from algorithms.search.budget import Budget
from algorithms.search.tree import (
    BY_VISITS,
    PATH,
    UCT_NODE_BYTES,
    Forest,
    capacity_for,
    new_forest,
    reset_trees,
    summarise,
    write_move_values,
)
from uttt_env.errors import InputError, unknown
from uttt_env.games import board_class, state_class
from uttt_env.games.operations import MAX_PLIES
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import new_rng
from uttt_env.policy import Analysis, Policy, StateOrObservation, playable_state

DEFAULT_SIMULATIONS = 800
DEFAULT_MEMORY = 2**28
_UCB1 = math.sqrt(2)
Exploration = Annotated[Real, Field(ge=0, le=1000)]


def read_analysis(
    forest: Forest,
    index: int,
    num_actions: int,
    visit_bonus: float = BY_VISITS,
    expands_all: bool = False,
) -> Analysis:
    """What one searched tree says."""
    shares, line = np.empty(num_actions), np.empty(MAX_PLIES, np.uint8)
    value, length = summarise(forest, index, visit_bonus, shares, line)
    write_move_values(forest, index, expands_all, values := np.full(num_actions, np.nan))
    moves, nodes = tuple(line[:length].tolist()), int(forest.trees["simulations"][index])
    return Analysis(moves[0], value, shares, moves, nodes, values)


@synchronized
class MCTSPolicy(Policy):
    """Textbook UCT with random playouts. It plays the most visited move, from a new tree each time.

    It stops after `simulations` or `seconds`, whichever comes first; with neither, after 800
    simulations. Results count from -1 to 1, as in OpenSpiel. The tree stops growing at `memory`.

    With `playout`, a checkpoint of `uttt train-linear`, that policy makes the playouts' moves.
    In aviary it searches information sets, with the hidden cards dealt anew for each simulation.
    """

    @checked
    def __init__(
        self,
        simulations: Simulations | None = None,
        *,
        seconds: Seconds | None = None,
        exploration: Exploration = _UCB1,
        playout: Path | None = None,
        memory: Bytes = DEFAULT_MEMORY,
        seed: Seed | None = None,
        game: GameName = "uttt",
    ) -> None:
        self._kind = state_class(game)
        self.game = self._kind.game
        self._budget = Budget.of(simulations, seconds, DEFAULT_SIMULATIONS)
        self._exploration = exploration
        self._memory = memory
        self._model = None if playout is None else LinearModel.load(playout, game)
        self._rng = new_rng(seed)
        self._idle: list[Forest] = []  # kept from move to move, since fresh pages are slow
        self._playout = self._choose_playout()
        self._think(self._kind(), Budget(1), new_rng(0))  # load the kernel before any clock runs

    def __call__(self, observation: StateOrObservation) -> int:
        return self._think(observation, self._budget, self._rng).action

    def analyze(self, state: StateOrObservation) -> Analysis:
        return self._think(state, self._budget, self._rng.copy())

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._rng = new_rng(seed)

    def close(self) -> None:
        self._idle = []

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": []}

    def _choose_playout(self) -> Any:
        return uct.RandomPlayout() if self._model is None else LinearPlayout(self._model.weights)

    def _think(self, given: StateOrObservation, budget: Budget, rng: Array) -> Analysis:
        if self.game == "aviary":
            from algorithms.policies.information_sets import Search

            return Search(self._exploration, self._memory, self._model, rng).run(given, budget)
        kind, record = board_class(self.game), playable_state(given, self.game).record()
        capacity = capacity_for(kind, self._budget.work, self._memory, UCT_NODE_BYTES)
        forest = self._idle.pop() if self._idle else new_forest(kind, 1, capacity)
        paths = np.empty(1, PATH)
        reset_trees(forest, record, budget.work)
        for simulations in budget.slices():
            uct.search(forest, paths, simulations, self._exploration, self._playout, rng)
        analysis = read_analysis(forest, 0, self._kind.num_actions)
        self._idle.append(forest)
        return analysis


@synchronized
class HeuristicPolicy(MCTSPolicy):
    """UCT whose playouts take the statically best move with probability `bias`.

    A playout that lasts `depth` moves ends in the static evaluation. Any other keyword sets the
    weight of one of its nine features; `breakdown` names them.
    """

    @checked
    def __init__(
        self,
        simulations: Simulations | None = None,
        *,
        seconds: Seconds | None = None,
        exploration: Exploration = 0.7,
        bias: Fraction = 0.8,
        depth: Annotated[Integer, Field(ge=0, le=1000)] = 50,
        memory: Bytes = DEFAULT_MEMORY,
        seed: Seed | None = None,
        game: GameName = "uttt",
        **weights: Annotated[Real, Field(ge=-1000, le=1000)],
    ) -> None:
        if state_class(game).game != "uttt":
            raise InputError(f"heuristic knows only uttt; for {game}, use mcts")
        options = ("simulations", "seconds", "exploration", "bias", "depth", "memory", "seed")
        for name in weights.keys() - set(Weights._fields):
            raise unknown("option", name, options + Weights._fields)
        self._greedy = GreedyPlayout(Weights(**weights), bias, depth)
        super().__init__(
            simulations, seconds=seconds, exploration=exploration, memory=memory, seed=seed
        )

    @property
    def weights(self) -> dict[str, float]:
        return self._greedy.weights._asdict()

    def breakdown(self, state: StateOrObservation) -> dict[str, float]:
        """What each feature adds to the mover's static score. The value is tanh of their sum."""
        record = playable_state(state, self.game).record()
        silent = dict.fromkeys(Weights._fields, 0.0)
        return {
            name: score_of(Weights(**silent | {name: weight}), record)
            for name, weight in self.weights.items()
        }

    def _choose_playout(self) -> Any:
        return self._greedy
