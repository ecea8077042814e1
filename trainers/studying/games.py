"""Answers that need only the rules: a game's positions, and games to and from text."""

from dataclasses import replace
from typing import Any

from trainers.studying.levels import OFFERS
from trainers.studying.questions import Read, Write
from uttt_env.bridge.protocol import MAX_NAME
from uttt_env.errors import InputError, choose
from uttt_env.games.state import GameState
from uttt_env.records import GameRecord, parse_games
from uttt_env.records.json_line import format_line

_RESIGNED = "resigned"  # a record has no such ending, so it is a normal one with this note


def positions_of(record: GameRecord) -> dict[str, Any]:
    return {"positions": [_describe(state) for state in record.states()]}


def read_games(question: Read) -> dict[str, Any]:
    records = parse_games(question.text, question.rules, question.numbering, question.game)
    if not records:
        raise InputError("there is no game or position in this text")
    return {"games": [_fields_of(record) for record in records]}


def write_game(question: Write) -> dict[str, Any]:
    record, result = replace(question.record(), players=tuple(question.names)), question.result
    if result and record.ending == "abandoned":
        if result.ending == "resigned":
            record = replace(record, winner=result.winner, ending="normal", note=_RESIGNED)
        else:
            record = replace(record, winner=result.winner, ending=result.ending, note="")
    return {"text": format_line(record)}


def _describe(state: GameState) -> dict[str, Any]:
    return {
        "position": state.notation(),
        "legal": [state.move_name(action) for action in state.legal_actions()],
        "result": {"ending": "normal", "winner": state.winner} if state.is_over else None,
    }


def _fields_of(record: GameRecord) -> dict[str, Any]:
    start, names = record.start, [name[:MAX_NAME] for name in record.players]
    ending = _RESIGNED if record.note == _RESIGNED else record.ending
    winner = record.winner if record.winner in (0, 1) else None
    return {
        "kind": choose("game", start.game, OFFERS),
        "rules": start.rules,
        "start": None if start == type(start)(start.rules) else start.notation(),
        "moves": [start.move_name(action) for action in record.actions],
        "names": names if len(names) == 2 else [None, None],
        "result": None if ending == "abandoned" else {"ending": ending, "winner": winner},
    }
