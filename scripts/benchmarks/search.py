"""Simulations a second: the searches on one thread, and self-play on one core and on two."""

import functools
import itertools
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from algorithms import AZPolicy, make_policy
from algorithms.networks.checkpoint import Network
from algorithms.networks.pattern import bake
from algorithms.search.tree import OPEN
from algorithms.tensor_files import PACKAGED
from scripts.benchmarks.harness import SEARCH_SIZE, Figure, open_spiel_search, rates, ratio
from trainers.az.config import AZConfig
from trainers.az.selfplay import self_play
from trainers.workers import Workers
from uttt_env import Policy, State


def search(policy: Policy) -> float:
    return sum(policy.analyze(State()).nodes for _ in range(3))


def whole_game(policy: Policy) -> float:
    """Analyse each position of one random game. Returns how many there were."""
    state, chance, moves = State(), make_policy("random", seed=0), 0
    while not state.is_over:
        policy.analyze(state)
        state, moves = state.play(chance(state)), moves + 1
    return moves


def evaluations(policy: AZPolicy) -> float:
    """The positions that its network evaluated: one for each node that the rules left open."""
    total, tree = 0, policy._trees[0]
    for _ in range(3):
        policy.reset()
        policy(State())
        total += int(
            np.count_nonzero(tree._forest.nodes.status[: tree._forest.trees["free"][0]] == OPEN)
        )
    return total


def bake_seconds() -> float:
    """Each network differs a little, since tables are kept."""
    network = Network.load("packaged")
    bias = network.tensors["boards.bias"]
    changed = (network.tensors | {"boards.bias": bias + 1e-3 * n} for n in itertools.count(1))
    return 1 / rates(lambda: bool(bake(replace(network, tensors=next(changed)))))[0]


def self_play_rates(*pools: Workers) -> list[float]:
    """Simulations a second of one default iteration's self-play, on each pool."""
    config = AZConfig(device="cpu")
    network = Network.load("packaged")
    jobs = [
        functools.partial(lambda pool: self_play(network, config, 0, pool).simulations, pool)
        for pool in pools
    ]
    for job in jobs:
        job()
    return rates(*jobs, clock=time.perf_counter)


def run() -> Iterator[Figure]:
    az = AZPolicy(SEARCH_SIZE, seed=0)
    mcts = make_policy(f"mcts:simulations={SEARCH_SIZE}", seed=0)
    jobs = functools.partial(search, mcts), functools.partial(evaluations, az)
    simulations, evaluated, baseline = rates(*jobs, open_spiel_search)
    yield ratio("mcts simulations a second, to OpenSpiel's MCTSBot", simulations, baseline)
    yield ratio("az evaluations a second, to OpenSpiel's simulations", evaluated, baseline)

    for size in (800, SEARCH_SIZE):
        pair = (AZPolicy(size, checkpoint=Path(name), seed=0) for name in PACKAGED)
        ours, first = rates(*(functools.partial(whole_game, policy) for policy in pair))
        yield ratio(f"az moves a second at {size:,} simulations, to packaged-v1", ours, first)
    seconds = bake_seconds()
    yield Figure("Baking the packaged network", f"{seconds:.2f} s")

    with Workers(2) as two, Workers(1) as one:
        both, single = self_play_rates(two, one)
    yield ratio("Self-play simulations a second, two cores to one", both, single)
