"""Learning curves, and their mean over seeds."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np


@dataclass(frozen=True)
class Point:
    iteration: int
    games: float  # of training
    seconds: float
    elo: float
    low: float  # of the 95% interval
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


def mean_curve(curves: Sequence[list[Point]]) -> list[Point]:
    """At the points of the curve that ends first, where any other that lacks one is interpolated.

    The interval is Student's over the seeds, but never narrower than the ratings' own noise allows.
    """
    if len(curves) == 1:
        return curves[0]
    shortest = min(curves, key=lambda curve: curve[-1].iteration)
    tables = [np.array(list(map(astuple, curve))).T for curve in curves]
    points = []
    for at in (point.iteration for point in shortest):
        rows = [[np.interp(at, table[0], column) for column in table[1:]] for table in tables]
        games, seconds, elos, lows, highs = np.array(rows).T
        spread = student_95(len(curves) - 1) * elos.std(ddof=1)
        reach = max(spread, (highs - lows).mean() / 2) / math.sqrt(len(curves))
        means = games.mean(), seconds.mean(), elos.mean(), elos.mean() - reach, elos.mean() + reach
        points.append(Point(at, *map(float, means)))
    return points


def student_95(freedom: int) -> float:
    """The two-sided 95% point of Student's t. As t = √freedom tan(θ), θ has a simple density."""
    edges = np.linspace(0, math.pi / 2, 10_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))
