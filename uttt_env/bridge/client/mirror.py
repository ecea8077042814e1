"""Showing games on a backend: saved ones, and an env's as they are played."""

import time
import warnings
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils import BaseWrapper

from uttt_env.bridge.client.seats import TIMEOUT, Disconnected, Seats
from uttt_env.bridge.protocol import DEFAULT_URL, GameOver, Heading, Snapshot, Stop, check_seconds
from uttt_env.errors import Failure, InputError
from uttt_env.games.grid import HAS_LINE
from uttt_env.games.state import GameState
from uttt_env.records.record import GameRecord
from uttt_env.ultimate.aec import raw_env
from uttt_env.ultimate.state import State

_SWAPPED = "X and O are shown swapped, since the backend gave the first move to the other seat"


class Mirror:
    """Shows one game after another at a backend, with at least `pace` seconds between moves.

    The built-in server is told who opens each game. The course's backend chooses for itself.
    """

    def __init__(self, url: str, pace: float = 0.0, timeout: float = TIMEOUT) -> None:
        self._seats = Seats(url, ["replay", "replay"], timeout, replays=True)
        self._pace = check_seconds("the pace", pace)
        self._moved_at = 0.0
        self._start: State | None = None  # None when no game is being mirrored
        self._actions: list[int] = []
        self._board: Snapshot | None = None  # the backend's, once its game has a move
        self._swaps_marks = False

    def begin(
        self, start: GameState, players: tuple[str, ...] = (), is_saved: bool = False
    ) -> None:
        """Get ready for a game, giving up one that is half played.

        A game with named players is shown under its own rules, where the server allows it.
        """
        self._start, self._actions, self._swaps_marks = None, [], False
        if not isinstance(start, State):
            raise InputError(f"the backend plays only uttt, not {start.game}")
        if (start.grid() >= 0).any():
            raise InputError(
                "a game from a custom start cannot be mirrored: the backend always starts from "
                "the empty board"
            )
        if self._board is not None:
            self._board = None
            self._seats.abandon()
        self._seats.join()
        self._start = self._state = start
        self._heading = Heading(opener=start.to_move, is_saved=is_saved)
        if len(players) == 2:
            named = {"players": players, "rules": start.rules}
            self._heading = Heading.model_validate(self._heading.model_dump() | named)

    def play(self, action: int) -> str | None:
        """Mirror a move. If the two rule sets now end the game differently, says how.

        Any other difference raises Failure. After either, the rest of the game is left out.
        """
        start, self._start = self._start, None
        if start is None:
            return None
        self._actions.append(action)
        time.sleep(max(0, self._moved_at + self._pace - time.monotonic()))
        try:
            remark = self._send(action)
        except Disconnected:
            remark = self._catch_up(start)
        self._moved_at = time.monotonic()
        self._start = None if remark else start
        return remark

    def replay(self, record: GameRecord) -> str | None:
        """Mirror a whole game, as `play` does a move. Says how what was shown differs from it."""
        self.begin(record.start, record.players, is_saved=True)
        remark = next(filter(None, map(self.play, record.actions)), None)
        is_unfinished = record.ending == "abandoned" and not record.players
        if not (remark or self._state.is_over or is_unfinished):
            remark = self._stop(record)
        return "; ".join(filter(None, [_SWAPPED * self._swaps_marks, remark])) or None

    def close(self) -> None:
        self._start = self._board = None
        self._seats.close()

    def _stop(self, record: GameRecord) -> str | None:
        """End a game where its record does, as after a forfeit."""
        self._start = None
        if not self._seats.takes_directions:
            outcome = "no winner" if record.winner is None else f"won by {'XO'[record.winner]}"
            return f"the backend cannot show how it ended ({record.ending}, {outcome})"
        self._board = self._board or self._await_opening()
        winner = record.winner if record.winner in (0, 1) else None
        self._seats.direct(Stop(ending=record.ending, winner=winner))
        self._receive("the end of the game was not confirmed")
        self._board = None
        return None

    def _catch_up(self, start: State) -> str | None:
        self._board, self._state = None, start
        self._seats.join()
        return next(filter(None, map(self._send, self._actions)), None)

    def _send(self, action: int) -> str | None:
        before = self._board = self._board or self._await_opening()
        self._state = state = self._state.play(action)
        move = f"move {len(before.marks()) + 1} '{state.move_name(action)}'"
        self._seats.send(before.to_move, action)
        while (reply := self._receive(f"{move} was not confirmed")) == before:
            pass
        self._board = reply if isinstance(reply, Snapshot) else None
        if not (difference := self._difference(reply, state)):
            return None
        if (state.is_over or isinstance(reply, GameOver)) and _rules_can_differ(state, reply):
            return f"after {move}, {difference}, since their rules differ"
        raise Failure(f"after {move}, {difference}")

    def _await_opening(self) -> Snapshot:
        """The empty board, once it is settled which seat has the first move."""
        self._seats.direct(self._heading)
        message = self._receive("no game started")
        while newer := self._seats.receive(self._seats.quiet):
            message = newer
        if not isinstance(message, Snapshot) or not message.is_empty:
            self._seats.abandon()
            raise Failure("the backend's new game does not start from the empty board")
        self._swaps_marks = message.to_move != self._state.to_move
        return message

    def _receive(self, otherwise: str) -> Snapshot | GameOver:
        if message := self._seats.receive(self._seats.timeout):
            return message
        raise Failure(f"{otherwise} within the timeout of {self._seats.timeout:g} s")

    def _difference(self, reply: Snapshot | GameOver, state: State) -> str | None:
        if self._swaps_marks:
            grid = np.choose(state.grid() + 1, (-1, 1, 0))
            state = State.from_grid(grid, 1 - state.to_move, state.forced_board, state.rules)
        if isinstance(reply, Snapshot) and not state.is_over:
            return _field_difference(reply, Snapshot.of(state))
        theirs = _outcome(reply.winner) if isinstance(reply, GameOver) else "an unfinished game"
        ours = _outcome(state.winner) if state.is_over else "an unfinished game"
        return None if theirs == ours else f"the backend has {theirs} where the env has {ours}"


def _outcome(winner: int | None) -> str:
    return "a draw" if winner is None else f"a win for seat {winner + 1}"


def _rules_can_differ(state: State, reply: Snapshot | GameOver) -> bool:
    """Rule sets part over a line of drawn boards, and over a full board with no line."""
    results = state.board_results()

    def has_line(symbol: str) -> bool:
        return bool(HAS_LINE[sum(1 << board for board in range(9) if results[board] == symbol)])

    is_full_without_line = "." not in results and not has_line("X") and not has_line("O")
    return has_line("#") or (is_full_without_line and isinstance(reply, GameOver))


def _field_difference(theirs: Snapshot, ours: Snapshot) -> str | None:
    differences = []
    for field, expected in ours:
        if (found := getattr(theirs, field)) == expected:
            continue
        if field in ("board", "macro_board"):
            row, col = np.argwhere(np.not_equal(found, expected))[0]
            field, found, expected = f"{field}[{row}][{col}]", found[row][col], expected[row][col]
        elif field == "valid_actions":
            found, expected = (_names(each.actions) for each in (theirs, ours))
        differences.append(f"the backend's {field} is {found} where the env's is {expected}")
    return "; ".join(differences) or None


def _names(actions: list[int]) -> str:
    return f"[{' '.join(map(State.move_name, actions))}]"


class ReplayWrapper(BaseWrapper):
    """Takes both seats at the backend at `url`, and plays each step of `env` there too.

    A step returns once the backend has confirmed it, and at least `pace` seconds after the one
    before. If the backend's position then differs from the env's, the step raises RuntimeError
    and names the difference. If only their rules end the game differently, it warns. Either way
    the env has made its move, and mirroring resumes at the next `reset`.
    """

    def __init__(
        self, env: AECEnv, url: str = DEFAULT_URL, *, pace: float = 0.0, timeout: float = TIMEOUT
    ) -> None:
        if not isinstance(getattr(env, "unwrapped", None), raw_env):
            raise InputError("ReplayWrapper needs the env that uttt_env.env() makes")
        super().__init__(env)
        self._mirror = Mirror(url, pace, timeout)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        super().reset(seed, options)
        self._mirror.begin(self.unwrapped.position)

    def step(self, action: Any) -> None:
        before = self.unwrapped.position
        super().step(action)
        has_moved = self.unwrapped.position != before
        if has_moved and (remark := self._mirror.play(self.unwrapped.last_action)):
            warnings.warn(remark, stacklevel=2)

    def close(self) -> None:
        self._mirror.close()
        super().close()
