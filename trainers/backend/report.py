"""What an evaluation through the backend has found so far."""

import textwrap
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from trainers.matches.score import MatchScore
from trainers.outputs import format_table
from uttt_env.bridge.client.agent import Played


def _unpaired() -> MatchScore:
    return MatchScore(paired=False)


@dataclass
class Report:
    """Results from the evaluated policy's side. Abandoned games count in none of the scores."""

    policy: str
    opponent: str
    games_file: Path | None = None
    total: MatchScore = field(default_factory=_unpaired)
    moving_first: MatchScore = field(default_factory=_unpaired)
    moving_second: MatchScore = field(default_factory=_unpaired)
    abandoned: int = 0
    forfeits: int = 0  # games that either policy lost by an illegal move or an exception
    _move_seconds: "array[float]" = field(default_factory=lambda: array("f"), repr=False)

    def add(self, played: Played) -> None:
        record = played.record
        self._move_seconds.extend(played.move_seconds)
        if record.ending == "abandoned":
            self.abandoned += 1
            return
        has_opened = record.start.to_move == played.player
        for score in self.total, self.moving_first if has_opened else self.moving_second:
            score.add_game(record, played.player)
        self.forfeits += record.ending != "normal"

    @property
    def distinct_games(self) -> int:
        return self.total.games - self.total.repeats

    @property
    def is_balanced(self) -> bool:
        """Whether the policy opened as many games as its opponent. The server picks the opener."""
        return self.moving_first.games == self.moving_second.games

    def move_seconds(self) -> dict[str, float]:
        """How long the policy thought about a move; empty if it made none."""
        if not self._move_seconds:
            return {}
        median, p95, longest = np.percentile(self._move_seconds, (50, 95, 100)).tolist()
        mean = float(np.mean(self._move_seconds))
        return {"mean": mean, "median": median, "p95": p95, "max": longest}

    def as_json(self) -> dict[str, Any]:
        return {
            "policy": self.policy,
            "opponent": self.opponent,
            **_score_json(self.total),
            "moving_first": _score_json(self.moving_first),
            "moving_second": _score_json(self.moving_second),
            "balanced": self.is_balanced,
            "abandoned": self.abandoned,
            "forfeits": self.forfeits,
            "distinct_games": self.distinct_games,
            "move_seconds": self.move_seconds(),
            "games_file": self.games_file and str(self.games_file),
        }

    def __str__(self) -> str:
        times = self.move_seconds().items()
        opened = f"it opened {self.moving_first.games:,} of {self.total.games:,}"
        rows = {
            "score (95% interval)": self.total.games and self.total,
            "moving first": self.moving_first.games and self.moving_first,
            "moving second": self.moving_second.games and self.moving_second,
            "unbalanced seats": not self.is_balanced and f"{opened}, and opening is an advantage",
            "time per move": ", ".join(f"{name} {1000 * time:,.2f} ms" for name, time in times),
            "forfeits": self.forfeits,
            "abandoned": self.abandoned and f"{self.abandoned}, not counted",
            "repeated games": self.total.repeats and f"{self.total.repeats}, which are no evidence",
            "games saved in": self.games_file,
        }
        games = f"{self.total.games:,} game{'s' * (self.total.games != 1)}"
        table = format_table([(label, value) for label, value in rows.items() if value], "<<")
        return f"{self.policy} against {self.opponent}, {games}\n{textwrap.indent(table, '  ')}"


def _score_json(score: MatchScore) -> dict[str, Any]:
    return score.as_json() | {"interval": score.interval()}
