"""`rate`: a policy's place on the ladder, and its accuracy."""

import contextlib
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from algorithms.options import Threads, parse
from trainers.matches.players import GivenPlayer, Player
from trainers.matches.ratings import Rating
from trainers.matches.score import MatchScore
from trainers.rating import ladder
from trainers.rating.accuracy import accuracy_by_stage
from trainers.workers import Workers
from uttt_env.kernels.rng import check_seed


@dataclass(frozen=True)
class RatedPolicy:
    name: str
    elo: float  # with `random` at 0
    low: float  # of the 95% interval; an end that the games do not bound is infinite
    high: float
    games: int
    accuracy: float  # the share of solved positions in which its move keeps the exact value
    accuracy_by_stage: dict[str, float]
    matches: dict[str, MatchScore]  # by rung
    ladder: int = ladder.VERSION


def rate(
    policy: GivenPlayer,
    games: int = 400,
    seed: int = 0,
    *,
    workers: int | None = None,
    progress: Callable[[int, Rating], None] = lambda games, rating: None,
) -> RatedPolicy:
    """Rate a policy of Ultimate Tic-Tac-Toe, given by its spelling or as any callable.

    `workers` games are played at once: by default one a core, and with a callable always one.
    `progress(games, rating)` is called after each round of games.
    """
    games, workers = parse(ladder.Games, games, "games"), parse(Threads | None, workers, "workers")
    entrant = Player.of(policy, check_seed(seed)).check_plays_anywhere("a rating")
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(Workers(1 if entrant.is_borrowed else workers))
        entrant = entrant.cached_per_thread(stack)
        rating, matches = stack.enter_context(ladder.Ladder(pool)).place(
            entrant, games, seed, progress
        )
        stages = accuracy_by_stage(entrant, seed, pool)
    accuracy = statistics.fmean(stages.values())
    return RatedPolicy(
        entrant.name, rating.elo, rating.low, rating.high, games, accuracy, stages, matches
    )
