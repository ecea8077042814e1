"""The one game that a server holds: its seats, turns, pauses and score."""

import asyncio
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from uttt_env.bridge.protocol import Heading, empty_board
from uttt_env.records.record import Ending, GameRecord, timestamp
from uttt_env.ultimate.state import State

Phase: TypeAlias = Literal["waiting", "starting", "playing", "over"]
Event: TypeAlias = Literal["sat", "left", "cleared", "opened", "moved", "ended", "idle"]


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    start_pause: float  # from the empty board to the first move
    end_pause: float  # from the result to the next empty board
    move_pause: float  # the least time between moves
    move_limit: float  # a player who takes longer loses the seat; 0 for no limit


@dataclass(eq=False)
class SeatedPlayer:
    name: str
    key: Hashable  # the same for both seats of one client, and for a client that comes back
    evict: Callable[[], object]  # tells it that the seat has been taken away
    asks_for_games: bool = False  # if so, no game starts until it has asked for one
    has_asked: bool = False

    @property
    def is_ready(self) -> bool:
        return self.has_asked or not self.asks_for_games


@dataclass
class Game:
    number: int
    states: list[State]
    names: tuple[str, ...] = ()
    actions: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])  # [player]: thinking
    ending: Ending | None = None
    winner: int | None = None
    note: str = ""
    is_saved: bool = False  # whether it is a replay of a game that someone already has

    def record(self) -> GameRecord:
        return GameRecord(
            self.states[0],
            tuple(self.actions),
            self.winner,
            self.ending or "abandoned",
            players=self.names,
            seconds=tuple(self.seconds),
            note=self.note,
            details={"ended": timestamp()},
        )


@dataclass
class Score:
    """Of the match between two players."""

    players: tuple[tuple[Hashable, str], ...] = ()  # [player]: the key and the name
    wins: list[int] = field(default_factory=lambda: [0, 0])
    draws: int = 0

    def between(self, players: tuple[tuple[Hashable, str], ...]) -> "Score":
        """It follows the players if they change seats, and starts again with a newcomer."""
        if players == self.players:
            return self
        if players == self.players[::-1]:
            return Score(players, self.wins[::-1], self.draws)
        return Score(players)

    def add(self, winner: int | None) -> None:
        if winner is None:
            self.draws += 1
        else:
            self.wins[winner] += 1


class Table:
    """Nothing here awaits, and one timer runs at most, so events cannot interleave.

    A move counts only between the state that asks for it and the next, never in a pause.
    """

    def __init__(
        self,
        rules: str,
        timing: Timing,
        announce: Callable[[Event], None],
        on_game: Callable[[GameRecord], None],
    ) -> None:
        self._rules, self._timing, self._announce, self._on_game = rules, timing, announce, on_game
        self.occupants: list[SeatedPlayer | None] = [None, None]  # [player]
        self.resident_key: Hashable = None  # of the server's own player, who has no move limit
        self.score = Score()
        self.total = Score()  # by seat, since the server started
        self.game = Game(1, [State(rules)])
        self.phase: Phase = "waiting"
        self._heading: Heading | None = None  # of the next game, if it is to be a replay
        self._timer: asyncio.TimerHandle | None = None
        self._asked_at: float | None = None  # None while no move is wanted
        self.deadline: float | None = None  # by `time.monotonic`: when someone loses their seat

    @property
    def state(self) -> State:
        return self.game.states[-1]

    @property
    def resident(self) -> int | None:
        return next(iter(self.seats_of(self.resident_key)), None)

    def seats_of(self, key: Hashable) -> list[int]:
        return [
            seat for seat, occupant in enumerate(self.occupants) if occupant and occupant.key == key
        ]

    def player_of(self, occupant: SeatedPlayer | None) -> int | None:
        return self.occupants.index(occupant) if occupant and occupant in self.occupants else None

    def free_seat(self, prefer: int) -> int | None:
        return next((seat for seat in (prefer, 1 - prefer) if self.occupants[seat] is None), None)

    def sit(self, occupant: SeatedPlayer, player: int) -> None:
        self.occupants[player] = occupant
        if self.phase == "waiting" and occupant.key not in dict(self.score.players):
            self.game, self.score = self._next_game(State(self._rules)), Score()
        self._start_if_ready()

    def ask_for_game(self, occupant: SeatedPlayer, heading: Heading | None = None) -> None:
        """Only a client that holds both seats may say who plays, who opens and by what rules."""
        if self.player_of(occupant) is None:
            return
        for each in filter(None, self.occupants):
            each.has_asked |= each.key == occupant.key
        self._heading = heading if self._holds_both(occupant) else None
        self._start_if_ready()

    def leave(self, occupant: SeatedPlayer | None) -> None:
        if (player := self.player_of(occupant)) is None:
            return
        self.occupants[player] = self._heading = None
        if self.phase == "playing" and (self.game.actions or self.game.note):
            self._record("abandoned", None)
        if self.phase != "over":
            self.phase, self._asked_at = "waiting", None
            self._cancel_timer()
        self._announce("left")

    def move(self, occupant: SeatedPlayer | None, action: int | None) -> None:
        """Play a move if it is wanted and legal, and otherwise ignore it."""
        if self._asked_at is None or self.occupants[self.state.to_move] is not occupant:
            return
        if action in self.state.legal_actions():
            taken, self._asked_at = time.perf_counter() - self._asked_at, None
            self.game.seconds[self.state.to_move] += taken
            self._after(self._timing.move_pause - taken, self._play, action)

    def stop_game(self, occupant: SeatedPlayer, ending: Ending, winner: int | None) -> None:
        """End a replay where its record does."""
        if self.phase == "playing" and self._holds_both(occupant):
            self._end(ending, winner)

    def _holds_both(self, occupant: SeatedPlayer) -> bool:
        return len(self.seats_of(occupant.key)) == 2

    def _next_game(self, start: State, names: tuple[str, ...] = ()) -> Game:
        """A game in which nothing happened passes on its number."""
        return Game(self.game.number + (self.game.ending is not None), [start], names)

    def _start_if_ready(self) -> None:
        if self.phase == "waiting":
            self._set_up()
        else:
            self._announce("sat")

    def _set_up(self) -> None:
        occupants = [occupant for occupant in self.occupants if occupant]
        awaited = [occupant for occupant in occupants if not occupant.is_ready]
        if len(occupants) < 2 or awaited:
            self.phase = "waiting"
            if len(occupants) == 2:
                self._limit(self.occupants.index(awaited[0]))
            self._announce("idle")
            return
        heading = self._heading or Heading(opener=(sum(self.total.wins) + self.total.draws) % 2)
        names = heading.players or tuple(occupant.name for occupant in occupants)
        for occupant in occupants:
            occupant.has_asked = False
        self.score = self.score.between(tuple(zip((s.key for s in occupants), names, strict=True)))
        self.game = self._next_game(
            empty_board(heading.opener, heading.rules or self._rules), names
        )
        self.game.is_saved = heading.is_saved
        self.phase, self._heading = "starting", None
        self._cancel_timer()
        self._announce("cleared")
        self._after(self._timing.start_pause, self._ask)

    def _ask(self) -> None:
        self.phase = "playing"
        self._asked_at = time.perf_counter()
        self._limit(self.state.to_move)
        self._announce("moved" if self.game.actions else "opened")

    def _play(self, action: int) -> None:
        self.game.states.append(self.state.play(action))
        self.game.actions.append(action)
        if self.state.is_over:
            self._end("normal", self.state.winner)
        else:
            self._ask()

    def _end(self, ending: Ending, winner: int | None) -> None:
        if ending != "abandoned":
            self.score.add(winner)
            self.total.add(winner)
        self.phase, self._asked_at = "over", None
        self._cancel_timer()
        self._record(ending, winner)
        self._announce("ended")
        self._after(self._timing.end_pause, self._set_up)

    def _record(self, ending: Ending, winner: int | None) -> None:
        self.game.ending, self.game.winner = ending, winner
        self._on_game(self.game.record())

    def _limit(self, player: int) -> None:
        if self._timing.move_limit:
            self._after(self._timing.move_limit, self._evict, player)
            if player != self.resident:
                self.deadline = time.monotonic() + self._timing.move_limit

    def _evict(self, player: int) -> None:
        if player != self.resident and (occupant := self.occupants[player]):
            if self.phase == "playing":
                self.game.note = f"{'XO'[player]} made no move in {self._timing.move_limit:g} s"
            self.leave(occupant)
            occupant.evict()

    def _after(self, seconds: float, step: Callable[..., None], *arguments: Any) -> None:
        self._cancel_timer()
        if seconds > 0:
            self._timer = asyncio.get_running_loop().call_later(seconds, step, *arguments)
        else:
            step(*arguments)

    def _cancel_timer(self) -> None:
        self.deadline = None
        if self._timer is not None:
            self._timer.cancel()
