"""The ladder of fixed opponents with fixed ratings, and `rate`, which places a policy on it."""

import contextlib
import dataclasses
import itertools
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field

from algorithms.options import Integer, Threads, parse
from trainers.evaluation.accuracy import accuracy_by_stage
from trainers.evaluation.openings import default_plies
from trainers.evaluation.pairings import Pairing, paired_games
from trainers.evaluation.play import play_games
from trainers.evaluation.players import GivenPlayer, Player
from trainers.evaluation.rungs import VERSION, rungs_for
from trainers.evaluation.statistics import MatchScore, Rating, expected_score, fit_rating
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.games import GivenGame, state_class, typed_game
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import check_seed, derive_seed

GameCount = Annotated[Integer, Field(ge=2, le=10**6)]
_FIRST_GUESS = 1000  # Elo
_SHORTEST_ROUND = 4  # games


class Ladder:
    """Holds the rungs' policies from one rating to the next, until it is closed."""

    def __init__(self, workers: Workers, game: str = "uttt") -> None:
        self._workers, self._open = workers, contextlib.ExitStack()
        self._start = state_class(game)()
        self.elos = rungs_for(self._start, workers)
        self._rungs = [Player.of(spec, game=game).kept_open(self._open) for spec in self.elos]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    def place(
        self,
        entrant: Player,
        games: int,
        seed: int,
        progress: Callable[[int, Rating], None] = lambda games, rating: None,
    ) -> tuple[Rating, dict[str, MatchScore]]:
        """The rating, and the score against each rung that was played.

        Games are played in rounds, each against the rungs nearest to the rating so far.
        `progress` is told the number of games and the rating after each.
        """
        elos, played = list(self.elos.values()), 0
        guess = min(_FIRST_GUESS, max(elos) / 2)
        schedules = [_games_against(self._start, rung, games, seed) for rung in range(len(elos))]
        scores, pairs = [MatchScore() for _ in elos], [0] * len(elos)
        while played < games:
            size = min(max(_SHORTEST_ROUND, played // 4 * 2), games - played)
            pairings: list[Pairing] = []
            while len(pairings) < size:
                rung = max(
                    range(len(elos)), key=lambda n: _weight(guess - elos[n]) / (pairs[n] + 1)
                )
                pairs[rung] += 1
                pairings += itertools.islice(schedules[rung], min(2, size - len(pairings)))
            self._play(entrant, pairings, scores)
            rating = fit_rating([pair for pair in zip(elos, scores, strict=True) if pair[1].games])
            guess, played = rating.elo, played + size
            progress(played, rating)
        return rating, {rung: got for rung, got in zip(self.elos, scores, strict=True) if got.games}

    def _play(self, entrant: Player, pairings: list[Pairing], scores: list[MatchScore]) -> None:
        """A forfeit is an error, since the rating would pass for one of play."""
        played = play_games([entrant, *self._rungs], pairings, self._workers)
        with contextlib.closing(played):
            for pairing, record in played:
                if record.ending != "normal":
                    loser = record.players[record.winner == 0]
                    raise InputError(f"{loser} failed in a game: {record.note}")
                scores[max(pairing.seats) - 1].add_game(record, pairing.seats.index(0))


def _games_against(start: GameState, rung: int, games: int, seed: int) -> Iterator[Pairing]:
    for pairing in paired_games(start, games, derive_seed(seed, rung), default_plies(start)):
        yield dataclasses.replace(pairing, seats=tuple(side * (1 + rung) for side in pairing.seats))


def _weight(lead: float) -> float:
    """A rung's share of the games: the square of what a game against it tells of the rating.

    One rung alone would tell a little more, but a rating would then hang on one style of play.
    """
    return (expected_score(lead) * expected_score(-lead)) ** 2


@dataclass(frozen=True)
class RatedPolicy:
    name: str
    elo: float  # with `random` at 0
    low: float  # of the 95% interval; an end that the games do not bound is infinite
    high: float
    games: int
    accuracy: float | None  # the share of solved positions of uttt in which it keeps the value
    accuracy_by_stage: dict[str, float]
    matches: dict[str, MatchScore]  # by rung
    rungs: dict[str, int]  # their Elo
    game: str  # each has a scale of its own
    ladder: int = VERSION


def rate(
    policy: GivenPlayer,
    games: int = 400,
    seed: int = 0,
    *,
    game: GivenGame = "uttt",
    workers: int | None = None,
    progress: Callable[[int, Rating], None] = lambda games, rating: None,
) -> RatedPolicy:
    """Rate a policy, given by its spelling or as any callable, on the ladder of its `game`.

    `workers` games are played at once: by default one a core, and with a callable always one.
    `progress(games, rating)` is called after each round of games.
    """
    games, workers = parse(GameCount, games, "games"), parse(Threads | None, workers, "workers")
    name = typed_game(game)
    entrant = Player.of(policy, check_seed(seed), name).check_plays_anywhere("a rating")
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(Workers(1 if entrant.is_borrowed else workers))
        entrant = entrant.kept_open(stack).tried()
        ladder = stack.enter_context(Ladder(pool, name))
        rating, matches = ladder.place(entrant, games, seed, progress)
        stages = accuracy_by_stage(entrant, seed, pool) if name == "uttt" else {}
    accuracy = statistics.fmean(stages.values()) if stages else None
    ends = rating.elo, rating.low, rating.high
    return RatedPolicy(entrant.name, *ends, games, accuracy, stages, matches, ladder.elos, name)
