"""The one game that a server holds: its seats, turns, pauses and score."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

from uttt_env.bridge.protocol import empty_board
from uttt_env.records.record import Ending, GameRecord, timestamp
from uttt_env.ultimate.state import State

Phase: TypeAlias = Literal["waiting", "starting", "playing", "over"]
Event: TypeAlias = Literal["sat", "left", "cleared", "opened", "moved", "idle"]


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    start_pause: float  # from the empty board to the first move
    end_pause: float  # from the result to the next empty board
    move_pause: float  # the least time between moves
    move_limit: float  # a player who takes longer loses the seat; 0 for no limit


class Sitter(Protocol):
    name: str

    def evict(self) -> None:
        """Be told that the seat has been taken away."""


@dataclass
class Game:
    number: int
    states: list[State]
    names: tuple[str, ...] = ()
    actions: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])  # [player]: thinking

    def record(self, ending: Ending) -> GameRecord:
        return GameRecord(
            self.states[0],
            tuple(self.actions),
            self.states[-1].winner,
            ending,
            players=self.names,
            seconds=tuple(self.seconds),
            details={"ended": timestamp()},
        )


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
        self._timing, self._announce, self._on_game = timing, announce, on_game
        self._starts = [empty_board(opener, rules) for opener in (0, 1)]
        self.sitters: list[Sitter | None] = [None, None]  # [player]
        self.resident: int | None = None  # the server's own player, who has no move limit
        self.wins, self.draws = [0, 0], 0
        self.game = Game(0, [self._starts[0]])
        self.phase: Phase = "waiting"
        self._timer: asyncio.TimerHandle | None = None
        self._asked_at: float | None = None  # None while no move is wanted

    @property
    def state(self) -> State:
        return self.game.states[-1]

    def player_of(self, sitter: object) -> int | None:
        return next((player for player in (0, 1) if self.sitters[player] is sitter), None)

    def free_seat(self, prefer: int) -> int | None:
        return next((seat for seat in (prefer, 1 - prefer) if self.sitters[seat] is None), None)

    def sit(self, sitter: Sitter, player: int) -> None:
        self.sitters[player] = sitter
        if self.phase == "waiting" and None not in self.sitters:
            self._set_up()
        else:
            self._announce("sat")

    def leave(self, sitter: object) -> None:
        if (player := self.player_of(sitter)) is None:
            return
        self.sitters[player] = None
        if player == self.resident:
            self.resident = None
        if self.phase == "playing" and self.game.actions:
            self._on_game(self.game.record("abandoned"))
        if self.phase != "over":
            self.phase, self._asked_at = "waiting", None
            self._cancel_timer()
        self._announce("left")

    def move(self, sitter: object, action: int | None) -> None:
        """Play a move if it is wanted and legal, and otherwise ignore it."""
        if self._asked_at is None or self.sitters[self.state.to_move] is not sitter:
            return
        if action in self.state.legal_actions():
            taken, self._asked_at = time.perf_counter() - self._asked_at, None
            self.game.seconds[self.state.to_move] += taken
            self._after(self._timing.move_pause - taken, self._play, action)

    def _set_up(self) -> None:
        names = tuple(sitter.name for sitter in self.sitters if sitter)
        if len(names) < 2:
            self.phase = "waiting"
            self._announce("idle")
            return
        opener = (sum(self.wins) + self.draws) % 2
        self.game, self.phase = (
            Game(self.game.number + 1, [self._starts[opener]], names),
            "starting",
        )
        self._announce("cleared")
        self._after(self._timing.start_pause, self._ask)

    def _ask(self) -> None:
        self.phase = "playing"
        self._asked_at = time.perf_counter()
        self._announce("moved" if self.game.actions else "opened")
        if self._timing.move_limit:
            self._after(self._timing.move_limit, self._evict, self.sitters[self.state.to_move])

    def _play(self, action: int) -> None:
        self.game.states.append(self.state.play(action))
        self.game.actions.append(action)
        if not self.state.is_over:
            self._ask()
            return
        if self.state.winner is None:
            self.draws += 1
        else:
            self.wins[self.state.winner] += 1
        self.phase = "over"
        self._on_game(self.game.record("normal"))
        self._announce("moved")
        self._after(self._timing.end_pause, self._set_up)

    def _evict(self, sitter: Sitter) -> None:
        if self.state.to_move != self.resident:
            self.leave(sitter)
            sitter.evict()

    def _after(self, seconds: float, step: Callable[..., None], *arguments: Any) -> None:
        self._cancel_timer()
        if seconds > 0:
            self._timer = asyncio.get_running_loop().call_later(seconds, step, *arguments)
        else:
            step(*arguments)

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
