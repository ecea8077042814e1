"""A tournament's CSV files."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trainers.evaluation.pairings import Pairing
from trainers.evaluation.statistics import finite_or_none
from trainers.outputs import csv_bytes
from trainers.tournament.plan import Plan
from trainers.tournament.standings import Standings
from uttt_env.records import GameRecord
from uttt_env.ultimate.notation import LETTERS
from uttt_env.ultimate.state import State

_GAME_COLUMNS = """
    time pair x x_policy x_settings o o_policy o_settings opened result winner ending plies
    opening_plies x_seconds o_seconds moves note
""".split()
_BOARD_COLUMNS = ("x", "o", "result", *LETTERS, "x_boards", "o_boards", "drawn_boards")
_BOARD_RESULTS = {"X": "X", "O": "O", "#": "draw", ".": "open"}
_RATING_COLUMNS = """
    name elo low high score games wins draws losses rank forfeits seconds_per_move first_forfeit
""".split()


@dataclass(frozen=True)
class GameTable:
    """A file with a row for each game."""

    columns: Sequence[str]
    row: Callable[[Pairing, GameRecord], list[object]]


def game_tables(plan: Plan) -> dict[str, GameTable]:
    tables = {"games.csv": GameTable(_GAME_COLUMNS, functools.partial(_game_row, plan))}
    if isinstance(plan.start, State):
        tables["boards.csv"] = GameTable(_BOARD_COLUMNS, _boards_row)
    return tables


def ratings_csv(standings: Standings) -> bytes:
    """A row a player, in the order named."""
    rows: list[Sequence[object]] = [_RATING_COLUMNS]
    for name, rating, rank, player in zip(
        standings.plan.names, standings.ratings(), standings.ranks(), standings.players, strict=True
    ):
        elos = [finite_or_none(round(elo, 1)) for elo in (rating.elo, rating.low, rating.high)]
        score, pace = player.score, player.seconds_per_move
        results = round(score.score, 4), score.games, score.wins, score.draws, score.losses
        conduct = player.forfeits.total(), pace and round(pace, 6), player.first_forfeit
        rows.append([name, *elos, *results, rank, *conduct])
    return csv_bytes(rows)


def _game_row(plan: Plan, pairing: Pairing, record: GameRecord) -> list[object]:
    players = []
    for entrant in pairing.seats:
        spelling = plan.spellings[entrant]
        settings = spelling if plan.players[entrant].hand_in else spelling.partition(":")[2].strip()
        players += [plan.names[entrant], plan.players[entrant].spec.name, settings]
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
    if record.winner is None:
        return "draw" if record.ending == "normal" else "both forfeit"
    return "XO"[record.winner]
