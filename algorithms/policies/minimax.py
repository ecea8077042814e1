"""`minimax`: alpha-beta with iterative deepening."""

import math
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from algorithms.games import scorers_of
from algorithms.machine import check_memory
from algorithms.networks.checkpoint import Network
from algorithms.networks.pattern import bake
from algorithms.options import Bytes, GameName, Integer, Seconds, Seed, checked
from algorithms.policies.synchronized import synchronized
from algorithms.search import alphabeta
from algorithms.search.budget import Budget
from algorithms.search.scorers import SCORE_UNIT
from algorithms.tensor_files import PACKAGED
from uttt_env.errors import InputError, choose
from uttt_env.games import board_class
from uttt_env.games.operations import MAX_PLIES
from uttt_env.games.state import BoardState
from uttt_env.kernels.rng import check_seed
from uttt_env.policy import Analysis, Policy, StateOrObservation, playable_state

_DEFAULT_NODES = 200_000
_SUREST_GUESS = 0.999


@synchronized
class MinimaxPolicy(Policy):
    """Full-width alpha-beta. It takes the fastest win that it sees, and the slowest loss.

    It stops after `depth` plies or `seconds`, whichever comes first; with neither, after 200,000
    positions. Its value is 1 or -1 only for a forced win or loss. The seed breaks ties.

    `score` names one of the game's static scores, or is `network` for the value of the packaged
    pattern network or of `checkpoint`. `memory` is the size of the transposition table.
    `table=False` and `ordering=False` show what each of those saves: only the work changes.
    """

    @checked
    def __init__(
        self,
        depth: Annotated[Integer, Field(ge=1, le=MAX_PLIES)] | None = None,
        *,
        seconds: Seconds | None = None,
        score: str | None = None,
        checkpoint: str | Path | None = None,
        memory: Bytes = 2**22,
        table: bool = True,
        ordering: bool = True,
        seed: Seed | None = None,
        game: GameName = "uttt",
    ) -> None:
        check_memory(memory)
        kind = board_class(game)
        self.game = kind.game
        self._scorer = _find_scorer(self.game, score, checkpoint)
        self._depth = depth or MAX_PLIES
        nodes = sys.maxsize if depth or seconds else _DEFAULT_NODES
        self._budget = Budget(nodes, seconds or math.inf)
        self._search = alphabeta.new_search(kind.start, memory * table, ordering)
        self._break_ties(seed)
        self._think(kind(), Budget(1))  # load the kernel before any clock runs

    def analyze(self, state: StateOrObservation) -> Analysis:
        self._think(playable_state(state, self.game), self._budget)
        return self.best_so_far()

    def best_so_far(self) -> Analysis:
        """The result of the latest search, even if it was interrupted."""
        status = self._search.status[0]
        line = tuple(status["line"][: status["length"]].tolist())
        probabilities = np.zeros(board_class(self.game).num_actions)
        probabilities[line[0]] = 1
        value = _value(int(status["score"]))
        return Analysis(line[0], value, probabilities, line, int(status["nodes"]))

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._break_ties(check_seed(seed))

    def _break_ties(self, seed: int | None) -> None:
        shape = 2, board_class(self.game).most_children
        self._first_history = np.random.default_rng(seed).integers(32, size=shape)

    def _think(self, state: BoardState, budget: Budget) -> None:
        alphabeta.begin(self._search, state.record(), self._depth, self._first_history)
        for nodes in budget.slices():
            if alphabeta.advance(self._search, self._scorer, nodes):
                break


def _find_scorer(game: str, score: str | None, checkpoint: str | Path | None) -> Any:
    scorers = scorers_of(game)
    name = choose(
        "score", score or next(iter(scorers)), [*scorers, *["network"] * (game == "uttt")]
    )
    if name != "network":
        if checkpoint is not None:
            raise InputError("checkpoint goes only with score=network")
        return scorers[name]
    network = Network.load(checkpoint or PACKAGED["packaged"])
    if network.architecture.kind != "pattern":
        raise InputError(f"score=network needs a pattern network, not {network.architecture.kind}")
    return bake(network)


def _value(score: int) -> float:
    if abs(score) > alphabeta.LARGEST_SCORE:
        return math.copysign(1, score)
    return _SUREST_GUESS * math.tanh(score / SCORE_UNIT)
