"""All that is known of a tournament so far, in memory that does not grow with its games."""

from collections import Counter
from dataclasses import dataclass, field

from trainers.matches.pairings import Pairing
from trainers.matches.ratings import Rating, fit_ratings
from trainers.matches.score import MatchScore
from trainers.matches.sprt import Verdict
from trainers.tournament.plan import Match, Plan
from uttt_env.records import GameRecord

_COMPARED_GAMES = 100  # of each match, to notice players that always play the same game


def match_of(pairing: Pairing) -> Match:
    return min(pairing.seats), max(pairing.seats)


@dataclass
class MatchResult:
    score: MatchScore = field(default_factory=MatchScore)  # of the earlier entrant
    verdict: Verdict | None = None
    fingerprints: set[int] = field(default_factory=set)

    @property
    def is_repetitive(self) -> bool:
        """Whether most games are copies of others, which makes the interval too narrow."""
        return 2 * len(self.fingerprints) < min(self.score.games, _COMPARED_GAMES)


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
        match.score.add(record.score(pairing.seats.index(min(pairing.seats))))
        if match.score.games <= _COMPARED_GAMES:
            match.fingerprints.add(hash((pairing.seats, record.start.notation(), record.actions)))
        if self.plan.sprt:
            match.verdict = self.plan.sprt.verdict(match.score)

    def is_decided(self, match: Match) -> bool:
        return self.matches[match].verdict is not None

    @property
    def games_left(self) -> int:
        """At most this many, since the SPRT may end a match sooner."""
        undecided = [match for match in self.matches.values() if not match.verdict]
        return sum(self.plan.games - match.score.games for match in undecided)

    def ratings(self) -> list[Rating]:
        """[entrant]: Elo, relative to the last one."""
        scores = {match: result.score for match, result in self.matches.items()}
        return fit_ratings(len(self.players), scores)
