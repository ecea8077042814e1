"""One Elo rating a player from many matches: the Bradley-Terry model, with 95% intervals.

Each match weighs as many coin tosses as its pairs are worth, and an interval holds the ratings
that Rao's score test accepts. For two players this is exactly `MatchScore.elo_interval`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trainers.matches.score import ELO_PER_LOGIT, Z_95, MatchScore
from uttt_env.kernels.compiler import Array

_TOLERANCE = 1e-4  # logits, or 0.02 Elo
_MAX_STEPS = 200


@dataclass(frozen=True)
class Rating:
    elo: float
    low: float
    high: float


def fit_ratings(players: int, matches: Mapping[tuple[int, int], MatchScore]) -> list[Rating]:
    """Ratings relative to the last player, from the score of `first` in each `(first, second)`."""
    return [
        *_Model(players, matches, players - 1).ratings(np.zeros(players)),
        Rating(0.0, 0.0, 0.0),
    ]


def fit_rating(results: Sequence[tuple[float, MatchScore]]) -> Rating:
    """One player's rating, from its scores against opponents whose Elo is known."""
    elos = [elo for elo, _ in results]
    matches = {(0, opponent): score for opponent, (_, score) in enumerate(results, 1)}
    start = np.array([np.mean(elos), *elos]) / ELO_PER_LOGIT
    return _Model(len(start), matches, 1).ratings(start)[0]


class _Model:
    """Ratings here are in logits, and those after the first `rated` stay as they are given."""

    def __init__(
        self, players: int, matches: Mapping[tuple[int, int], MatchScore], rated: int
    ) -> None:
        self._rated = rated
        self._points = np.zeros((players, players))  # [player, opponent]
        for (first, second), score in matches.items():
            self._points[first, second] = score.tosses * score.finite_score
            self._points[second, first] = score.tosses * (1 - score.finite_score)
        self._tosses = self._points + self._points.T

    def ratings(self, start: Array) -> list[Rating]:
        """Of the rated players, in Elo."""
        best = self.fit(start, np.arange(self._rated))
        rows = [
            (best[n], self.bound(best, n, -1), self.bound(best, n, 1)) for n in range(self._rated)
        ]
        return [Rating(*(float(ELO_PER_LOGIT * logit) for logit in row)) for row in rows]

    def fit(self, start: Array, free: Array) -> Array:
        """The likeliest ratings that differ from `start` only at `free`, by Newton's method."""
        ratings = start.copy()
        for _ in range(_MAX_STEPS):
            surplus, information = self._slopes(ratings)
            step = np.linalg.solve(information[free][:, free], surplus[free])
            size = np.abs(step).max(initial=0)
            ratings[free] += step / max(1, size)
            if size < _TOLERANCE:
                break
        return ratings

    def bound(self, best: Array, player: int, direction: int) -> float:
        """Walk away from the best rating until the test objects, then close in on that point."""
        rated, others = slice(self._rated), np.delete(np.arange(self._rated), player)
        accepted, step, is_bracketed = best, float(direction), False
        while abs(step) > _TOLERANCE:
            trial = accepted.copy()
            trial[player] += step
            trial = self.fit(trial, others)
            surplus, information = self._slopes(trial)
            if (
                surplus[rated] @ np.linalg.solve(information[rated, rated], surplus[rated])
                < Z_95**2
            ):
                accepted = trial
            else:
                is_bracketed = True
            if is_bracketed:
                step /= 2
        return float(accepted[player])

    def _slopes(self, ratings: Array) -> tuple[Array, Array]:
        """Each player's points beyond those expected, and Fisher's information matrix."""
        expected = 1 / (1 + np.exp(ratings - ratings[:, None]))
        variances = self._tosses * expected * expected.T
        surplus = (self._points - self._tosses * expected).sum(axis=1)
        return surplus, np.diag(variances.sum(axis=1)) - variances
