"""Playing games between policies. Arenas, tournaments and benchmarks all come through here."""

import contextlib
import contextvars
import functools
import itertools
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any, Protocol

from algorithms.search.budget import cancellable, check_cancelled
from trainers.evaluation.openings import OPENING_PLIES, Openings
from trainers.evaluation.pairings import Pairing, paired_games
from trainers.evaluation.players import Player
from trainers.evaluation.spawned import PROCESSES_A_WORKER, PolicyProcesses, load_kernels
from trainers.evaluation.statistics import MatchScore
from trainers.workers import Workers
from uttt_env.errors import Failure, InputError, RulesError
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import derive_seed
from uttt_env.policy import AnyPolicy, ask_each, reset_policy
from uttt_env.records.record import Ending, GameRecord, forfeit_for

RESET_SECONDS = 60.0  # beyond the move timeout, since a reset may have to load a model

_FEW_PLAYERS, _GAMES_A_LOAD = 8, 10  # with more, there are matches enough for every worker
_YARDSTICK_SEED = 0  # the same openings every time, for smoother curves

_log = logging.getLogger(__name__)


def play_games(
    entrants: Sequence[Player], pairings: Iterable[Pairing], workers: Workers
) -> Generator[tuple[Pairing, GameRecord], None, None]:
    """Every pairing with its game, in order. Those of a batched policy go side by side."""
    job = functools.partial(_match_job, entrants)
    with contextlib.closing(workers.map(job, _groups(entrants, pairings))) as results:
        for games in results:
            yield from games


def shares_processes(entrants: Sequence[Player]) -> bool:
    """Whether they take turns in a worker's processes, so that a match's games belong together."""
    return sum(bool(entrant.recipe) for entrant in entrants) > PROCESSES_A_WORKER


def _groups(entrants: Sequence[Player], pairings: Iterable[Pairing]) -> Iterator[list[Pairing]]:
    """The workers' tasks. Where processes are shared, each has several games of one match."""
    is_shared = shares_processes(entrants)
    least = 1 if not is_shared else 2 if len(entrants) <= _FEW_PLAYERS else _GAMES_A_LOAD
    for _, match in itertools.groupby(pairings, lambda each: is_shared and set(each.seats)):
        for pairing in match:
            size = max(_batch_for(entrants, pairing), least)
            yield [pairing, *itertools.islice(match, size - 1)]  # noqa: B031


def _batch_for(entrants: Sequence[Player], pairing: Pairing) -> int:
    """How many such games can be played side by side."""
    players = [entrants[entrant] for entrant in pairing.seats]
    can_share = all(player.plays_side_by_side for player in players)
    return max(player.batch for player in players) if can_share else 1


def play_match(
    first: Player,
    second: Player,
    start: GameState,
    games: int,
    seed: int,
    workers: Workers,
    openings: Openings = OPENING_PLIES,
) -> MatchScore:
    """How `first` does against `second` over paired openings. A forfeit is an error here, since
    it would pass for strength."""
    score, pairings = MatchScore(), paired_games(start, games, seed, openings)
    with contextlib.closing(play_games((first, second), pairings, workers)) as played:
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
    is_shared: list[bool]  # [player]: whether its policy is in other games at once
    actions: list[int] = field(default_factory=list)
    ending: Ending = "normal"
    forfeits: dict[int, str] = field(default_factory=dict)  # why, by player; both may fail to start

    @property
    def is_over(self) -> bool:
        return bool(self.forfeits) or self.state.is_over

    def move(self, action: int) -> None:
        try:
            self.state = self.state.play(action)
            self.actions.append(action)
        except RulesError:
            raise
        except InputError as error:
            self.forfeit(self.state.to_move, "illegal", str(error))

    def forfeit(self, player: int, ending: Ending, note: str) -> None:
        self.ending = self.ending if self.forfeits else ending
        self.forfeits[player] = note

    def attempt(self, player: int, call: Callable[..., Any], argument: Any, moves: int = 0) -> Any:
        """Call a player's policy for so many `moves`, or with none to reset it.

        If that fails or takes too long, the player forfeits.
        """
        policy, timeout = self.policies[player], self.timeouts[player]
        try:
            if timeout is None:
                return call(policy, argument)
            seconds = moves * timeout or timeout + RESET_SECONDS
            return call_within(seconds + getattr(policy, "grace", 0), call, policy, argument)
        except (CancelledError, RulesError):
            raise
        except Exception as error:
            if self.is_shared[player]:
                raise _BatchFailed(forfeit_for(error)[1]) from error
            return self.forfeit(player, *forfeit_for(error))


class _BatchFailed(Exception):
    """A policy that is in several games has failed. It should forfeit only the one at fault."""


@contextlib.contextmanager
def _match_job(entrants: Sequence[Player]) -> Iterator[Callable[[list[Pairing]], Any]]:
    with contextlib.ExitStack() as stack:
        yield _MatchWorker(entrants, stack).run


class _MatchWorker:
    """One worker's policies, kept from game to game until `stack` is closed."""

    def __init__(self, entrants: Sequence[Player], stack: contextlib.ExitStack) -> None:
        self._entrants = entrants
        self._policies: list[list[Any]] = [[] for _ in entrants]  # [entrant][its game in a group]
        self._open, self._say_once = stack, functools.cache(_log.warning)
        self._processes = stack.enter_context(contextlib.closing(PolicyProcesses()))
        self._always_kept = () if shares_processes(entrants) else range(len(entrants))

    def run(self, pairings: list[Pairing]) -> list[tuple[Pairing, GameRecord]]:
        """What cannot be played side by side, or fails that way, is played one game at a time."""
        records: dict[int, GameRecord] = {}
        together = [
            at for at, pairing in enumerate(pairings) if _batch_for(self._entrants, pairing) > 1
        ]
        try:
            records |= zip(together, self._play([pairings[at] for at in together]), strict=True)
        except _BatchFailed as error:
            self._say_once(f"a batch failed, so its games are played one by one: {error}")
        return [
            (pairing, records[at] if at in records else self._play([pairing])[0])
            for at, pairing in enumerate(pairings)
        ]

    def _play(self, pairings: list[Pairing]) -> list[GameRecord]:
        seated: Counter[int] = Counter()  # by entrant: its games so far
        games = [self._begin(pairing, seated, len(pairings) > 1) for pairing in pairings]
        while ongoing := [game for game in games if not game.is_over]:
            turns: dict[int, list[_Game]] = {}
            for game in ongoing:
                turns.setdefault(id(game.policies[game.state.to_move]), []).append(game)
            for waiting in turns.values():
                check_cancelled()
                _take_turn(waiting)
        return list(map(self._record, games))

    def _begin(self, pairing: Pairing, seated: Counter[int], is_in_batch: bool) -> _Game:
        """A batched policy is reset only for the first of its games."""
        players = [self._entrants[entrant] for entrant in pairing.seats]
        timeouts = [player.move_timeout for player in players]
        if any(timeouts):
            load_kernels(pairing.start)
        is_shared = [is_in_batch and player.batch > 1 for player in players]
        game = _Game(pairing, [], timeouts, pairing.start, [0.0] * len(players), is_shared)
        for action in pairing.opening:
            game.move(action)
        for seat, (entrant, player) in enumerate(zip(pairing.seats, players, strict=True)):
            made, slot = self._policies[entrant], 0 if player.batch > 1 else seated[entrant]
            if player.recipe:
                in_use = self._always_kept or pairing.seats
                policy = self._processes.policy_for(entrant, player.recipe, in_use)
                if not made:
                    player.check_loads(policy)
                made[:] = [policy]
            elif slot == len(made):
                made.append(self._open.enter_context(player.open()))
            game.policies.append(made[slot])
            if slot == seated[entrant]:
                game.attempt(seat, reset_policy, derive_seed(pairing.seed, seat))
            seated[entrant] += 1
        return game

    def _record(self, game: _Game) -> GameRecord:
        notes, winner = list(game.forfeits.values()), game.state.winner
        if game.forfeits:
            winner = next((seat for seat in range(2) if seat not in game.forfeits), None)
        return GameRecord(
            start=game.pairing.start,
            actions=tuple(game.actions),
            winner=winner,
            ending=game.ending,
            opening=len(game.pairing.opening),
            players=tuple(self._entrants[entrant].name for entrant in game.pairing.seats),
            seconds=tuple(game.seconds),
            note=notes[0] if notes else "",
            details={"notes": notes} if len(notes) > 1 else {},
        )


def _take_turn(games: list[_Game]) -> None:
    """Play one move in each of the games that wait for the same policy."""
    first, states, started = games[0], [game.state for game in games], time.perf_counter()
    actions = first.attempt(first.state.to_move, ask_each, states, len(games)) or [None]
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
    plies: int = OPENING_PLIES,
) -> dict[str, float]:
    """The curves that every trainer logs under `eval/`."""
    entries: dict[str, float] = {}
    for name in names:
        spec = name if name == "random" else f"{name}:simulations={settings.opponent_simulations}"
        yardstick = Player.of(spec, game=start.game)
        score = play_match(ours, yardstick, start, settings.games, _YARDSTICK_SEED, workers, plies)
        entries |= {f"eval/elo_vs_{name}": score.elo, f"eval/score_vs_{name}": score.score}
    return entries
