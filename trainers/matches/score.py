"""The score of a match, with a 95% interval, and the same as an Elo difference."""

import math
from collections import Counter
from dataclasses import dataclass, field

Z_95 = 1.959964
ELO_PER_LOGIT = 400 / math.log(10)


def elo(score: float) -> float:
    """The rating difference that expects `score`."""
    return ELO_PER_LOGIT * math.log(score / (1 - score))


def expected_score(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO_PER_LOGIT))


@dataclass
class MatchScore:
    """One side's results. With `paired`, games 2n and 2n + 1 share an opening and count as one."""

    paired: bool = True
    wins: int = 0
    draws: int = 0
    losses: int = 0
    samples: Counter[float] = field(default_factory=Counter)  # mean score -> pairs (or games)
    _unpaired: float | None = None

    def add(self, score: float) -> None:
        """Count one game: 1, 0.5 or 0."""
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

    def moments(self) -> tuple[float, float]:
        """The mean and variance of the samples, joined by one imagined loss and one imagined win.

        Those two keep a short or one-sided match from looking certain.
        """
        padded = self.samples + Counter({0.0: 1, 1.0: 1})
        count = padded.total()
        mean = sum(value * times for value, times in padded.items()) / count
        return mean, sum((value - mean) ** 2 * times for value, times in padded.items()) / count

    @property
    def tosses(self) -> float:
        """How many coin tosses would vary as little as the samples do. Never quite none."""
        mean, variance = self.moments()
        return max(self.samples.total(), 0.01) * mean * (1 - mean) / variance

    def interval(self) -> tuple[float, float]:
        return _wilson(self.score, self.tosses) if self.samples else (0.0, 1.0)

    def elo_interval(self) -> tuple[float, float]:
        low, high = _wilson(self.finite_score, self.tosses)
        return elo(low), elo(high)

    def __str__(self) -> str:
        low, high = self.interval()
        return (
            f"{self.score:.1%} ({low:.1%} to {high:.1%}), +{self.wins} ={self.draws} -{self.losses}"
        )


def _wilson(score: float, tosses: float) -> tuple[float, float]:
    weight = Z_95**2 / tosses
    centre = score + weight / 2
    reach = math.sqrt(weight * score * (1 - score) + weight**2 / 4)
    return max(0.0, (centre - reach) / (1 + weight)), min(1.0, (centre + reach) / (1 + weight))
