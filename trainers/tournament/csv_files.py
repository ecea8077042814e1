"""The CSV files of a tournament, each with one row a game."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trainers.matches.pairings import Pairing
from trainers.tournament.plan import Plan
from uttt_env.records import GameRecord
from uttt_env.ultimate.notation import LETTERS
from uttt_env.ultimate.state import State

_GAME_COLUMNS = (
    *("time", "pair", "x", "x_policy", "x_settings", "o", "o_policy", "o_settings", "opened"),
    *("result", "winner", "ending", "plies", "opening_plies", "x_seconds", "o_seconds"),
    *("moves", "note"),
)
_BOARD_COLUMNS = ("x", "o", "result", *LETTERS, "x_boards", "o_boards", "drawn_boards")
_BOARD_RESULTS = {"X": "X", "O": "O", "#": "draw", ".": "open"}


@dataclass(frozen=True)
class CsvFile:
    name: str
    columns: Sequence[str]
    row: Callable[[Pairing, GameRecord], list[object]]


def csv_files_for(plan: Plan) -> list[CsvFile]:
    files = [CsvFile("games.csv", _GAME_COLUMNS, functools.partial(_game_row, plan))]
    if isinstance(plan.start, State):
        files.append(CsvFile("boards.csv", _BOARD_COLUMNS, _boards_row))
    return files


def _game_row(plan: Plan, pairing: Pairing, record: GameRecord) -> list[object]:
    players = []
    for entrant in pairing.seats:
        settings = plan.policies[entrant].partition(":")[2].strip()
        players += [plan.names[entrant], plan.specs[entrant].name, settings]
    return [
        str(record.details.get("time", "")),
        pairing.number // 2 + 1,
        *players,
        record.players[record.start.to_move],
        _result(record),
        "" if record.winner is None else record.players[record.winner],
        record.ending,
        len(record.actions),
        record.opening,
        *(f"{seconds:.6f}" for seconds in record.seconds),
        " ".join(map(record.start.move_name, record.actions)),
        record.note,
    ]


def _boards_row(pairing: Pairing, record: GameRecord) -> list[object]:
    *_, end = record.states()
    assert isinstance(end, State)
    results = end.board_results()
    boards = [_BOARD_RESULTS[symbol] for symbol in results]
    return [*record.players, _result(record), *boards, *map(results.count, "XO#")]


def _result(record: GameRecord) -> str:
    return "draw" if record.winner is None else "XO"[record.winner]
