import json

import numpy as np
import pytest

from algorithms import BatchSearch
from tests.helpers import EXAMPLE, random_game
from trainers.evaluation.openings import read_openings
from uttt_env import InputError, State, States
from uttt_env.records import GameRecord, read_records
from uttt_env.records.json_line import format_line


def typed(actions):
    return " ".join(map(State.move_name, actions))


@pytest.fixture
def read(tmp_path):
    def openings_in(text, plies=None):
        (tmp_path / "openings.txt").write_text(text)
        found = read_openings(tmp_path / "openings.txt", State("most_boards"), plies)
        assert {opening.start.rules for opening in found} == {"most_boards"}
        return [typed(opening.moves) or opening.start.notation() for opening in found]

    return openings_in


def test_the_even_openings_differ_and_are_more_even_than_random_ones():
    openings = read_openings("even", State("most_boards"))
    assert len(openings) == 2100

    def typical_value(games):
        ends = [list(GameRecord(State("most_boards"), moves).states())[-1] for moves in games]
        return np.abs(BatchSearch("packaged", 500)(States.of(ends)).values).mean()

    even = typical_value(opening.moves for opening in openings[::21])
    assert even < 0.06 < typical_value(tuple(random_game(seed)[1][:7]) for seed in range(100))


def test_a_file_may_hold_lines_of_moves_positions_or_records(read):
    assert read("My openings\nee ea\nee ec\nee ea\n") == ["ee ea", "ee ec"]
    assert read(f"{EXAMPLE}\n{State().notation()}\nee") == [EXAMPLE, "ee"]
    assert read("ee ea *\nae eb *") == ["ee ea", "ae eb"]
    games = [random_game(seed)[1] for seed in range(2)]
    records = "".join(
        format_line(GameRecord(State(), tuple(game), ending="crash")) for game in games
    )
    wrapped = "".join(f"{typed(game[:9])}\n{typed(game[9:])}\n" for game in games)
    assert read(records, 3) == read(wrapped, 3) == [typed(game[:3]) for game in games]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ee ea\nae eb", "separate openings, or one that goes on"),
        ("ee ea\nee ec\nee aa", "line 3: move 2 'aa' is not legal"),
        (typed(random_game(0)[1]), "opening 1 is a finished game"),
        ("# none", "holds no position or game"),
    ],
    ids=range(4),
)
def test_an_unclear_file_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_tournament_plays_each_opening_from_both_sides_and_keeps_to_its_file(uttt, tmp_path):
    (file := tmp_path / "openings.txt").write_text(f"ee ea\nee ec\n{EXAMPLE}\n")
    arguments = "tournament", "random", "random", "--openings", file, "--out", tmp_path, "--json"
    for games in 2, 6:
        assert json.loads(uttt(*arguments, "--games", games).out)["games"] == games
    records = read_records(tmp_path / "games.jsonl")
    starts = [typed(game.actions[: game.opening]) or game.start.notation() for game in records]
    assert starts[::2] == starts[1::2] and set(starts) == {"ee ea", "ee ec", EXAMPLE}
    file.write_text("ee ea")
    assert "with openings" in uttt(*arguments).err
