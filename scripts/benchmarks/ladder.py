"""The matches from which the ladder's ratings were fitted. This takes some minutes of CPU."""

from collections.abc import Iterator

from scripts.benchmarks.harness import Figure
from trainers.evaluation.ladder import RUNGS
from trainers.evaluation.play import play_match
from trainers.evaluation.players import Player
from trainers.evaluation.statistics import MatchScore, Ratings
from trainers.workers import Workers
from uttt_env import State

ON_REQUEST = True
GAMES = {1: 900, 2: 300}  # by how many rungs apart the two are
TOP_SHARE = 3  # the top rung is slow, and plays a third as many


def run() -> Iterator[Figure]:
    rungs = list(reversed(RUNGS))  # ratings are relative to the last
    scores: dict[tuple[int, int], MatchScore] = {}
    with Workers() as workers:
        for upper in reversed(range(len(rungs))):
            for gap, games in GAMES.items():
                if (lower := upper + gap) < len(rungs):
                    players = Player.of(rungs[upper]), Player.of(rungs[lower])
                    count = games if upper else games // TOP_SHARE
                    score = play_match(*players, State(), count, 100 * upper + gap, workers)
                    scores[upper, lower] = score
                    yield Figure(f"{rungs[upper]} against {rungs[lower]}", str(score))
    fit = Ratings(len(rungs), scores)
    for number, rung in enumerate(rungs):
        rating = fit.lead(number, len(rungs) - 1)
        measured = f"{rating.elo:.0f} ({rating.low:.0f} to {rating.high:.0f})"
        yield Figure(rung, f"{measured}, fixed at {RUNGS[rung]}")
