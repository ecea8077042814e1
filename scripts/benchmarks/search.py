"""Simulations a second: the searches on one thread, and self-play on one core and on two."""

import functools
import time
from collections.abc import Iterator

from algorithms import make_policy
from scripts.benchmarks.harness import SEARCH_SIZE, Figure, open_spiel_search, rates, ratio
from trainers.az.config import AZConfig
from trainers.az.learner import Learner
from trainers.az.players import Players
from trainers.az.selfplay import self_play
from trainers.workers import Workers
from uttt_env import Policy, State


def search(policy: Policy) -> float:
    return sum(policy.analyze(State()).nodes for _ in range(3))


def self_play_rates(*pools: Workers) -> list[float]:
    """Simulations a second of one default iteration's self-play, on each pool."""
    config = AZConfig(device="cpu")
    network, players = Learner(config, None, seed=0).snapshot(), Players(config)
    jobs = [
        functools.partial(lambda pool: self_play(network, players, 0, pool).simulations, pool)
        for pool in pools
    ]
    for job in jobs:
        job()
    return rates(*jobs, clock=time.perf_counter)


def run() -> Iterator[Figure]:
    policies = [make_policy(f"{name}:simulations={SEARCH_SIZE}", seed=0) for name in ("mcts", "az")]
    jobs = (functools.partial(search, policy) for policy in policies)
    mcts, az, baseline = rates(*jobs, open_spiel_search)
    yield ratio("mcts simulations a second, to OpenSpiel's MCTSBot", mcts, baseline, 20)
    yield ratio("az simulations a second, to OpenSpiel's MCTSBot", az, baseline, 7)

    with Workers(2) as two, Workers(1) as one:
        both, single = self_play_rates(two, one)
    yield ratio("Self-play simulations a second, two cores to one", both, single, 1.8)
