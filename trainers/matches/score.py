"""The score of a match, with a 95% interval, and the same as an Elo difference."""

import math
from collections import Counter
from dataclasses import dataclass, field

Z_95 = 1.959964


def elo(score: float, games: int) -> float:
    """The rating difference that expects `score`. A clean sweep counts as half a draw short."""
    margin = 0.25 / max(games, 1)
    score = min(max(score, margin), 1 - margin)
    return 400 * math.log10(score / (1 - score))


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
    def elo(self) -> float:
        return elo(self.score, self.games)

    def interval(self) -> tuple[float, float]:
        """Wilson's interval, for as many coin tosses as would vary as little as the samples do.

        One imagined loss and one imagined win join the samples when their variance is taken, so
        that a short or one-sided match does not look certain.
        """
        count = self.samples.total()
        if not count:
            return 0.0, 1.0
        padded = self.samples + Counter({0.0: 1, 1.0: 1})
        mean = sum(value * times for value, times in padded.items()) / (count + 2)
        variance = sum((value - mean) ** 2 * times for value, times in padded.items()) / (count + 2)
        weight = Z_95**2 / (count * mean * (1 - mean) / variance)
        centre = self.score + weight / 2
        reach = math.sqrt(weight * self.score * (1 - self.score) + weight**2 / 4)
        return max(0.0, (centre - reach) / (1 + weight)), min(1.0, (centre + reach) / (1 + weight))

    def elo_interval(self) -> tuple[float, float]:
        low, high = self.interval()
        return elo(low, self.games), elo(high, self.games)

    def __str__(self) -> str:
        low, high = self.interval()
        return (
            f"{self.score:.1%} ({low:.1%} to {high:.1%}), +{self.wins} ={self.draws} -{self.losses}"
        )
