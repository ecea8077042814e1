import io
import json

import pytest

from tests.helpers import DATA
from uttt_env.companions.aviary import Aviary
from uttt_env.records import read_records

EVERY_CELL = [column + row for row in "123" for column in "abc"]


@pytest.mark.parametrize(
    ("x", "o", "ending"), [("human", "minimax", "O"), ("minimax", "human", "X")]
)
def test_a_careless_person_loses_tictactoe_from_either_side(uttt, monkeypatch, x, o, ending):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(["b1", "b3", *EVERY_CELL])))
    done = uttt("play", "--game", "tictactoe", "-x", x, "-o", o, "--seed", 0)
    assert done.status == 0 and done.out.endswith(f"{ending} (minimax) wins.\n")


def test_a_person_at_aviary_never_sees_the_other_hand(uttt, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Draw\ndeck\nhint\n" + "food\n" * 9))
    done = uttt("play", "--game", "aviary", "-o", "random", "--seed", 1)
    assert done.status == 0 and "Hint: " in done.out and "Won by player" in done.out
    assert "Hand of player 0" in done.out and "Hand of player 1" not in done.out


@pytest.mark.parametrize(
    ("game", "policy"),
    [
        ("isolation", "minimax:depth=2"),
        ("aviary", f"linear:checkpoint={DATA / 'linear' / 'aviary-v1.safetensors'}"),
    ],
    ids=["isolation", "aviary"],
)
def test_a_tournament_is_played_and_its_records_replay(uttt, tmp_path, game, policy):
    options = "--game", game, "--games", 10, "--out", tmp_path, "--json"
    assert json.loads(uttt("tournament", policy, "random", *options).out)["wins"] >= 8
    records = list(read_records(tmp_path / "games.jsonl"))
    assert len(records) == 10 and all(list(each.states())[-1].is_over for each in records)


def test_a_stored_game_of_each_companion_still_replays():
    records = list(read_records(DATA / "records" / "companions1.jsonl"))
    assert [record.start.game for record in records] == ["tictactoe", "isolation", "aviary"]
    assert all(list(record.states())[-1].is_over for record in records)


def test_the_terminal_seats_only_two(uttt):
    done = uttt("play", "--game", "aviary", "--position", Aviary(num_players=3).notation())
    assert done.status == 2 and "3 players, not 2" in done.err
