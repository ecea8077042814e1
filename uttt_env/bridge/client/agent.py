"""Playing policies at a backend, game after game."""

import contextlib
import logging
import math
import random
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from uttt_env.bridge.client.seats import Disconnected, Seats
from uttt_env.bridge.client.tracker import GameTracker
from uttt_env.bridge.protocol import GameOver, Snapshot
from uttt_env.errors import Failure, InputError
from uttt_env.kernels.rng import derive_seed
from uttt_env.policy import AnyPolicy, ask, reset_policy
from uttt_env.records.record import Ending, GameRecord, forfeit_for
from uttt_env.ultimate.state import State

MAX_RECONNECTS = 10  # with no game finished in between

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Played:
    """A game, as the first of our policies saw it."""

    record: GameRecord
    player: int
    move_seconds: list[float]


@dataclass(frozen=True)
class Lineup:
    """Who plays in the seats that we hold, and how."""

    policies: Sequence[AnyPolicy]  # one for each of the seats' names
    rules: str = "backend"
    seed: int = 0
    opening: int = 0  # how many of a game's first moves are random, where they are ours
    is_resident: bool = False  # the server's own: it waits for ever, and never reconnects


def play_games(seats: Seats, lineup: Lineup) -> Generator[Played, None, None]:
    """Every game that had a move or a forfeit, abandoned ones included, until it is closed."""
    number, reconnects = 0, 0
    upcoming: Snapshot | None = None
    while True:
        seats.join()
        game = _Game(seats, lineup, derive_seed(lineup.seed, number))
        try:
            played, upcoming = game.play(upcoming)
        except Failure as failure:
            if played := game.abandoned(str(failure)):
                yield played
            may_retry = reconnects < MAX_RECONNECTS and not lineup.is_resident
            if not (may_retry and isinstance(failure, Disconnected)):
                raise
            _log.warning("%s; reconnecting", failure)
            upcoming, reconnects = None, reconnects + 1
        else:
            reconnects = 0
            if played:
                yield played
        number += played is not None


class _Forfeit(Exception):
    def __init__(self, ending: Ending, note: str) -> None:
        self.ending, self.note = ending, note


class _Game:
    def __init__(self, seats: Seats, lineup: Lineup, seed: int) -> None:
        self._seats, self._lineup, self._seed = seats, lineup, seed
        self._holders = seats.holders()  # kept, since a forfeit or a fault loses the seat
        self._rng = random.Random(seed)
        self._tracker: GameTracker | None = None
        self._chosen: dict[Snapshot, int] = {}  # a repeated state must get the same move again
        self._move_seconds: list[list[float]] = [[], []]  # [player]
        self._needs_reset = {0, 1}

    def play(self, first: Snapshot | None) -> tuple[Played | None, Snapshot | None]:
        """The game, and the first state of the next if that is what ended it."""
        message: Snapshot | GameOver | None = first
        while not isinstance(message, Snapshot):
            message = self._wait("no game started", "the other seat seems to be empty")
        self._tracker = tracker = GameTracker(message, self._lineup.rules)
        while True:
            try:
                message = self._answer(tracker.snapshot)
            except _Forfeit as forfeit:
                self._seats.abandon()
                record = tracker.unfinished(forfeit.note)
                winner = 1 - tracker.snapshot.to_move
                return self._played(replace(record, ending=forfeit.ending, winner=winner)), None
            if isinstance(message, GameOver):
                our_move = self._chosen.get(tracker.snapshot)
                return self._played(tracker.finished(message.winner, our_move)), None
            if not tracker.see(message):
                return self.abandoned("the opponent left, and a new game began"), message

    def abandoned(self, why: str) -> Played | None:
        if self._tracker is None or not self._tracker.moves:
            return None
        return self._played(self._tracker.unfinished(why))

    def _answer(self, snapshot: Snapshot) -> Snapshot | GameOver:
        """Move if it is our turn and nothing newer has come. Returns the next message."""
        self._holders = self._seats.holders()  # the server's own player may have changed sides
        if snapshot.to_move not in self._holders or not snapshot.valid_actions:
            started = time.perf_counter()
            message = self._wait("the opponent made no move", "it has left, or needs longer")
            self._move_seconds[snapshot.to_move].append(time.perf_counter() - started)
            return message
        if newer := self._seats.receive(self._seats.quiet if snapshot.is_empty else 0):
            return newer
        if snapshot not in self._chosen:
            self._chosen[snapshot] = self._choose(snapshot)
        if newer := self._seats.receive(0):
            return newer
        action = self._chosen[snapshot]
        self._seats.send(snapshot.to_move, action)
        unanswered = f"our move '{State.move_name(action)}' was not confirmed"
        return self._wait(unanswered, "the opponent has probably left")

    def _wait(self, what: str, why: str) -> Snapshot | GameOver:
        timeout = math.inf if self._lineup.is_resident else self._seats.timeout
        if message := self._seats.receive(timeout):
            return message
        cause = why if len(self._holders) == 1 else "the server has stalled"
        raise Failure(f"{what} within the timeout of {timeout:g} s: {cause}")

    def _choose(self, snapshot: Snapshot) -> int:
        state = _searchable(snapshot, self._lineup.rules)
        if state is None or len(snapshot.marks()) < self._lineup.opening:
            return self._rng.choice(snapshot.actions)
        action = self._ask(snapshot.to_move, state)
        if action in snapshot.actions:
            return action
        try:
            state.play(action)
        except InputError as error:
            raise _Forfeit("illegal", str(error)) from None
        return self._rng.choice(snapshot.actions)  # legal by our rules, but not by the backend's

    def _ask(self, player: int, state: State) -> int:
        index = self._holders[player]
        policy = self._lineup.policies[index]
        try:
            if player in self._needs_reset:
                self._needs_reset.remove(player)
                reset_policy(policy, derive_seed(self._seed, index))
            started = time.perf_counter()
            action = ask(policy, state)
        except Exception as error:
            raise _Forfeit(*forfeit_for(error)) from None
        self._move_seconds[player].append(time.perf_counter() - started)
        return action

    def _played(self, record: GameRecord) -> Played:
        names = {player: self._seats.names[index] for player, index in self._holders.items()}
        record = replace(
            record,
            opening=min(self._lineup.opening, len(record.actions)),
            players=tuple(names.get(player, "opponent") for player in (0, 1)),
            seconds=tuple(map(math.fsum, self._move_seconds)),
        )
        player = min(self._holders, key=self._holders.__getitem__)
        return Played(record, player, self._move_seconds[player])


def _searchable(snapshot: Snapshot, rules: str) -> State | None:
    """The position, under `rules` unless the backend plays on where they would stop."""
    with contextlib.suppress(InputError):
        for candidate in (rules, "standard"):
            if not (state := snapshot.position(candidate)).is_over:
                return state
    return None
