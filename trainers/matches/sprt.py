"""The sequential probability ratio test, which says when a match has gone on long enough."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from trainers.matches.score import MatchScore, expected_score
from uttt_env.errors import InputError

ERROR_RATE = 0.05
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_MAX_ELO = 1000

Verdict: TypeAlias = Literal["H0", "H1"]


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
