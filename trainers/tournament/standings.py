"""All that is known of a tournament so far, without its games."""

from collections import Counter
from dataclasses import dataclass, field

from trainers.evaluation.pairings import Pairing
from trainers.evaluation.statistics import MatchScore, Rating, Ratings, Verdict
from trainers.tournament.plan import Match, Plan
from uttt_env.games.state import BoardState
from uttt_env.records import GameRecord

_EXHAUSTED = 0.05  # once so small a share of a match is independent, more games add nearly nothing
_LOPSIDED = 0.45  # from a score of one half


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
    moves: int = 0  # that it was asked for
    forfeits: Counter[str] = field(default_factory=Counter)  # by ending
    first_forfeit: str = ""  # its reason

    @property
    def seconds_per_move(self) -> float | None:
        return self.seconds / self.moves if self.moves else None


class Standings:
    """A tournament's results so far. `matches` goes from two players' numbers to their score."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.games = 0
        self.from_folder: int | None = None  # how many of them were read back, if there is one
        self.matches = {match: MatchResult() for match in plan.matches}
        self.players = [PlayerResult() for _ in plan.policies]
        self.games_left = plan.games * len(plan.matches)  # at most, as the SPRT may end a match
        self._rated: tuple[int, list[Rating]] = -1, []  # after so many games

    def add(self, pairing: Pairing, record: GameRecord) -> None:
        self.games, self.games_left = self.games + 1, self.games_left - 1
        movers, notes = _movers(record), record.details.get("notes") or [record.note] * 2
        for seat, entrant in enumerate(pairing.seats):
            player = self.players[entrant]
            has_forfeited = record.ending != "normal" and record.winner != seat
            player.score.add(0 if has_forfeited else record.score(seat))
            player.seconds += record.seconds[seat]
            player.moves += movers.count(seat) + (has_forfeited and record.seconds[seat] > 0)
            if has_forfeited:
                player.forfeits[record.ending] += 1
                player.first_forfeit = player.first_forfeit or notes[seat]

        match = self.matches[match_of(pairing)]
        match.score.add_game(record, pairing.seats.index(min(pairing.seats)))
        if self.plan.sprt and match.score.games % 2 == 0:
            match.verdict = self.plan.sprt.verdict(match.score)
            match.is_stopped = bool(match.verdict) or match.score.independent_share < _EXHAUSTED
            self.games_left -= match.is_stopped * (self.plan.games - match.score.games)

    def is_stopped(self, match: Match) -> bool:
        return self.matches[match].is_stopped

    @property
    def reference(self) -> int:
        """The player whose Elo is 0: the last, unless the others' leads over it would say little.

        That is so if it is a hand-in, or wins or loses nearly all. The most average one then is.
        """
        last, offsets = len(self.players) - 1, [abs(p.score.score - 0.5) for p in self.players]
        if last < 2 or not (self.plan.players[last].hand_in or offsets[last] > _LOPSIDED):
            return last
        played = [entrant for entrant, player in enumerate(self.players) if player.score.games]
        return min(reversed(played), key=offsets.__getitem__, default=last)

    def ratings(self) -> list[Rating]:
        """[entrant]: Elo, relative to the `reference`."""
        if self._rated[0] != self.games:
            fit, reference = self.fit(), self.reference
            self._rated = self.games, [fit.lead(n, reference) for n in range(len(self.players))]
        return self._rated[1]

    def ranks(self) -> list[int]:
        """[entrant]: from 1, and shared by equals. By score once all have met equally often."""
        counts = {match.score.games for match in self.matches.values()}
        if len(counts) == 1 and not self.plan.gauntlet:
            merits = [player.score.score for player in self.players]
        else:
            merits = [round(rating.elo, 1) for rating in self.ratings()]
        return [1 + sum(other > merit for other in merits) for merit in merits]

    def fit(self) -> Ratings:
        scores = {match: result.score for match, result in self.matches.items()}
        return Ratings(len(self.players), scores)


def _movers(record: GameRecord) -> list[int]:
    """Who chose each move."""
    if isinstance(record.start, BoardState):  # they take turns
        plies = range(record.opening, len(record.actions))
        return [(record.start.to_move + ply) % 2 for ply in plies]
    return [state.to_move for state in record.states()][record.opening : -1]
