"""`az`: PUCT guided by a policy-value network."""

import contextvars
import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from algorithms.networks.checkpoint import PACKAGED, Network
from algorithms.networks.evaluator import Evaluator, ModuleFactory, make_evaluator
from algorithms.options import MAX_SIMULATIONS, Bytes, Device, Real, Seconds, Seed, Whole, checked
from algorithms.policies.mcts import DEFAULT_MEMORY, DEFAULT_SIMULATIONS, Exploration, read_analysis
from algorithms.policies.turns import takes_turns
from algorithms.search import reuse
from algorithms.search.budget import Budget
from algorithms.search.puct import Settings
from algorithms.search.tree import PROVEN, Nodes, best_value, capacity_for, new_forest, plant
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.games.operations import MAX_ACTIONS
from uttt_env.games.state import BoardState
from uttt_env.kernels.rng import new_rng
from uttt_env.policy import Analysis, Policy, Situation, playable_state

_DEFAULTS = Settings()
_CONTEMPT = 0.3
_KEPT_SEARCHES = 4  # room for what earlier moves left in the tree, in searches


@takes_turns
class AZPolicy(Policy):
    """AlphaZero's search, with the packaged network unless `checkpoint` names another.

    It stops after `simulations` or `seconds`, whichever comes first; with neither, after 800
    simulations. `simulations=0` plays the network's own favourite. The part of the tree that the
    game follows is kept for the next move, and a tree that fills `memory` sheds its rarest lines.

    It plays to win: in its search a draw is worth `-contempt`, and the values it reports count a
    draw as 0 again. Set `contempt=0` against a stronger player, or to study a position.

    The seed picks the symmetry under which the network sees the board. Each of `threads` searches
    its own tree under another symmetry, with the full budget, and the best line found is played.

    `device`, `batch` (leaves evaluated at once) and `module` (which makes your own torch module)
    apply to networks that run in torch, which the compact one does not.
    """

    @checked
    def __init__(
        self,
        simulations: Annotated[Whole, Field(ge=0, le=MAX_SIMULATIONS)] | None = None,
        *,
        seconds: Seconds | None = None,
        checkpoint: Path = PACKAGED,
        exploration: Annotated[Exploration, Field(gt=0)] = _DEFAULTS.exploration,
        first_play_reduction: Annotated[Real, Field(ge=-2, le=2)] = _DEFAULTS.first_play_reduction,
        contempt: Annotated[Real, Field(ge=-0.9, le=0.9)] = _CONTEMPT,
        threads: Annotated[Whole, Field(ge=1, le=8)] = 1,
        reuse: bool = True,
        memory: Bytes = DEFAULT_MEMORY,
        device: Device = "auto",
        batch: Annotated[Whole, Field(ge=1, le=1024)] = 16,
        module: ModuleFactory | None = None,
        seed: Seed | None = None,
        game: str | None = None,
    ) -> None:
        network = Network.load(checkpoint)
        self.game, self._kind = network.game, board_class(network.game)
        if game is not None and board_class(game) is not self._kind:
            source = "the packaged network" if checkpoint == PACKAGED else checkpoint
            raise InputError(
                f"{source} plays {self.game}; for {game}, train one and set checkpoint="
            )
        self._budget = Budget.of(simulations, seconds, DEFAULT_SIMULATIONS)
        self._reuses = reuse
        batch = min(batch, max(1, self._budget.work // 16))  # a short search must look first
        self._evaluators = [make_evaluator(network, device, module, batch) for _ in range(threads)]
        capacity = capacity_for(self._budget.work * _KEPT_SEARCHES, memory // (2 * threads))
        self._new_thinker = functools.partial(
            _Thinker,
            Settings(exploration, first_play_reduction, contempt=contempt),
            max(capacity, capacity_for(32)),
        )
        self._pool: ThreadPoolExecutor | None = None
        self._idle: list[list[_Thinker]] = []  # kept for `analyze`, since fresh pages are slow
        self._choose_symmetries(seed)
        self._warm_up()

    def __call__(self, observation: Situation) -> int:
        if not self._reuses:
            return self.analyze(observation).action
        return self._think(self._thinkers, observation).action

    def analyze(self, state: Situation) -> Analysis:
        analysts = self._idle.pop() if self._idle else self._fresh_thinkers()
        analysis = self._think(analysts, state)
        for analyst in analysts:
            analyst.forget()
        self._idle.append(analysts)
        return analysis

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._choose_symmetries(seed)
        for thinker in self._thinkers:
            thinker.forget()

    def close(self) -> None:
        self._idle = []
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_pool": None, "_idle": []}

    def _choose_symmetries(self, seed: int | None) -> None:
        self._symmetry = int(new_rng(seed)[0]) >> 32
        self._thinkers = self._fresh_thinkers()
        self._idle = []

    def _fresh_thinkers(self) -> list["_Thinker"]:
        count = len(self._kind.action_symmetries)
        return [
            self._new_thinker(evaluator, (self._symmetry + index) % count)
            for index, evaluator in enumerate(self._evaluators)
        ]

    def _warm_up(self) -> None:
        """Load every kernel before any clock runs."""
        thinker, start = self._fresh_thinkers()[0], self._kind()
        thinker.think(start.play(thinker.think(start, Budget(1)).action), Budget(1))
        thinker.outlook()

    def _think(self, thinkers: list["_Thinker"], situation: Situation) -> Analysis:
        state = playable_state(situation, self.game)
        if len(thinkers) == 1:
            return thinkers[0].think(state, self._budget)
        self._pool = self._pool or ThreadPoolExecutor(len(thinkers) - 1)
        others = [
            self._pool.submit(contextvars.copy_context().run, thinker.think, state, self._budget)
            for thinker in thinkers[1:]
        ]
        try:
            analyses = [thinkers[0].think(state, self._budget), *(job.result() for job in others)]
        except BaseException:
            for thinker in thinkers:
                thinker.is_abandoned = True
            wait(others)
            thinkers[:] = self._fresh_thinkers()
            raise
        outlooks = [thinker.outlook() for thinker in thinkers]
        best = analyses[outlooks.index(max(outlooks))]
        return replace(best, nodes=sum(found.nodes for found in analyses))


class _Thinker:
    """One tree, which sees the board under one symmetry and follows the game from move to move."""

    def __init__(self, settings: Settings, capacity: int, evaluator: Evaluator, symmetry: int):
        self._evaluator, self._settings = evaluator, settings
        self._kind = board_class(evaluator.game)
        self._forest, self._spare = (new_forest(self._kind.start, 1, capacity) for _ in range(2))
        self.symmetry = symmetry
        self.is_abandoned = False
        self.forget()

    def __getstate__(self) -> dict[str, Any]:
        """A copy takes only the nodes in use, not all the room that was set aside."""
        used = Nodes(*(array[: self._forest.trees["free"][0]] for array in self._forest.nodes))
        return self.__dict__ | {"_forest": self._forest._replace(nodes=used), "_spare": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ |= state
        saved, capacity = self._forest, int(self._forest.trees["limit"][0])
        self._forest, self._spare = (new_forest(self._kind.start, 1, capacity) for _ in range(2))
        self._forest.positions[:] = saved.positions
        reuse.copy_subtree(saved.nodes, 0, self._forest, 0)

    def forget(self) -> None:
        plant(self._forest, self._kind.start, 0)

    @property
    def has_proof(self) -> bool:
        return bool(self._forest.nodes.status[0] == PROVEN)

    def outlook(self) -> tuple[bool, float]:
        """What trees are ranked by: a proof, and then the best move's value with contempt."""
        return self.has_proof, best_value(self._forest.nodes, 0)

    def think(self, state: BoardState, budget: Budget) -> Analysis:
        self._move_root_to(state.transformed(self.symmetry))
        self._evaluator.search(self._forest, self._settings)  # the root alone, if it is new
        for simulations in budget.slices():
            if self.has_proof or self.is_abandoned:
                break
            self._simulate(simulations)

        seen = read_analysis(self._forest, 0, state.num_actions)
        moved = state.action_symmetries[self.symmetry]
        line = tuple(moved.argsort()[list(seen.line)].tolist())
        return Analysis(line[0], seen.value, seen.probabilities[moved], line, seen.nodes)

    def _move_root_to(self, state: BoardState) -> None:
        node = reuse.find_descendant(self._forest, state.records([state, state]))
        plant(self._spare, state.record(), 0)
        is_same_side = self._forest.positions["to_move"][0] == state.to_move
        if node != reuse.NOT_FOUND and (is_same_side or not self._settings.contempt):
            reuse.copy_subtree(self._forest.nodes, node, self._spare, 0)
        self._forest, self._spare = self._spare, self._forest

    def _simulate(self, simulations: int) -> None:
        """Prunes at the same moments however the budget is sliced, so a seed fixes the result."""
        while simulations and not self.has_proof:
            tree = self._forest.trees[0]
            room = int(tree["limit"] - tree["free"]) // MAX_ACTIONS
            if room:
                tree["budget"] += min(room, simulations)
                simulations -= min(room, simulations)
                self._evaluator.search(self._forest, self._settings)
            else:
                self._prune()

    def _prune(self) -> None:
        full, pruned = self._forest, self._spare
        pruned.trees[:], pruned.positions[:] = full.trees, full.positions
        reuse.copy_subtree(full.nodes, 0, pruned, reuse.visits_to_halve(full))
        self._forest, self._spare = pruned, full


class AZSquad:
    """Plays many games at once with one network, so that their leaves share batches."""

    def __init__(self, evaluator: Evaluator, simulations: int) -> None:
        self._evaluator, self._simulations = evaluator, simulations

    def choose_many(self, states: Sequence[BoardState]) -> list[int]:
        return [found.action for found in self.analyze_many(states, self._simulations)]

    def analyze_many(self, states: Sequence[BoardState], simulations: int) -> list[Analysis]:
        records = states[0].records(states)
        forest = new_forest(records, len(states), capacity_for(simulations))
        plant(forest, records, simulations)
        self._evaluator.search(forest, _DEFAULTS)
        return [read_analysis(forest, n, state.num_actions) for n, state in enumerate(states)]
