"""The score of a match, with a 95% interval, and the same as an Elo difference.

An interval holds every value that Rao's score test or the likelihood-ratio test accepts. Either
alone misses too often when one side has hardly scored. An end that the games do not bound is
infinite here, `null` in JSON, and "open" in print.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from uttt_env.records.record import GameRecord

Z_95 = 1.959964
ELO_PER_LOGIT = 400 / math.log(10)
TOLERANCE = 1e-4  # logits, or 0.02 Elo
_FARTHEST = 16  # logits, or 2,800 Elo: a search for an end gives up this far past its start and 0
_REMEMBERED_GAMES = 10_000  # different ones in a match, whose repeats are noticed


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
    _equal_couples: int = 0  # the ways to pick two games that are the same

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
            self._equal_couples += copies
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
        return self.games / (self.games + 2 * self._equal_couples) if self.games else 1.0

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
