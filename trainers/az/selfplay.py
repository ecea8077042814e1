"""Self-play: a group of games moves in step, and every searched position becomes a sample."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from algorithms.batch_search import BatchSearch
from algorithms.machine import installed_memory
from algorithms.networks.checkpoint import Network
from algorithms.networks.presets import ALL_CHILDREN
from algorithms.search.roots import SearchResult
from trainers.az.buffer import POLICY_STEPS, Samples
from trainers.az.config import AZConfig
from trainers.episodes import play_out
from trainers.workers import Workers
from uttt_env.games import board_class
from uttt_env.games.states import States
from uttt_env.kernels.compiler import Array, kernel
from uttt_env.kernels.rng import derive_seed

_ROOT_SETTINGS = {
    "puct": ("noise_alpha", "noise_fraction", "move_noise"),
    "gumbel": ("gumbel_moves", "gumbel_scale"),
}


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
    played = workers.map(lambda: contextlib.nullcontext(SelfPlayer(network, config).run), groups)
    with contextlib.closing(played):
        return SelfPlayResult.joined(list(played), time.perf_counter() - started)


def run_search(network: Network, config: AZConfig, simulations: int) -> BatchSearch:
    """The run's own search, for self-play and for its matches."""
    if not network.architecture.runs_in_kernel and torch.get_num_threads() > 1:
        torch.set_num_threads(1)  # a core for each worker, and the same sums however many there are
    own = _ROOT_SETTINGS[config.selfplay.search]
    settings: dict[str, Any] = config.selfplay.model_dump(include={"search", "exploration", *own})
    if network.architecture.kind == "pattern":  # even the packaged one reads its policy head here
        settings |= ALL_CHILDREN.expansion._asdict()
    memory = int(min(installed_memory() / 2, 2**40))  # so that a group's trees make one batch
    return BatchSearch(network, simulations, device=config.device, memory=memory, **settings)


class SelfPlayer:
    """One worker's part in self-play."""

    def __init__(self, network: Network, config: AZConfig) -> None:
        self._search = run_search(network, config, config.selfplay.simulations)
        self._starts = States.of(map(board_class(network.game), config.rules))
        self._config = config.selfplay

    def run(self, task: tuple[int, int, int]) -> SelfPlayResult:
        """Play `count` games. Numbered from `first`, they take the rule sets in turn."""
        first, count, seed = task
        config, rng, games = self._config, np.random.default_rng(seed), np.arange(count)
        starts = self._starts[(first + games) % len(self._starts)]
        states, opening_plies = _open_randomly(starts, config.random_plies, rng)

        def move(states: States, step: int) -> tuple[Array, ...]:
            found = self._search_at(states, opening_plies + step, int(rng.integers(2**63)))
            actions, regrets = found.actions, np.zeros(count, np.float32)
            if config.search == "puct":  # what a move gave up for the sake of `move_noise`
                regrets = found.values - found.action_values[games, actions]
                regrets[np.isnan(regrets)] = 0  # an untried move, once all the tried ones have lost
                if (is_early := opening_plies + step < config.sampled_plies).any():
                    actions = np.where(is_early, _sample(found.policies, rng), actions)
                    regrets[is_early] = 0
            policies = np.rint(found.policies * POLICY_STEPS).astype(np.uint8)
            return actions, policies, found.values, regrets, found.visits.sum(axis=1)

        episodes, (policies, values, regrets, simulations) = play_out(states, move)
        outcomes, endings = episodes.outcomes(), episodes.endings.records()
        _blend_values(values, regrets, outcomes, episodes.plies_left, config.td_lambda)
        draws, plies_left = (outcomes == 0).astype(np.float32), episodes.plies_left.astype(np.uint8)
        samples = Samples(
            episodes.positions.records(), policies, values, draws, endings, plies_left
        )
        last_rows = np.flatnonzero(plies_left == 1)
        lengths = opening_plies + np.diff(last_rows, prepend=-1)
        return SelfPlayResult(
            samples, endings["result"][last_rows], lengths, int(simulations.sum())
        )

    def _search_at(self, states: States, plies: Array, seed: int) -> SearchResult:
        """Search each game as deeply as its ply asks for."""
        config = self._config
        if not config.deep_simulations:
            return self._search(states, seed)
        is_deep = (config.deep_from <= plies) & (plies <= config.deep_until)
        usual = self._search(states[~is_deep], seed)
        deep = self._search(
            states[is_deep], derive_seed(seed, 1), simulations=config.deep_simulations
        )
        rows = is_deep.argsort(kind="stable").argsort()
        return SearchResult._make(
            np.concatenate(both)[rows] for both in zip(usual, deep, strict=True)
        )


def _open_randomly(states: States, most: int, rng: np.random.Generator) -> tuple[States, Array]:
    """The games after up to `most` random moves, short of their end, and how many each made."""
    games, plies = np.arange(len(states)), rng.integers(most + 1, size=len(states))
    for ply in range(plies.max()):
        after = states.play(_sample(states.masks(), rng))
        plies[after.is_over] = plies[after.is_over].clip(max=ply)
        states = States.concatenate([states, after])[games + len(games) * (ply < plies)]
    return states, plies


def _sample(weights: Array, rng: np.random.Generator) -> Array:
    """An action for each row, in proportion to its weight."""
    totals = weights.cumsum(axis=1, dtype=float)
    return (totals > rng.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=1)


@kernel
def _blend_values(
    values: Array, regrets: Array, outcomes: Array, plies_left: Array, td_lambda: float
) -> None:
    """Turn search values into TD(λ) targets. At λ = 1 each is simply the game's outcome."""
    for row in range(len(values) - 1, -1, -1):
        later = outcomes[row] if plies_left[row] == 1 else -values[row + 1]
        later = min(max(later + regrets[row] * (td_lambda < 1), -1.0), 1.0)
        values[row] = (1 - td_lambda) * values[row] + td_lambda * later
