"""One Elo rating a player from many matches: the Bradley-Terry model, with 95% intervals.

Each match weighs its `effective_games`. For two players, a rating and its interval are those of
their `MatchScore`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trainers.matches.score import ELO_PER_LOGIT, TOLERANCE, Z_95, MatchScore, interval_end
from uttt_env.kernels.compiler import Array

_MAX_STEPS = 1000
_TRACE = 1e-6  # points that each side of a match is given, so that every fit is finite


@dataclass(frozen=True)
class Rating:
    elo: float
    low: float  # -inf where the games give no bound
    high: float  # likewise inf


class Ratings:
    """The likeliest ratings of `players`, from the score of `first` in each `(first, second)`."""

    def __init__(self, players: int, matches: Mapping[tuple[int, int], MatchScore]) -> None:
        games, scores, finite_scores = np.zeros((3, players, players))  # [player, opponent]
        for match, score in matches.items():
            games[match] = games[match[::-1]] = score.effective_games
            scores[match], scores[match[::-1]] = score.score, 1 - score.score
            finite_scores[match] = score.finite_score
            finite_scores[match[::-1]] = 1 - score.finite_score
        has_met, free = finite_scores > 0, np.arange(players - 1)
        self._has_floor = _paths(games * scores > 0)  # [player, other]: for its lead
        self._model = _Model(games * scores + _TRACE * has_met, np.zeros(players), free)

        # Across a gap that only sweeps span, the likeliest lead is infinite. The estimate lets the
        # losing side have a quarter of a point there, which no interval ever sees.
        scores += _share_of_gap(scores, has_met) * (finite_scores - scores)
        points = np.maximum(games, 0.01) * scores + _TRACE * has_met
        self.elos = ELO_PER_LOGIT * _Model(points, self._model.best, free).best

    def lead(self, player: int, other: int) -> Rating:
        """How far `player` is above `other`."""
        if player == other:
            return Rating(0.0, 0.0, 0.0)
        model, lead = self._model.relative_to(other), self.elos[player] - self.elos[other]
        low = model.end(player, -1) if self._has_floor[player, other] else -math.inf
        high = model.end(player, 1) if self._has_floor[other, player] else math.inf
        return Rating(float(np.clip(lead, low, high)), low, high)


def fit_rating(results: Sequence[tuple[float, MatchScore]]) -> Rating:
    """One player's rating, from its scores against opponents whose Elo is known."""
    elos = np.array([elo for elo, _ in results])
    start, free = np.append(elos.mean(), elos) / ELO_PER_LOGIT, np.array([0])
    games = np.array([score.effective_games for _, score in results])
    scores = np.array([score.score for _, score in results])

    def model(games: Array, scores: Array) -> _Model:
        points = np.zeros((len(start), len(start)))
        points[0, 1:], points[1:, 0] = games * scores + _TRACE, games * (1 - scores) + _TRACE
        return _Model(points, start, free)

    played = model(games, scores)
    low = played.end(0, -1) if (games * scores).any() else -math.inf
    high = played.end(0, 1) if (games * (1 - scores)).any() else math.inf
    if not scores.any() or not (1 - scores).any():  # a quarter of a point goes to the nearest
        nearest = int(elos.argmax() if scores.any() else elos.argmin())
        scores[nearest] = results[nearest][1].finite_score
    estimate = ELO_PER_LOGIT * model(np.maximum(games, 0.01), scores).best[0]
    return Rating(float(np.clip(estimate, low, high)), low, high)


def _paths(steps: Array) -> Array:
    """[from, to]: whether any number of `steps`, even none, leads there."""
    paths = steps | np.eye(len(steps), dtype=bool)
    for via in range(len(paths)):
        paths |= paths[:, via, None] & paths[via]
    return paths


def _share_of_gap(scores: Array, has_met: Array) -> Array:
    """[player, opponent]: 1/n for each of the n sweeps between two neighbouring tiers, and else 0.

    A tier is players who have all scored against each other, if only by way of others.
    """
    paths = _paths(scores > 0)
    tiers, above = (paths & paths.T).astype(float), (paths & ~paths.T).astype(float)
    sweeps = above * (above @ above == 0) * has_met
    sweeps += sweeps.T
    return sweeps / np.maximum(tiers @ sweeps @ tiers, 1)


class _Model:
    """Ratings here are in logits, and only those at `free` may differ from `start`."""

    def __init__(self, points: Array, start: Array, free: Array) -> None:
        self._points, self._games, self._free = points, points + points.T, free
        self.best = self._fit(start, free)

    def relative_to(self, reference: int) -> "_Model":
        others = np.delete(np.arange(len(self.best)), reference)
        return _Model(self._points, self.best - self.best[reference], others)

    def end(self, player: int, direction: int) -> float:
        """One end of a player's interval, in Elo, with the others' ratings fitted anew."""
        free, ratings, highest = self._free, self.best.copy(), self._log_likelihood(self.best)

        def accepts(logit: float) -> bool:
            ratings[player] = logit
            ratings[:] = self._fit(ratings, free[free != player])
            surplus, information = self._slopes(ratings, free)
            rao = float(surplus @ np.linalg.solve(information, surplus))
            return min(rao, 2 * (highest - self._log_likelihood(ratings))) < Z_95**2

        return ELO_PER_LOGIT * interval_end(accepts, float(self.best[player]), direction)

    def _fit(self, start: Array, free: Array) -> Array:
        """By Newton's method, with steps of at most one logit."""
        ratings = start.copy()
        for _ in range(_MAX_STEPS):
            surplus, information = self._slopes(ratings, free)
            step = np.linalg.solve(information, surplus)
            size = np.abs(step).max(initial=0)
            ratings[free] += step / max(1, size)
            if size < TOLERANCE:
                break
        return ratings

    def _log_likelihood(self, ratings: Array) -> float:
        return -float((self._points * np.logaddexp(0, ratings - ratings[:, None])).sum())

    def _slopes(self, ratings: Array, free: Array) -> tuple[Array, Array]:
        """Each free player's points beyond those expected, and Fisher's information matrix."""
        expected = np.exp(-np.logaddexp(0, ratings - ratings[:, None]))
        variances = self._games * expected * expected.T
        surplus = (self._points * expected.T - self._points.T * expected).sum(axis=1)
        information = np.diag(variances.sum(axis=1) + 1e-12) - variances
        return surplus[free], information[np.ix_(free, free)]
