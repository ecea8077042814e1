"""`BatchSearch`: the search of `az` as a function over many positions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from algorithms.machine import check_memory
from algorithms.networks import presets
from algorithms.networks.batched import LOWEST_LOGIT
from algorithms.networks.checkpoint import ModuleFactory
from algorithms.networks.evaluator import Evaluator
from algorithms.networks.given import GivenNetwork
from algorithms.options import Bytes, Device, Fraction, GameName, Positive, Seed, Threads, checked
from algorithms.search.all_children import expands_all, node_bytes
from algorithms.search.budget import cancellable_pool, check_cancelled
from algorithms.search.puct import Settings
from algorithms.search.roots import Noise, SearchResult, write_noise, write_results
from algorithms.search.selection import SelectionRule
from algorithms.search.tree import Nodes, new_forest, reset_trees
from uttt_env.errors import InputError, short_repr
from uttt_env.games import board_class
from uttt_env.games.state import BoardState
from uttt_env.games.states import States
from uttt_env.kernels.compiler import Array
from uttt_env.policy import Analysis, Policy, StateOrObservation, playable_state

_MOST_LEAVES = 4096  # in one call of a network
_SIMULATIONS_IN_CACHE = 4096  # in the kernel, trees are searched in turn, so a few at once will do
_MOST_NODES = 2**31
_NOISE_ALPHA, _GUMBEL_MOVES = 0.6, 8


class Evaluation(NamedTuple):
    """A row for each position. A finished game's is zeros."""

    logits: Array  # float32 [position, action]: -1e9 for an illegal move
    values: Array  # float32: for the mover


class BatchSearch:
    """The search of `az`, with a new tree for each of many positions.

    `network` is a checkpoint, a torch module, or a function from float32 observations to
    `(logits, values)`. Weights are copied now, so make a new search when they have changed.

    `select(value, prior, visits, parent_visits)` scores a child, and the highest is taken. It is
    plain Python, which is compiled. By default it is PUCT's formula.

    The settings from `exploration` to `visit_bonus` are those of `az`, but no network has
    contempt unless you set some. Those from `search` to `gumbel_scale` are those of self-play, but
    there is no noise unless you set some. One that belongs to another kind of search is refused.

    `threads` share out the positions, and each has `memory` for its trees. `batch` is how many
    leaves of each tree go into one call of a network that does not run in the kernel.
    """

    @checked
    def __init__(
        self,
        network: Any,
        simulations: presets.SimulationsOrZero,
        select: Any = None,
        device: Device = "auto",
        *,
        exploration: Positive | None = None,
        first_play_reduction: presets.FirstPlayReduction | None = None,
        contempt: presets.Contempt = 0.0,
        expand_all: bool | None = None,
        value_temperature: presets.ValueTemperature | None = None,
        policy_weight: presets.PolicyWeight | None = None,
        virtual_visits: presets.VirtualVisits | None = None,
        minimax_weight: Fraction | None = None,
        correction_rate: Fraction | None = None,
        solver_cells: presets.SolverCells | None = None,
        visit_bonus: presets.VisitBonus | None = None,
        search: Literal["puct", "gumbel"] | None = None,
        noise_fraction: Fraction | None = None,
        noise_alpha: Positive | None = None,
        move_noise: Fraction | None = None,
        gumbel_moves: presets.GumbelMoves | None = None,
        gumbel_scale: Positive | None = None,
        threads: Threads = 1,
        memory: Bytes = 2**30,
        batch: presets.Leaves = 1,
        module: ModuleFactory | str | None = None,
        game: GameName | None = None,
    ) -> None:
        self._network = GivenNetwork.of(network, module, game, device)
        self.simulations, self.game = simulations, self._network.game
        self._rule = None if select is None else SelectionRule(select)
        self._threads, self._leaves = threads, batch
        self._idle: dict[str, list[_Searcher]] = {}  # by game: one for each thread that has called

        is_gumbel = search == "gumbel" if search else bool(gumbel_moves or gumbel_scale)
        one_leaf = {"first_play_reduction": first_play_reduction}
        all_children = {
            "value_temperature": value_temperature,
            "policy_weight": policy_weight,
            "virtual_visits": virtual_visits,
            "minimax_weight": minimax_weight,
            "correction_rate": correction_rate,
            "solver_cells": solver_cells,
        }
        self._noise_alpha, self._move_noise = noise_alpha or _NOISE_ALPHA, move_noise or 0.0
        self._settings = presets.search_settings(
            self._network.source,
            expand_all,
            exploration=exploration,
            contempt=contempt,
            visit_bonus=visit_bonus,
            noise_fraction=noise_fraction,
            gumbel_moves=(gumbel_moves or _GUMBEL_MOVES) if is_gumbel else 0,
            gumbel_scale=gumbel_scale,
            **one_leaf | all_children,
        )
        self._node_bytes = node_bytes(self._settings)
        self._nodes = min(memory // self._node_bytes, _MOST_NODES)  # for each thread
        if expands_all(self._settings):
            _refuse("expand_all=False", **one_leaf)
        else:
            _refuse("a pattern network and expand_all", **all_children)
        if is_gumbel:
            _refuse(
                "search='puct'",
                noise_fraction=noise_fraction or None,
                move_noise=move_noise or None,
            )
        else:
            _refuse("search='gumbel'", gumbel_moves=gumbel_moves, gumbel_scale=gumbel_scale)
        if noise_fraction is None:
            _refuse("noise_fraction", noise_alpha=noise_alpha)
        if self._network.architecture.runs_in_kernel and batch > 1:
            _refuse("a network that does not run in the kernel", batch=batch)
        if select is not None:
            _refuse("the built-in rule, and not with select", exploration=exploration)
        if self.game:  # so that a mistake in the network is found now
            self._capacity(board_class(self.game), simulations)
            self._idle[self.game] = [_Searcher(self._network.new_evaluator(self.game, batch))]

    @checked
    def __call__(
        self,
        states: Any,
        seed: Seed = 0,
        *,
        simulations: presets.SimulationsOrZero | None = None,
        noise: bool = True,
    ) -> SearchResult:
        """Search each position. `seed` draws the noise, and `noise=False` leaves it out."""
        kind, records, live = self._read(states)
        simulations = self.simulations if simulations is None else simulations
        settings = self._settings if simulations else presets.without_search(self._settings)
        if not noise:
            settings = settings._replace(noise_fraction=0.0)
        drawn = Noise(np.uint64(seed % 2**64), self._noise_alpha, self._move_noise * noise)
        capacity = self._capacity(kind, simulations)
        found = SearchResult.zeros(len(states), kind.num_actions)
        job = _Job(kind, records, settings, self._rule, simulations, capacity, drawn, noise, found)
        if self._network.architecture.runs_in_kernel:
            trees = _SIMULATIONS_IN_CACHE // (simulations + 1)
        else:
            trees = _MOST_LEAVES // self._leaves
        trees = min(trees, self._nodes // capacity)
        self._in_parts(kind, live, trees, lambda searcher, rows: searcher.search(job, rows))
        return found

    def evaluate(self, states: States) -> Evaluation:
        """The network's own `logits` and `values`, with no search."""
        kind, records, live = self._read(states)
        logits = np.zeros((len(states), kind.num_actions), np.float32)
        values, masks = np.zeros(len(states), np.float32), states.masks()

        def evaluate(searcher: _Searcher, rows: Array) -> None:
            answers = searcher.evaluator.evaluate(records[rows])
            logits[rows] = np.where(masks[rows], answers[0], LOWEST_LOGIT)
            values[rows] = answers[1].clip(-1, 1)

        self._in_parts(kind, live, _MOST_LEAVES, evaluate)
        return Evaluation(logits, values)

    def as_policy(self) -> "SearchPolicy":
        """A batched policy that plays this search's moves, with no noise."""
        return SearchPolicy(self)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": {}}

    def _read(self, states: object) -> tuple[type[BoardState], Array, Array]:
        """Their game, their records, and the rows that are unfinished."""
        if not isinstance(states, States):
            raise InputError(
                f"a search takes States, as from States.of([state]), not {short_repr(states)}"
            )
        if len(states) and self.game not in (None, states.game):
            raise InputError(f"the network plays {self.game}, but the states are of {states.game}")
        live = np.flatnonzero(~states.is_over)
        return board_class(self.game or states.game), states.records(), live

    def _capacity(self, kind: type[BoardState], simulations: int) -> int:
        """The nodes of one tree: as many as it could need, if `memory` has room for that."""
        usual = simulations * kind.nodes_per_simulation
        if usual > self._nodes:
            raise _too_large(simulations)
        check_memory(self._threads * usual * self._node_bytes)
        return min((simulations + 1) * kind.num_actions + 2 * kind.most_children, self._nodes)

    def _in_parts(
        self,
        kind: type[BoardState],
        rows: Array,
        most: int,
        work: Callable[["_Searcher", Array], None],
    ) -> None:
        """Do the `work` on at `most` so many rows at a time."""
        idle = self._idle.setdefault(kind.game, [])

        def run(part: Array) -> None:
            check_cancelled()
            try:
                searcher = idle.pop()
            except IndexError:
                searcher = _Searcher(self._network.new_evaluator(kind.game, self._leaves))
            work(searcher, part)
            idle.append(searcher)

        size = max(1, min(most, math.ceil(len(rows) / self._threads)))
        parts = [rows[at : at + size] for at in range(0, len(rows), size)]
        if self._threads == 1 or len(parts) < 2:
            for part in parts:
                run(part)
            return
        with cancellable_pool(self._threads) as pool:
            list(pool.map(run, parts))


class SearchPolicy(Policy):
    """It takes one position as any policy does, or many: as `States`, or stacked observations."""

    batched = takes_states = True

    def __init__(self, search: BatchSearch) -> None:
        self.search, self.game = search, search.game or "uttt"

    def __call__(self, observation: Any) -> Any:
        if isinstance(observation, Mapping) and np.ndim(observation.get("action_mask", 0)) == 2:
            observation = States.from_observations(observation["observation"], self.search.game)
        if isinstance(observation, States):
            return self.search(observation, noise=False).actions
        return self.analyze(observation).action

    def analyze(self, state: StateOrObservation) -> Analysis:
        game = self.search.game or getattr(state, "game", self.game)
        found = self.search(States.of([playable_state(state, game)]), noise=False)
        action, nodes = int(found.actions[0]), int(found.visits.sum())
        policy, values = (rows[0].astype(float) for rows in (found.policies, found.action_values))
        return Analysis(
            action, float(found.values[0]), policy / policy.sum(), (action,), nodes, values
        )


@dataclass(frozen=True)
class _Job:
    """One call. Its arrays have a row for each position."""

    kind: type[BoardState]
    records: Array
    settings: Settings
    rule: SelectionRule | None
    simulations: int
    capacity: int  # nodes for each tree
    noise: Noise
    is_noisy: bool
    found: SearchResult


class _Searcher:
    """One thread's evaluator and nodes, which are kept from call to call."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self._nodes: Nodes | None = None

    def search(self, job: _Job, rows: Array) -> None:
        settings = job.settings
        forest = new_forest(job.kind, len(rows), job.capacity, expands_all(settings), self._nodes)
        self._nodes = forest.nodes
        reset_trees(forest, job.records.take(rows), job.simulations)
        if job.is_noisy and (settings.gumbel_moves or settings.noise_fraction):
            write_noise(forest, bool(settings.gumbel_moves), job.noise, rows)
        if job.rule:
            fault = job.rule.new_fault()
            settings = settings._replace(rule=job.rule.address, fault=fault.ctypes.data)
        self.evaluator.search(forest, settings)
        if job.rule:
            job.rule.check(fault)
        if (forest.trees["free"] > forest.trees["limit"]).any():
            raise _too_large(job.simulations)
        write_results(forest, settings, expands_all(settings), job.noise, rows, job.found)


def _refuse(needs: str, **settings: object) -> None:
    for name, value in settings.items():
        if value is not None:
            raise InputError(f"{name} has an effect only with {needs}")


def _too_large(simulations: int) -> InputError:
    return InputError(
        f"a tree of {simulations:,} simulations is too large for the search's memory; "
        "ask for fewer, or raise memory="
    )
