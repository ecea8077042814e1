"""The CSV files of a tournament: those with a row a game, and the ratings."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trainers.matches.pairings import Pairing
from trainers.matches.score import finite_or_none
from trainers.outputs import csv_bytes
from trainers.tournament.plan import Plan
from trainers.tournament.standings import Standings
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


def ratings_csv(standings: Standings) -> bytes:
    """A row a player, in the order named."""
    counts = ("games", "wins", "draws", "losses")
    rows: list[list[object]] = [["name", "elo", "low", "high", "score", *counts]]
    for name, rating, player in zip(
        standings.plan.names, standings.ratings(), standings.players, strict=True
    ):
        elos = [finite_or_none(round(elo, 1)) for elo in (rating.elo, rating.low, rating.high)]
        score = player.score
        rows.append([name, *elos, round(score.score, 4), *(getattr(score, key) for key in counts)])
    return csv_bytes(rows)


def _game_row(plan: Plan, pairing: Pairing, record: GameRecord) -> list[object]:
    players = []
    for entrant in pairing.seats:
        settings = plan.spellings[entrant].partition(":")[2].strip()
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
