"""A game record as one line of JSON."""

import json
from typing import Annotated, Any, get_args

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from uttt_env.errors import InputError, choose, short_repr, unknown
from uttt_env.formats import Format
from uttt_env.games import state_class
from uttt_env.records.record import Ending, GameRecord, play_named

FORMAT = Format("record", version=1, is_named=False)
MAX_LINE = 1 << 20  # characters; a game takes under a thousand
_LINE_START = '{"version":'
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Fields(BaseModel, strict=True, extra="forbid"):
    """A description completes the sentence "it must be"."""

    version: NonNegativeInt = Field(description="a whole number")
    game: str = Field("uttt", description="text")
    rules: str = Field("standard", description="text")
    start: str | None = Field(None, description="a position")
    opening: NonNegativeInt = Field(0, description="a count of moves")
    moves: list[str] = Field(description="a list of moves in notation")
    winner: NonNegativeInt | None = Field(None, description="a player's number or null")
    ending: str = Field("normal", description="text")
    players: list[str] = Field([], description="a list of names")
    seconds: list[_Seconds] = Field([], description="a list of times")
    note: str = Field("", description="text")
    details: dict[str, Any] = Field({}, description="an object")


def format_line(record: GameRecord) -> str:
    start = record.start
    fields = {
        **FORMAT.header,
        "game": start.game,
        "rules": start.rules,
        "start": start.notation(),
        "opening": record.opening,
        "moves": [start.move_name(action) for action in record.actions],
        "winner": record.winner,
        "ending": record.ending,
        "players": record.players,
        "seconds": [round(seconds, 6) for seconds in record.seconds],
        "note": record.note,
        "details": record.details,
    }
    try:
        line = json.dumps(fields, separators=(",", ":"), allow_nan=False) + "\n"
    except (TypeError, ValueError) as error:
        raise InputError(f"a record holds only what JSON can: {error}") from None
    if len(line) > MAX_LINE:
        raise InputError(f"a record is longer than the limit of {MAX_LINE:,} characters")
    return line


def parse_line(line: str) -> GameRecord:
    """The record on a line, once its moves have been played through."""
    fields = _checked_fields(line)
    kind, rules = state_class(fields.game), fields.rules
    start = kind(rules) if fields.start is None else kind.from_notation(fields.start, rules)
    ending: Any = choose("ending", fields.ending, get_args(Ending))
    state, actions = start, []
    for number, move in enumerate(fields.moves, 1):
        state, action = play_named(state, move, number)
        actions.append(action)
    winner = fields.winner if "winner" in fields.model_fields_set else state.winner
    if state.is_over and ending == "normal" and winner != state.winner:
        given, actual = json.dumps(winner), json.dumps(state.winner)
        raise InputError(f"'winner' is {given}, but the moves give {actual}")
    if fields.opening > len(actions):
        raise InputError(f"'opening' is {fields.opening}, but there are {len(actions)} moves")
    return GameRecord(
        start=start,
        actions=tuple(actions),
        winner=winner,
        ending=ending,
        opening=fields.opening,
        players=tuple(fields.players),
        seconds=tuple(fields.seconds),
        note=fields.note,
        details=fields.details,
    )


def is_remark(line: str) -> bool:
    """Whether a line is blank, a comment or a code fence."""
    return not line.strip() or line.lstrip().startswith(("#", "//", "```"))


def is_cut_short(line: str) -> bool:
    """Whether this is what a crash leaves of a line that `format_line` made."""
    if line.endswith("\n") or not _LINE_START.startswith(line[: len(_LINE_START)]):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def _checked_fields(line: str) -> _Fields:
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        where = f"{error.msg} at column {error.pos + 1}"
        raise InputError(f"each line must hold one whole JSON object ({where})") from None
    except (ValueError, RecursionError):
        raise InputError("the JSON is nested too deeply, or holds a huge number") from None
    if not isinstance(fields, dict):
        raise InputError(f"a record is a JSON object, not {short_repr(fields)}")
    fields = {key: value for key, value in fields.items() if value is not None or key == "winner"}
    if type(fields.get("version")) is int:
        FORMAT.version_of(fields)
    try:
        return _Fields.model_validate(fields)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        fault = min(error.errors(), key=lambda each: each["type"] == "missing")
    key = str(fault["loc"][0] if fault["loc"] else fault["input"])
    if key not in _Fields.model_fields:
        raise unknown("key", key, _Fields.model_fields)
    if key not in fields:
        raise InputError(f"the record has no '{key}'")
    meaning = _Fields.model_fields[key].description
    raise InputError(f"'{key}' must be {meaning}, not {short_repr(fields[key])}")
