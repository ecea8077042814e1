"""`az`: PUCT guided by a policy-value network."""

import math
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, InstanceOf

from algorithms.networks import presets
from algorithms.networks.checkpoint import ModuleFactory, Network
from algorithms.networks.evaluator import load_network, make_evaluator
from algorithms.options import (
    Bytes,
    Device,
    Fraction,
    GameName,
    Integer,
    Positive,
    Seconds,
    Seed,
    checked,
)
from algorithms.policies.mcts import DEFAULT_MEMORY, DEFAULT_SIMULATIONS
from algorithms.policies.persistent_tree import PersistentTree
from algorithms.policies.synchronized import synchronized
from algorithms.search.all_children import node_bytes
from algorithms.search.budget import Budget, cancellable_pool
from algorithms.search.tree import capacity_for
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.kernels.rng import new_rng
from uttt_env.policy import Analysis, Policy, StateOrObservation, playable_state

_KEPT_SEARCHES = 4  # room for what earlier moves left in the tree, in searches


@synchronized
class AZPolicy(Policy):
    """AlphaZero's search, with the packaged network unless `checkpoint` names another.

    It stops after `simulations` or `seconds`, whichever comes first; with neither, after 800
    simulations. `simulations=0` plays the network's own favourite. The part of the tree that the
    game follows is kept for the next move, and a tree that fills `memory` sheds its rarest lines.

    Against a weaker player, `contempt` turns draws into wins: in the search a draw is then worth
    `-contempt`, and the values that it reports count a draw as 0 again.

    The seed picks the symmetry under which the network sees the board. Each of `threads`
    searches a tree of its own under another, with the full budget, and they pool their values.

    The search's settings, from `exploration` to `visit_bonus`, default to what suits the network.

    `module` makes your own torch module. `device` and `batch` (leaves evaluated at once) apply to
    networks that run in torch, which the pattern and compact ones do not.
    """

    @checked
    def __init__(
        self,
        simulations: presets.SimulationsOrZero | None = None,
        *,
        seconds: Seconds | None = None,
        checkpoint: InstanceOf[Network] | str | Path | None = None,
        exploration: Positive | None = None,
        first_play_reduction: presets.FirstPlayReduction | None = None,
        contempt: presets.Contempt | None = None,
        expand_all: bool | None = None,
        value_temperature: presets.ValueTemperature | None = None,
        policy_weight: presets.PolicyWeight | None = None,
        virtual_visits: presets.VirtualVisits | None = None,
        minimax_weight: Fraction | None = None,
        correction_rate: Fraction | None = None,
        solver_cells: presets.SolverCells | None = None,
        visit_bonus: presets.VisitBonus | None = None,
        threads: Annotated[Integer, Field(ge=1, le=8)] = 1,
        reuse: bool = True,
        memory: Bytes = DEFAULT_MEMORY,
        device: Device = "auto",
        batch: presets.Leaves = 16,
        module: ModuleFactory | str | None = None,
        seed: Seed | None = None,
        game: GameName | None = None,
    ) -> None:
        network = load_network("packaged" if checkpoint is None else checkpoint, module)
        self.game, self._kind = network.game, board_class(network.game)
        if game is not None and board_class(game) is not self._kind:
            name = checkpoint or "the packaged network"
            raise InputError(f"{name} plays {self.game}; for {game}, train one and set checkpoint=")
        self._budget = Budget.of(simulations, seconds, DEFAULT_SIMULATIONS)
        self._reuses = reuse
        batch = min(batch, max(1, self._budget.work // 16))  # later leaves use earlier ones
        self._evaluators = [make_evaluator(network, device, batch) for _ in range(threads)]
        settings = presets.search_settings(
            network,
            expand_all,
            exploration=exploration,
            first_play_reduction=first_play_reduction,
            contempt=contempt,
            value_temperature=value_temperature,
            policy_weight=policy_weight,
            virtual_visits=virtual_visits,
            minimax_weight=minimax_weight,
            correction_rate=correction_rate,
            solver_cells=solver_cells,
            visit_bonus=visit_bonus,
        )
        self._settings = settings if self._budget.work else presets.without_search(settings)
        kept, share = self._budget.work * _KEPT_SEARCHES, memory // (2 * threads)
        room = capacity_for(self._kind, kept, share, node_bytes(self._settings))
        self._capacity = max(room, capacity_for(self._kind, 32))  # of each tree, and of its spare
        self._trees = self._new_trees()  # they follow the game
        self._study: list[PersistentTree] = []  # kept for `analyze`, as fresh pages are slow
        self._trees[0].warm_up()
        self._choose_symmetries(seed)

    def __call__(self, observation: StateOrObservation) -> int:
        if not self._reuses:
            _forget(self._trees)
        return self._search(self._trees, observation).action

    def analyze(self, state: StateOrObservation) -> Analysis:
        self._study = self._study or self._new_trees()
        for tree, playing in zip(self._study, self._trees, strict=True):
            tree.symmetry = playing.symmetry
        try:
            return self._search(self._study, state)
        finally:
            _forget(self._study)

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._choose_symmetries(seed)
        _forget(self._trees)

    def close(self) -> None:
        self._study = []

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_study": []}

    def _new_trees(self) -> list[PersistentTree]:
        return [PersistentTree(each, self._settings, self._capacity) for each in self._evaluators]

    def _choose_symmetries(self, seed: int | None) -> None:
        for symmetry, tree in enumerate(self._trees, int(new_rng(seed)[0]) >> 32):
            tree.symmetry = symmetry % len(self._kind.action_symmetries)

    def _search(self, trees: list[PersistentTree], given: StateOrObservation) -> Analysis:
        state, (own, *others) = playable_state(given, self.game), trees
        if not others:
            return own.search(state, self._budget)
        with cancellable_pool(len(others)) as pool:
            jobs = [pool.submit(tree.search, state, self._budget) for tree in others]
            found = [own.search(state, self._budget), *(job.result() for job in jobs)]
        return replace(self._best(trees, found), nodes=sum(each.nodes for each in found))

    def _best(self, trees: list[PersistentTree], found: list[Analysis]) -> Analysis:
        """The answer of a tree that is proven, or else the one that all the trees like best."""
        proven = [answer for tree, answer in zip(trees, found, strict=True) if tree.has_proof]
        return max(proven or found, key=lambda answer: _pooled_value(trees, answer.action))


def _pooled_value(trees: list[PersistentTree], action: int) -> float:
    """A tree that has refuted a move visits it less, so visits count only by their square root."""
    opinions = [tree.opinion(action) for tree in trees]
    if exact := [each.value for each in opinions if each.is_proven]:
        return exact[0]
    weights = [math.sqrt(each.visits) + 1e-9 for each in opinions]
    return statistics.fmean([each.value for each in opinions], weights)


def _forget(trees: list[PersistentTree]) -> None:
    for tree in trees:
        tree.forget()
