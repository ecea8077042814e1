"""All that is known of a tournament so far, without its games."""

from collections import Counter
from dataclasses import dataclass, field

from trainers.evaluation.pairings import Pairing
from trainers.evaluation.statistics import MatchScore, Rating, Ratings, Verdict
from trainers.tournament.plan import Match, Plan
from uttt_env.records import GameRecord

_EXHAUSTED = 0.05  # once so small a share of a match is independent, more games add nearly nothing


def match_of(pairing: Pairing) -> Match:
    return min(pairing.seats), max(pairing.seats)


@dataclass
class MatchResult:
    score: MatchScore = field(default_factory=MatchScore)  # of the earlier entrant
    verdict: Verdict | None = None
    is_stopped: bool = False  # by the SPRT: with a verdict, or as the players only repeat games

    @property
    def is_repetitive(self) -> bool:
        """Whether repeats leave less than half of the games as evidence."""
        return self.score.independent_share < 0.5


@dataclass
class PlayerResult:
    score: MatchScore = field(default_factory=lambda: MatchScore(paired=False))
    seconds: float = 0.0
    forfeits: Counter[str] = field(default_factory=Counter)  # by ending
    first_forfeit: str = ""  # its reason


class Standings:
    """A tournament's results so far. `matches` goes from two players' numbers to their score."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.games = 0
        self.from_folder: int | None = None  # how many of them were read back, if there is one
        self.matches = {match: MatchResult() for match in plan.matches}
        self.players = [PlayerResult() for _ in plan.policies]

    def add(self, pairing: Pairing, record: GameRecord) -> None:
        self.games += 1
        for seat, entrant in enumerate(pairing.seats):
            player = self.players[entrant]
            player.score.add(record.score(seat))
            player.seconds += record.seconds[seat]
            if record.ending != "normal" and record.winner != seat:
                player.forfeits[record.ending] += 1
                player.first_forfeit = player.first_forfeit or record.note

        match = self.matches[match_of(pairing)]
        match.score.add_game(record, pairing.seats.index(min(pairing.seats)))
        if self.plan.sprt and match.score.games % 2 == 0:
            match.verdict = self.plan.sprt.verdict(match.score)
            match.is_stopped = bool(match.verdict) or match.score.independent_share < _EXHAUSTED

    def is_stopped(self, match: Match) -> bool:
        return self.matches[match].is_stopped

    @property
    def games_left(self) -> int:
        """At most this many, since the SPRT may end a match sooner."""
        going_on = [match for match in self.matches.values() if not match.is_stopped]
        return sum(self.plan.games - match.score.games for match in going_on)

    def ratings(self) -> list[Rating]:
        """[entrant]: Elo, relative to the last one."""
        fit, last = self.fit(), len(self.players) - 1
        return [fit.lead(entrant, last) for entrant in range(last + 1)]

    def fit(self) -> Ratings:
        scores = {match: result.score for match, result in self.matches.items()}
        return Ratings(len(self.players), scores)
