"""One game, from its start to however it ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from uttt_env.errors import Failure, InputError, printable
from uttt_env.games.state import GameState

_MAX_NOTE = 300
Ending: TypeAlias = Literal["normal", "illegal", "crash", "timeout", "abandoned"]


@dataclass(frozen=True)
class GameRecord:
    start: GameState
    actions: tuple[int, ...]
    winner: int | None = None  # None for a draw, or an abandoned game
    ending: Ending = "normal"
    opening: int = 0  # how many of the first actions were given to the players, not chosen by them
    players: tuple[str, ...] = ()  # [player]: labels, never run
    seconds: tuple[float, ...] = ()  # [player]: time spent thinking
    note: str = ""  # why a game did not end normally
    details: dict[str, Any] = field(default_factory=dict, hash=False)  # anything JSON can hold

    def states(self) -> Iterator[GameState]:
        """The start, and then the state after each action."""
        state = self.start
        yield state
        for number, action in enumerate(self.actions, 1):
            try:
                state = state.play(action)
            except InputError as error:
                raise InputError(f"move {number} {error}") from None
            yield state

    def score(self, player: int) -> float:
        """1 for a win, 0.5 for a draw and 0 for a loss."""
        return 0.5 if self.winner is None else float(self.winner == player)


def timestamp() -> str:
    """The present, as a record's `details` give the time when its game `ended`."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def play_named(state: GameState, move: str, number: int) -> tuple[GameState, int]:
    """The state after a move in notation, and its action. An error names the move's number."""
    try:
        action = state.parse_move(move)
        return state.play(action), action
    except InputError as error:
        raise InputError(f"move {number} {error}") from None


def forfeit_for(error: Exception) -> tuple[Ending, str]:
    """How a game ends when a policy raises, and a short, printable note on why."""
    is_worded = isinstance(error, InputError | Failure | TimeoutError)
    text = str(error) if is_worded else f"{type(error).__name__}: {error}"
    note = printable(text[:_MAX_NOTE])
    return "timeout" if isinstance(error, TimeoutError) else "crash", note
