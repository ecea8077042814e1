"""A game record as one line of JSON."""

import json
import math
from collections.abc import Callable
from typing import Any, get_args

from uttt_env.errors import InputError, choose, shown, unknown
from uttt_env.games import state_class
from uttt_env.records.record import Ending, GameRecord, play_named

VERSION = 1
MAX_LINE = 1 << 20  # characters; a game takes under a thousand
_LINE_START = '{"version":'


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_time(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf


def _list_of(is_item: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(is_item, value))


_FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "version": ("a whole number", _is_count),
    "game": ("text", _is_text),
    "rules": ("text", _is_text),
    "start": ("a position", _is_text),
    "opening": ("a count of moves", _is_count),
    "moves": ("a list of moves in notation", _list_of(_is_text)),
    "winner": ("a player's number or null", lambda value: value is None or _is_count(value)),
    "ending": ("text", _is_text),
    "players": ("a list of names", _list_of(_is_text)),
    "seconds": ("a list of times", _list_of(_is_time)),
    "note": ("text", _is_text),
    "details": ("an object", lambda value: isinstance(value, dict)),
}


def format_line(record: GameRecord) -> str:
    start = record.start
    fields = {
        "version": VERSION,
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
    kind, rules = state_class(fields.get("game", "uttt")), fields.get("rules", "standard")
    start = kind.from_notation(fields["start"], rules) if "start" in fields else kind(rules)
    ending: Any = choose("ending", fields.get("ending", "normal"), get_args(Ending))
    state, actions = start, []
    for number, move in enumerate(fields["moves"], 1):
        state, action = play_named(state, move, number)
        actions.append(action)
    winner = fields.get("winner", state.winner)
    if state.is_over and ending == "normal" and winner != state.winner:
        given, actual = json.dumps(winner), json.dumps(state.winner)
        raise InputError(f"'winner' is {given}, but the moves give {actual}")
    if fields.get("opening", 0) > len(actions):
        raise InputError(f"'opening' is {fields['opening']}, but there are {len(actions)} moves")
    return GameRecord(
        start=start,
        actions=tuple(actions),
        winner=winner,
        ending=ending,
        opening=fields.get("opening", 0),
        players=tuple(fields.get("players", ())),
        seconds=tuple(fields.get("seconds", ())),
        note=fields.get("note", ""),
        details=fields.get("details", {}),
    )


def is_cut_short(line: str) -> bool:
    """Whether this is what a crash leaves of a line that `format_line` made."""
    if line.endswith("\n") or not _LINE_START.startswith(line[: len(_LINE_START)]):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def _checked_fields(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        where = f"{error.msg} at column {error.pos + 1}"
        raise InputError(f"each line must hold one whole JSON object ({where})") from None
    except (ValueError, RecursionError):
        raise InputError("the JSON is nested too deeply, or holds a huge number") from None
    if not isinstance(fields, dict):
        raise InputError(f"a record is a JSON object, not {shown(fields)}")
    fields = {key: value for key, value in fields.items() if value is not None or key == "winner"}
    if _is_count(fields.get("version")) and fields["version"] != VERSION:
        version = shown(fields["version"])
        raise InputError(f"record version {version} is unknown; this release reads {VERSION}")
    for key, value in fields.items():
        if key not in _FIELDS:
            raise unknown("key", key, _FIELDS)
        meaning, is_valid = _FIELDS[key]
        if not is_valid(value):
            raise InputError(f"'{key}' must be {meaning}, not {shown(value)}")
    for key in ("version", "moves"):
        if key not in fields:
            raise InputError(f"the record has no '{key}'")
    return fields
