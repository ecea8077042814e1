"""The matches from which the ladder's ratings were fitted. This takes some minutes of CPU."""

from collections.abc import Iterator

from scripts.benchmarks.harness import Figure
from trainers.evaluation.rungs import RUNGS, matches_between
from trainers.evaluation.statistics import Ratings
from trainers.workers import Workers
from uttt_env import State

ON_REQUEST = True
GAMES = {1: 900, 2: 300}  # by how many rungs apart the two are


def run() -> Iterator[Figure]:
    rungs = list(reversed(RUNGS))  # ratings are relative to the last
    with Workers() as workers:
        scores = matches_between(rungs, State(), GAMES, workers)
    for (upper, lower), score in scores.items():
        yield Figure(f"{rungs[upper]} against {rungs[lower]}", str(score))
    fit = Ratings(len(rungs), scores)
    for number, rung in enumerate(rungs):
        rating = fit.lead(number, len(rungs) - 1)
        measured = f"{rating.elo:.0f} ({rating.low:.0f} to {rating.high:.0f})"
        yield Figure(rung, f"{measured}, fixed at {RUNGS[rung]}")
