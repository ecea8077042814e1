"""Playing games between policies. Arenas, tournaments and benchmarks all come through here."""

import contextlib
import contextvars
import functools
import itertools
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any, Protocol

from algorithms.search.budget import cancellable, check_cancelled
from trainers.evaluation.pairings import OPENING_PLIES, Pairing, paired_games
from trainers.evaluation.players import Player
from trainers.evaluation.spawned import load_kernels
from trainers.evaluation.statistics import MatchScore
from trainers.workers import Workers
from uttt_env.errors import Failure, InputError
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import derive_seed
from uttt_env.policy import AnyPolicy, ask, reset_policy
from uttt_env.records.record import Ending, GameRecord, forfeit_for

RESET_SECONDS = 60.0  # beyond the move timeout, since a reset may have to load a model

_YARDSTICK_SEED = 0  # the same openings every time, for smoother curves


def play_games(
    entrants: Sequence[Player], pairings: Iterable[Pairing], workers: Workers, group: int = 1
) -> Generator[tuple[Pairing, GameRecord], None, None]:
    """Every pairing with its game, in order. A worker plays `group` games side by side."""
    remaining = iter(pairings)
    groups = iter(lambda: list(itertools.islice(remaining, group)), [])
    with contextlib.closing(
        workers.map(functools.partial(_MatchWorker, entrants), groups)
    ) as results:
        for games in results:
            yield from games


def play_match(
    first: Player,
    second: Player,
    start: GameState,
    games: int,
    seed: int,
    workers: Workers,
    group: int = 1,
    plies: int = OPENING_PLIES,
) -> MatchScore:
    """How `first` does against `second` over paired openings. A forfeit is an error here, since
    it would pass for strength."""
    score, pairings = MatchScore(), paired_games(start, games, seed, plies)
    with contextlib.closing(play_games((first, second), pairings, workers, group)) as played:
        for pairing, record in played:
            if record.ending != "normal":
                raise Failure(f"{' against '.join(record.players)}: {record.note}")
            score.add_game(record, pairing.seats.index(0))
    return score


@dataclass
class _Game:
    pairing: Pairing
    policies: list[AnyPolicy]  # [player]
    timeouts: list[float | None]  # [player]
    state: GameState
    seconds: list[float]
    actions: list[int] = field(default_factory=list)
    ending: Ending = "normal"
    loser: int | None = None  # by forfeit
    note: str = ""

    @property
    def is_over(self) -> bool:
        return self.loser is not None or self.state.is_over

    def move(self, action: int) -> None:
        try:
            self.state = self.state.play(action)
            self.actions.append(action)
        except InputError as error:
            self.forfeit(self.state.to_move, "illegal", str(error))

    def forfeit(self, player: int, ending: Ending, note: str) -> None:
        if self.loser is None:
            self.loser, self.ending, self.note = player, ending, note

    def attempt(
        self, player: int, call: Callable[..., Any], argument: Any, extra: float = 0
    ) -> Any:
        """Call into a player's policy. If that fails or takes too long, the player forfeits."""
        policy, timeout = self.policies[player], self.timeouts[player]
        try:
            if timeout is None:
                return call(policy, argument)
            timeout += extra + getattr(policy, "grace", 0)
            return call_within(timeout, call, policy, argument)
        except CancelledError:
            raise
        except Exception as error:
            return self.forfeit(player, *forfeit_for(error))


class _MatchWorker:
    """One worker's policies, kept from game to game."""

    def __init__(self, entrants: Sequence[Player]) -> None:
        self._entrants = entrants
        self._policies: list[list[Any]] = [[] for _ in entrants]  # [entrant][game of the group]
        self._open = contextlib.ExitStack()

    def run(self, pairings: list[Pairing]) -> list[tuple[Pairing, GameRecord]]:
        games = [self._begin(pairing, slot) for slot, pairing in enumerate(pairings)]
        while ongoing := [game for game in games if not game.is_over]:
            turns: dict[int, list[_Game]] = {}
            for game in ongoing:
                turns.setdefault(id(game.policies[game.state.to_move]), []).append(game)
            for waiting in turns.values():
                check_cancelled()
                _take_turn(waiting)
        return [(game.pairing, self._record(game)) for game in games]

    def close(self) -> None:
        self._open.close()

    def _begin(self, pairing: Pairing, slot: int) -> _Game:
        policies = [self._policy(entrant, slot) for entrant in pairing.seats]
        timeouts = [self._entrants[entrant].move_timeout for entrant in pairing.seats]
        if any(timeouts):
            load_kernels(pairing.start)
        game = _Game(pairing, policies, timeouts, pairing.start, [0.0] * len(policies))
        for action in pairing.opening:
            game.move(action)
        for player in range(len(policies)):
            game.attempt(player, reset_policy, derive_seed(pairing.seed, player), RESET_SECONDS)
        return game

    def _policy(self, entrant: int, slot: int) -> Any:
        made = self._policies[entrant]
        while len(made) <= slot:
            if made and hasattr(made[0], "choose_many"):
                return made[0]
            made.append(self._open.enter_context(self._entrants[entrant].open()))
        return made[slot]

    def _record(self, game: _Game) -> GameRecord:
        return GameRecord(
            start=game.pairing.start,
            actions=tuple(game.actions),
            winner=game.state.winner if game.loser is None else 1 - game.loser,
            ending=game.ending,
            opening=len(game.pairing.opening),
            players=tuple(self._entrants[entrant].name for entrant in game.pairing.seats),
            seconds=tuple(game.seconds),
            note=game.note,
        )


def _take_turn(games: list[_Game]) -> None:
    """Play one move in each of the games that wait for the same policy."""
    first = games[0]
    policy = first.policies[first.state.to_move]
    started = time.perf_counter()
    if hasattr(policy, "choose_many"):
        actions = policy.choose_many([game.state for game in games])
    else:
        actions = [first.attempt(first.state.to_move, ask, first.state)]
    seconds = (time.perf_counter() - started) / len(games)
    for game, action in zip(games, actions, strict=True):
        game.seconds[game.state.to_move] += seconds
        if not game.is_over:
            game.move(action)


class _Deadline(threading.Event):
    """Sets itself once the time is up, and still lets the caller's own cancellation through."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._end = time.perf_counter() + seconds
        self._caller = contextvars.copy_context()

    def is_set(self) -> bool:
        self._caller.copy().run(check_cancelled)  # a copy, since several threads may ask at once
        return time.perf_counter() > self._end


def call_within(seconds: float, function: Callable[..., Any], *args: Any) -> Any:
    """The result of a call, or TimeoutError. Code that calls `check_cancelled` is cut short."""
    deadline = _Deadline(seconds)
    try:
        with cancellable(deadline):
            result = function(*args)
            check_cancelled()
    except CancelledError:
        check_cancelled()
        raise TimeoutError(f"no answer within {seconds:g} s") from None
    return result


class EvalSettings(Protocol):
    @property
    def games(self) -> int: ...

    @property
    def opponent_simulations(self) -> int: ...


def against_yardsticks(
    ours: Player,
    names: Sequence[str],
    start: GameState,
    settings: EvalSettings,
    workers: Workers,
    group: int = 1,
    plies: int = OPENING_PLIES,
) -> dict[str, float]:
    """The curves that every trainer logs under `eval/`."""
    entries: dict[str, float] = {}
    for name in names:
        spec = name if name == "random" else f"{name}:simulations={settings.opponent_simulations}"
        yardstick = Player.of(spec, game=start.game)
        score = play_match(
            ours, yardstick, start, settings.games, _YARDSTICK_SEED, workers, group, plies
        )
        entries |= {f"eval/elo_vs_{name}": score.elo, f"eval/score_vs_{name}": score.score}
    return entries
