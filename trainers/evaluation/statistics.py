"""Scores, Elo ratings and the SPRT, with 95% intervals.

An interval holds every value that Rao's score test or the likelihood-ratio test accepts. Either
alone misses too often when one side has hardly scored. An end that the games do not bound is
infinite here, `null` in JSON, and "open" in print.

Ratings from many matches are the Bradley-Terry model's, where a match weighs its `effective_games`.
For two players, a rating and its interval are those of their `MatchScore`.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from uttt_env.errors import InputError
from uttt_env.kernels.compiler import Array
from uttt_env.records.record import GameRecord

Z_95 = 1.959964
ELO_PER_LOGIT = 400 / math.log(10)
TOLERANCE = 1e-4  # logits, or 0.02 Elo
_FARTHEST = 16  # logits, or 2,800 Elo: a search for an end gives up this far past its start and 0
_REMEMBERED_GAMES = 10_000  # different ones in a match, whose repeats are noticed

ERROR_RATE = 0.05
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_MAX_ELO = 1000

Verdict: TypeAlias = Literal["H0", "H1"]

_MAX_STEPS = 1000
_SUREST = 200  # logits, past which a chance would overflow or be slow to compute with
_PSEUDOCOUNT = 1e-6  # points that each side of a match is given, so that every fit is finite


def elo(score: float) -> float:
    """The rating difference that expects `score`."""
    return ELO_PER_LOGIT * math.log(score / (1 - score))


def expected_score(elo: float) -> float:
    return (1 + math.tanh(elo / ELO_PER_LOGIT / 2)) / 2


def finite_or_none(end: float) -> float | None:
    """An end of an interval, for JSON or CSV."""
    return end if math.isfinite(end) else None


def interval_text(low: float, high: float, sign: str = "") -> str:
    """An interval in Elo. With `sign="+"`, both ends carry theirs."""
    return " to ".join(f"{end:{sign}z.0f}" if math.isfinite(end) else "open" for end in (low, high))


def interval_end(accepts: Callable[[float], bool], estimate: float, direction: int) -> float:
    """Walk from an accepted logit until `accepts` objects, then close in on that point."""
    accepted, step, is_bracketed = estimate, float(direction), False
    while abs(step) > TOLERANCE:
        if accepts(accepted + step):
            accepted += step
        else:
            is_bracketed = True
        if is_bracketed:
            step /= 2
        elif abs(accepted - estimate) > abs(estimate) + _FARTHEST:
            return direction * math.inf
    return accepted


@dataclass
class MatchScore:
    """One side's results. With `paired`, games 2n and 2n + 1 share an opening and count as one."""

    paired: bool = True
    wins: int = 0
    draws: int = 0
    losses: int = 0
    samples: Counter[float] = field(default_factory=Counter)  # mean score -> pairs (or games)
    repeats: int = 0  # games that were the same as an earlier one
    _unpaired: float | None = None
    _times_played: Counter[int] = field(default_factory=Counter, repr=False, compare=False)
    _duplicate_pairs: int = 0  # the ways to pick two games that are the same

    def add(self, score: float, game: Hashable = None) -> None:
        """Count one game: 1, 0.5 or 0. Equal values of `game` mean that it is a repeat."""
        self.wins += score == 1
        self.draws += score == 0.5
        self.losses += score == 0
        if not self.paired:
            self.samples[score] += 1
        elif self._unpaired is None:
            self._unpaired = score
        else:
            self.samples[(self._unpaired + score) / 2] += 1
            self._unpaired = None

        if game is not None:
            copies = self._times_played[key := hash(game)]
            self.repeats += copies > 0
            self._duplicate_pairs += copies
            if copies or len(self._times_played) < _REMEMBERED_GAMES:
                self._times_played[key] += 1

    def add_game(self, record: GameRecord, player: int) -> None:
        """Count a game in which this side was `player`."""
        self.add(record.score(player), (player, record.start.notation(), record.actions))

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / self.games if self.games else 0.5

    @property
    def finite_score(self) -> float:
        """The score, with a clean sweep counted as half a draw short, so that it has an Elo."""
        margin = 0.25 / max(self.games, 1)
        return min(max(self.score, margin), 1 - margin)

    @property
    def elo(self) -> float:
        return elo(self.finite_score)

    @property
    def independent_share(self) -> float:
        """The share of the games that is evidence: a game played n times weighs n times in the
        score, but is one observation (Kish's effective sample size)."""
        return self.games / (self.games + 2 * self._duplicate_pairs) if self.games else 1.0

    def moments(self) -> tuple[float, float, float]:
        """How many independent samples there are, and their mean and variance.

        One imagined loss and one imagined win join the mean and the variance, so that a short or
        one-sided match does not look certain.
        """
        weights = [(value, self.independent_share * n) for value, n in self.samples.items()]
        count = sum(weight for _, weight in weights)
        weights += [(0, 1), (1, 1)]
        mean = sum(value * weight for value, weight in weights) / (count + 2)
        variance = sum((value - mean) ** 2 * weight for value, weight in weights) / (count + 2)
        return count, mean, variance

    @property
    def effective_games(self) -> float:
        """How many independent games without draws would vary as little as the samples do."""
        count, mean, variance = self.moments()
        return count * mean * (1 - mean) / variance

    def interval(self) -> tuple[float, float]:
        low, high = self.elo_interval()
        return expected_score(low), expected_score(high)

    def elo_interval(self) -> tuple[float, float]:
        games, shares = self.effective_games, (self.score, 1 - self.score)

        def accepts(logit: float) -> bool:
            chances = [1 / (1 + math.exp(-side * logit)) for side in (1, -1)]
            rao = (shares[0] - chances[0]) ** 2 / math.prod(chances)
            ratio = 2 * sum(s * math.log(s / c) for s, c in zip(shares, chances, strict=True) if s)
            return games * min(rao, ratio) < Z_95**2

        low, high = (
            ELO_PER_LOGIT * interval_end(accepts, self.elo / ELO_PER_LOGIT, direction)
            for direction in (-1, 1)
        )
        return low, high

    def as_json(self) -> dict[str, Any]:
        counts = {key: getattr(self, key) for key in ("games", "wins", "draws", "losses")}
        return counts | {"score": self.score if self.games else None}

    def __str__(self) -> str:
        low, high = self.interval()
        return (
            f"{self.score:.1%} ({low:.1%} to {high:.1%}), +{self.wins} ={self.draws} -{self.losses}"
        )


@dataclass(frozen=True)
class Sprt:
    """Weighs H0, that a side leads by `elo0`, against H1, that it leads by `elo1`."""

    elo0: float
    elo1: float

    def __post_init__(self) -> None:
        if not -_MAX_ELO <= self.elo0 < self.elo1 <= _MAX_ELO:
            raise InputError(
                f"the SPRT needs a lower and then a higher Elo, within ±{_MAX_ELO}, "
                f"not {self.elo0:g} and {self.elo1:g}"
            )

    def log_likelihood_ratio(self, score: MatchScore) -> float:
        """Of H1 to H0, taking the mean of the pairs as normal with the variance seen so far."""
        low, high = expected_score(self.elo0), expected_score(self.elo1)
        count, mean, variance = score.moments()
        return count * (high - low) * (mean - (low + high) / 2) / variance

    def verdict(self, score: MatchScore) -> Verdict | None:
        ratio = self.log_likelihood_ratio(score)
        return "H1" if ratio >= BOUND else "H0" if ratio <= -BOUND else None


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
        self._has_lower_bound = _paths(games * scores > 0)  # [player, other]: of its lead
        self._model = _Model(games * scores + _PSEUDOCOUNT * has_met, np.zeros(players), free)

        # If one group won every game against another, the likeliest lead is infinite. So the
        # losers get a quarter of a point, in the estimate alone and never in an interval.
        scores += _share_of_gap(scores, has_met) * (finite_scores - scores)
        points = np.maximum(games, 0.01) * scores + _PSEUDOCOUNT * has_met
        self.elos = ELO_PER_LOGIT * _Model(points, self._model.best, free).best

    def lead(self, player: int, other: int) -> Rating:
        """How far `player` is above `other`."""
        if player == other:
            return Rating(0.0, 0.0, 0.0)
        model, lead = self._model.relative_to(other), self.elos[player] - self.elos[other]
        low = model.end(player, -1) if self._has_lower_bound[player, other] else -math.inf
        high = model.end(player, 1) if self._has_lower_bound[other, player] else math.inf
        return Rating(float(np.clip(lead, low, high)), low, high)


def fit_rating(results: Sequence[tuple[float, MatchScore]]) -> Rating:
    """One player's rating, from its scores against opponents whose Elo is known."""
    elos = np.array([elo for elo, _ in results])
    start, free = np.append(elos.mean(), elos) / ELO_PER_LOGIT, np.array([0])
    games = np.array([score.effective_games for _, score in results])
    scores = np.array([score.score for _, score in results])

    def model(games: Array, scores: Array) -> _Model:
        points = np.zeros((len(start), len(start)))
        points[0, 1:], points[1:, 0] = (
            games * scores + _PSEUDOCOUNT,
            games * (1 - scores) + _PSEUDOCOUNT,
        )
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
            gradient, information = self._gradient_and_information(ratings, free)
            rao = float(gradient @ np.linalg.solve(information, gradient))
            return min(rao, 2 * (highest - self._log_likelihood(ratings))) < Z_95**2

        return ELO_PER_LOGIT * interval_end(accepts, float(self.best[player]), direction)

    def _fit(self, start: Array, free: Array) -> Array:
        """By Newton's method, with steps of at most one logit."""
        ratings = start.copy()
        for _ in range(_MAX_STEPS):
            gradient, information = self._gradient_and_information(ratings, free)
            step = np.linalg.solve(information, gradient)
            size = np.abs(step).max(initial=0)
            ratings[free] += step / max(1, size)
            if size < TOLERANCE:
                break
        return ratings

    def _log_likelihood(self, ratings: Array) -> float:
        return -float((self._points * np.logaddexp(0, ratings - ratings[:, None])).sum())

    def _gradient_and_information(self, ratings: Array, free: Array) -> tuple[Array, Array]:
        """Each free player's points beyond those expected, and Fisher's information matrix."""
        expected = 1 / (1 + np.exp(np.minimum(ratings - ratings[:, None], _SUREST)))
        variances = self._games * expected * expected.T
        gradient = (self._points * expected.T - self._points.T * expected).sum(axis=1)
        information = np.diag(variances.sum(axis=1) + 1e-12) - variances
        return gradient[free], information[np.ix_(free, free)]
