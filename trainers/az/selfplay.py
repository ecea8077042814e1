"""Self-play: a group of games moves in step, and every searched position becomes a sample."""

import contextlib
import functools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from algorithms.networks.checkpoint import Network
from algorithms.search import gumbel
from algorithms.search.budget import check_cancelled
from algorithms.search.puct import Settings
from algorithms.search.tree import (
    OPEN,
    Forest,
    Nodes,
    best_child,
    capacity_for,
    children,
    move_value,
    new_forest,
    proven_result,
    reset_trees,
    write_visit_shares,
)
from trainers.az.buffer import POLICY_STEPS, Samples
from trainers.az.config import AZConfig
from trainers.az.player import run_evaluator, run_settings
from trainers.workers import Workers
from uttt_env.games import board_class
from uttt_env.games.operations import (
    DRAW,
    MAX_ACTIONS,
    MAX_PLIES,
    ONGOING,
    outcome,
    play,
    play_random,
)
from uttt_env.kernels.compiler import Array, Int, inline, kernel
from uttt_env.kernels.intrinsics import copy_of, scratch
from uttt_env.kernels.rng import derive_seed, new_rng, random_below, random_fraction


@dataclass(frozen=True)
class SelfPlayResult:
    samples: Samples
    results: Array  # [game]: 0 or 1 for the winner, or DRAW
    lengths: Array  # [game]: plies
    simulations: int
    seconds: float = 0.0

    @classmethod
    def joined(cls, parts: Sequence["SelfPlayResult"], seconds: float) -> "SelfPlayResult":
        return cls(
            Samples.joined([part.samples for part in parts]),
            np.concatenate([part.results for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            sum(part.simulations for part in parts),
            seconds,
        )


def self_play(network: Network, config: AZConfig, seed: int, workers: Workers) -> SelfPlayResult:
    """One iteration's games. The groups are fixed, so the workers change nothing but the time."""
    total, size = config.selfplay.games, config.parallel_games(network.architecture)
    groups = [(at, min(size, total - at), derive_seed(seed, at)) for at in range(0, total, size)]
    started = time.perf_counter()
    played = workers.map(functools.partial(SelfPlayer, network, config), groups)
    with contextlib.closing(played):
        return SelfPlayResult.joined(list(played), time.perf_counter() - started)


class _Group(NamedTuple):
    """Games under way, and what has been searched in them."""

    now: Array  # the game's records [game]
    plies: Array  # int64 [game]
    positions: Array  # the game's records [game, ply]
    policies: Array  # uint8 [game, ply, action]
    values: Array  # float32 [game, ply]: for the mover
    regrets: Array  # float32 [game, ply]: what the move gave up for the sake of `move_noise`


class SelfPlayer:
    """One worker's part in self-play."""

    def __init__(self, network: Network, config: AZConfig) -> None:
        self.evaluator = run_evaluator(network, config)
        self._kind, self._rules = board_class(network.game), config.rules
        self._config, self._settings = config.selfplay, run_settings(network, config)
        if config.selfplay.search == "puct":
            self._settings = self._settings._replace(noise_fraction=config.selfplay.noise_fraction)

    def run(self, task: tuple[int, int, int]) -> SelfPlayResult:
        """Play `count` games. Numbered from `first`, they take the rule sets in turn."""
        first, count, seed = task
        config, rng, noise = self._config, new_rng(seed), np.random.default_rng(seed)
        group = self._new_group(first, count)
        _play_openings(group, config.random_plies, rng)
        opening_plies, simulations = group.plies.copy(), 0

        pool = new_forest(group.now, count, capacity_for(config.simulations))
        while len(live := np.flatnonzero(group.now["result"] == ONGOING)):
            check_cancelled()
            forest = Forest(pool.nodes, pool.trees[: len(live)], pool.positions[: len(live)])
            reset_trees(forest, group.now[live], config.simulations)
            forest.trees["noise"] = self._noise(noise, len(live))
            self.evaluator.search(forest, self._settings)
            simulations += _move(
                forest, self._settings, group, live, config.sampled_plies, config.move_noise, rng
            )

        _blend_values(group, opening_plies, config.td_lambda)
        ply = np.arange(MAX_PLIES)
        kept = (ply >= opening_plies[:, None]) & (ply < group.plies[:, None])
        endings = np.repeat(group.now, kept.sum(axis=1))
        samples = Samples(
            group.positions[kept],
            group.policies[kept],
            group.values[kept],
            (endings["result"] == DRAW).astype(np.float32),
            endings,
            (group.plies[:, None] - ply)[kept].astype(np.uint8),
        )
        return SelfPlayResult(samples, group.now["result"].copy(), group.plies, simulations)

    def close(self) -> None:
        """It holds nothing but memory."""

    def _new_group(self, first: int, count: int) -> _Group:
        starts = self._kind.records([self._kind(rules) for rules in self._rules])
        return _Group(
            starts[np.arange(first, first + count) % len(starts)],
            np.zeros(count, np.int64),
            np.zeros((count, MAX_PLIES), starts.dtype),
            np.zeros((count, MAX_PLIES, self._kind.num_actions), np.uint8),
            np.zeros((count, MAX_PLIES), np.float32),
            np.zeros((count, MAX_PLIES), np.float32),
        )

    def _noise(self, rng: np.random.Generator, trees: int) -> Array:
        if self._settings.gumbel_moves:
            return rng.gumbel(size=(trees, MAX_ACTIONS))
        return rng.standard_gamma(self._config.noise_alpha, (trees, MAX_ACTIONS), np.float32)


@kernel
def _play_openings(group: _Group, most: int, rng: Array) -> None:
    """Start each game with up to `most` random moves, short of ending it."""
    for game in range(len(group.now)):
        for _ in range(random_below(rng, most + 1)):
            after = copy_of(group.now[game])
            play_random(after, rng)
            if after.result != ONGOING:
                break
            group.now[game] = after
            group.plies[game] += 1


@kernel
def _move(
    forest: Forest,
    settings: Settings,
    group: _Group,
    live: Array,
    sampled_plies: int,
    move_noise: float,
    rng: Array,
) -> int:
    """Note what each tree found, and play its move. Return how many simulations they took."""
    nodes, simulations = forest.nodes, 0
    policy = scratch(MAX_ACTIONS, np.float64)[: group.policies.shape[2]]
    for index, game in enumerate(live):
        tree, ply = forest.trees[index], group.plies[game]
        best = best_child(nodes, tree.root, settings.visit_bonus)
        group.values[game, ply] = move_value(nodes, tree, best)
        if settings.gumbel_moves and nodes.status[tree.root] == OPEN:
            gumbel.write_policy(nodes, tree.root, settings.gumbel_scale, policy)
            action = nodes.action[gumbel.choose(nodes, tree, settings.gumbel_scale)]
        else:
            write_visit_shares(nodes, tree.root, best, policy)
            action = nodes.action[best]
            if ply < sampled_plies:
                action = _sample(policy, rng)
            elif move_noise and nodes.status[tree.root] == OPEN:
                child = _best_with_noise(nodes, tree.root, settings.visit_bonus, move_noise, rng)
                action = nodes.action[child]
                group.regrets[game, ply] = nodes.value[best] - nodes.value[child]

        group.positions[game, ply] = group.now[game]
        for other, share in enumerate(policy):
            group.policies[game, ply, other] = round(share * POLICY_STEPS)
        play(group.now[game], action)
        group.plies[game] += 1
        simulations += tree.simulations
    return simulations


@inline
def _best_with_noise(nodes: Nodes, root: Int, visit_bonus: float, noise: float, rng: Array) -> int:
    """The child that looks best with Gumbel noise on its value."""
    best, best_merit = -1, -np.inf
    for child in children(nodes, root):
        merit = nodes.value[child] + min(visit_bonus, 1.0) * math.log(1 + nodes.visits[child])
        merit -= noise * math.log(-math.log(random_fraction(rng)))
        if merit > best_merit and proven_result(nodes, child) >= 0:
            best, best_merit = child, merit
    return best


@inline
def _sample(policy: Array, rng: Array) -> int:
    chosen, left = 0, random_fraction(rng)
    for action, share in enumerate(policy):
        if share > 0 and left > 0:
            chosen, left = action, left - share
    return chosen


@kernel
def _blend_values(group: _Group, opening_plies: Array, td_lambda: float) -> None:
    """Turn search values into TD(λ) targets. At λ = 1 each is simply the game's outcome."""
    for game, end in enumerate(group.now):
        target = float(outcome(end, end.to_move))
        for ply in range(group.plies[game] - 1, opening_plies[game] - 1, -1):
            later = min(group.regrets[game, ply] * (td_lambda < 1) - target, 1.0)
            target = (1 - td_lambda) * group.values[game, ply] + td_lambda * max(later, -1.0)
            group.values[game, ply] = target
