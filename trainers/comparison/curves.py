"""Learning curves, their mean over seeds, and one group's lead over another."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from trainers.evaluation.statistics import Z_95, Rating


@dataclass(frozen=True)
class Point:
    iteration: int
    games: float  # of training
    seconds: float
    elo: float
    low: float  # of the 95% interval; infinite where the games give no bound
    high: float


@dataclass(frozen=True)
class RunCurve:
    folder: str
    seed: int
    points: list[Point]


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seed."""

    name: str
    simulations: int  # with which their checkpoints played
    points: list[Point]  # the mean
    runs: list[RunCurve]
    is_cut_short: bool  # whether some seeds went further than the curve, since others did not
    game: str = "uttt"  # each has a scale of its own

    def lead_over(self, other: "Group") -> Rating:
        """At their ends, with a 95% interval over seeds, which is open if either is cut short."""
        found = lead(*([run.points[-1] for run in group.runs] for group in (self, other)))
        is_final = not (self.is_cut_short or other.is_cut_short)
        return found if is_final else Rating(found.elo, -math.inf, math.inf)


def mean_point(seeds: Sequence[Point]) -> Point:
    """Its interval is Student's, but never narrower than the ratings' own noise allows."""
    if len(seeds) == 1:
        return seeds[0]
    iteration, games, seconds, elo, low, high = np.mean(list(map(astuple, seeds)), axis=0).tolist()
    spread = student_95(len(seeds) - 1) * float(np.std([seed.elo for seed in seeds], ddof=1))
    below, above = (max(spread, noise) / math.sqrt(len(seeds)) for noise in (elo - low, high - elo))
    return Point(round(iteration), games, seconds, elo, elo - below, elo + above)


def lead(ours: Sequence[Point], theirs: Sequence[Point]) -> Rating:
    """The difference of two means over seeds, with Welch's interval.

    That misses too often with two seeds, or with groups of unequal size, so those get only the
    degrees of freedom of the smaller group. One seed says nothing of others, and leaves it open.
    """
    elo, fewest = mean_point(ours).elo - mean_point(theirs).elo, min(len(ours), len(theirs))
    if fewest < 2:
        return Rating(elo, -math.inf, math.inf)
    reaches = []
    for side in -1, 1:
        parts = _variance_of_mean(ours, side), _variance_of_mean(theirs, -side)
        is_safe = len(ours) == len(theirs) > 2 and min(parts) < math.inf
        balance = min(parts) / max(parts) if is_safe else 0
        freedom = (fewest - 1) * (1 + balance) ** 2 / (1 + balance**2)
        reaches.append(student_95(freedom) * math.sqrt(sum(parts)))
    return Rating(elo, elo - reaches[0], elo + reaches[1])


def _variance_of_mean(seeds: Sequence[Point], side: int) -> float:
    """At least that of the ratings' own noise, downward if `side` is -1 and upward if it is 1."""
    noise = np.mean([(seed.high if side > 0 else seed.low) - seed.elo for seed in seeds]) / Z_95
    return float(max(np.var([seed.elo for seed in seeds], ddof=1), noise**2)) / len(seeds)


def student_95(freedom: float) -> float:
    """The two-sided 95% point of Student's t. As t = √freedom tan(θ), θ has a simple density."""
    edges = np.linspace(0, math.pi / 2, 2001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))
