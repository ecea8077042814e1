"""The backend's messages. Seat 1 is player 0 (X), and seat 2 is player 1 (O)."""

import json
import logging
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from uttt_env.errors import Failure, InputError, choose, short_repr
from uttt_env.records.record import Ending
from uttt_env.ultimate.rules import CELL_OF, RULE_SETS
from uttt_env.ultimate.state import State

PORT = 8765
DEFAULT_URL = f"ws://localhost:{PORT}"
BUILT_IN = "uttt-env"  # the HTTP `Server` header, by which clients know that there are no races
RESULTS: dict[int | None, str] = {0: "Player 1 Wins!", 1: "Player 2 Wins!", None: "Global Draw!"}
_WINNERS = {message: winner for winner, message in RESULTS.items()}
MAX_NAME = 200
_MAX_WAIT = 86_400

# websockets logs a traceback for each broken peer. Those are routine, and reported in one line.
SOCKET_LOG = logging.getLogger("uttt_env.bridge.sockets")
SOCKET_LOG.setLevel(logging.CRITICAL)

_Seat: TypeAlias = Literal[1, 2]
_Player: TypeAlias = Annotated[int, Field(ge=0, le=1)]
_Name: TypeAlias = Annotated[str, AfterValidator(lambda name: name[:MAX_NAME])]
_Rules: TypeAlias = Annotated[str, AfterValidator(lambda rules: choose("rules", rules, RULE_SETS))]
_Third: TypeAlias = Literal[0, 1, 2]
_Ninth: TypeAlias = Literal[0, 1, 2, 3, 4, 5, 6, 7, 8]
_Row: TypeAlias = Annotated[tuple[Literal[0, 1, 2], ...], Field(min_length=9, max_length=9)]
_MacroRow: TypeAlias = Annotated[tuple[Literal[0, 1, 2, 3], ...], Field(min_length=3, max_length=3)]


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True)


class Setup(_Message):
    type: Literal["setup"] = "setup"
    player_id: _Seat
    replays: bool = False  # only from the built-in server: it awaits a `Heading` for each game


class GameOver(_Message):
    type: Literal["game_over"] = "game_over"
    message: Literal["Player 1 Wins!", "Player 2 Wins!", "Global Draw!"]

    @property
    def winner(self) -> int | None:
        return _WINNERS[self.message]


class Snapshot(_Message):
    """A `state` message. Only its shape is checked, since a backend can break its own rules."""

    type: Literal["state"] = "state"
    current_turn: _Seat
    board: Annotated[tuple[_Row, ...], Field(min_length=9, max_length=9)]  # [y][x]
    macro_board: tuple[_MacroRow, _MacroRow, _MacroRow]
    active_macro: tuple[_Third, _Third] | None  # row, col
    valid_actions: tuple[tuple[_Ninth, _Ninth], ...]  # x, y

    @property
    def to_move(self) -> int:
        return self.current_turn - 1

    @property
    def actions(self) -> list[int]:
        return [9 * y + x for x, y in self.valid_actions]

    @property
    def is_empty(self) -> bool:
        return not any(map(any, self.board))

    @classmethod
    def of(cls, state: State) -> Self:
        return cls.model_validate(state_message(state))

    def position(self, rules: str) -> State:
        forced = self.active_macro and 3 * self.active_macro[0] + self.active_macro[1]
        return State.from_grid(np.array(self.board) - 1, self.to_move, forced, rules)

    def marks(self) -> set[tuple[int, int]]:
        """The player and the action of every mark."""
        cells = (seat for row in self.board for seat in row)
        return {(seat - 1, action) for action, seat in enumerate(cells) if seat}


class Heading(_Message):
    """Starts a replay, at the built-in server. What is None is left to the server."""

    action: Literal["start"] = "start"
    opener: _Player
    players: tuple[_Name, _Name] | None = None
    rules: _Rules | None = None
    is_saved: bool = False  # whether it comes from a file, and so is only to be watched


class Stop(_Message):
    """Ends a replay that its moves do not end, at the built-in server."""

    action: Literal["stop"] = "stop"
    ending: Ending
    winner: _Player | None


_DIRECTION: TypeAdapter[Heading | Stop] = TypeAdapter(
    Annotated[Heading | Stop, Field(discriminator="action")]
)
Reply: TypeAlias = Setup | Snapshot | GameOver
_REPLY: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="type")])


def read_reply(data: str | bytes) -> Reply | None:
    """A message to an agent; None if it is of a type that the protocol does not have."""
    try:
        return _REPLY.validate_json(data)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "union_tag_invalid":
            return None
        field = ".".join(map(str, problem["loc"])) or short_repr(data)
        raise Failure(f"the server broke the protocol: {field}: {problem['msg']}") from None


def read_request(data: str | bytes) -> dict[str, Any]:
    """A client's message; empty if it is not a JSON object."""
    try:
        request = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return request if isinstance(request, dict) else {}


def read_direction(request: dict[str, Any]) -> Heading | Stop | None:
    try:
        return _DIRECTION.validate_python(request)
    except ValidationError:
        return None


def setup_message(player: int, replays: bool = False) -> dict[str, Any]:
    return {"type": "setup", "player_id": player + 1, **({"replays": True} if replays else {})}


def move_request(action: int) -> str:
    return json.dumps({"action": "move", "x": action % 9, "y": action // 9})


def requested_action(request: dict[str, Any]) -> int | None:
    """The cell that a move request names. As on the backend, `true` is 1, but `1.0` is not."""
    x, y = request.get("x"), request.get("y")
    if request.get("action") != "move" or not isinstance(x, int) or not isinstance(y, int):
        return None
    return 9 * y + x if 0 <= x < 9 and 0 <= y < 9 else None


def state_message(state: State) -> dict[str, Any]:
    valid_actions = [[action % 9, action // 9] for action in state.legal_actions()]
    return {"type": "state", **board_fields(state), "valid_actions": valid_actions}


def board_fields(state: State, last_action: int | None = None) -> dict[str, Any]:
    """What `state` and `update` share.

    At the end of a game the backend leaves the turn with the finisher, and points to the board
    that would come next.
    """
    boards = [".XO#".index(symbol) for symbol in state.board_results()]
    turn, forced = state.to_move, state.forced_board
    if state.is_over and last_action is not None:
        turn, cell = 1 - turn, int(CELL_OF[last_action])
        forced = None if boards[cell] else cell
    return {
        "current_turn": turn + 1,
        "board": (state.grid() + 1).tolist(),
        "macro_board": [boards[:3], boards[3:6], boards[6:]],
        "active_macro": None if forced is None else list(divmod(forced, 3)),
    }


def empty_board(opener: int, rules: str) -> State:
    return State.from_grid(np.full((9, 9), -1), opener, None, rules)


def check_seconds(name: str, seconds: float, least: float = 0) -> float:
    if not isinstance(seconds, int | float) or not least <= seconds <= _MAX_WAIT:
        raise InputError(
            f"{name} is from {least:g} to {_MAX_WAIT:,} seconds, not {short_repr(seconds)}"
        )
    return seconds
