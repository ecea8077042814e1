import io
import json
import shlex
import sys

import numpy as np
import pytest
from PIL import Image

from algorithms import make_policy
from tests.helpers import EXAMPLE, python, random_game
from tests.players import Cards, add_cards, engine
from uttt_env import State
from uttt_env.records import read_records


@pytest.fixture
def typing(monkeypatch):
    def type_in(*lines):
        data = "".join(f"{line}\n" for line in lines).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    return type_in


@pytest.fixture
def play(uttt, typing, tmp_path):
    """Play with the given lines as input. Returns what was printed, and the game's record."""

    def run(lines, *arguments):
        typing(*lines)
        result = uttt("play", *arguments, "--out", tmp_path / "games.jsonl")
        assert result.status == 0, result.err
        return result.out, list(read_records(tmp_path / "games.jsonl"))[-1]

    return run


def test_two_people_play_a_game_to_its_end(play):
    states, actions = random_game(1)
    out, record = play(map(State.move_name, actions), "-o", "human")
    assert (record.actions, record.ending) == (tuple(actions), "normal")
    assert out.endswith(
        f"{states[-1].render_text(actions[-1])}\n{'XO'[record.winner]} (human) wins.\n"
    )


def test_a_typo_or_an_illegal_move_gets_another_prompt(play):
    out, record = play(["zz", "", " E E ", "aa", "moves", "help", "EA", "quit"], "-o", "human")
    assert "'zz' is not a move" in out
    assert "'aa' is not legal: O must play in board e" in out
    assert "ea, eb, ec, ed, ef, eg, eh, ei" in out
    assert (record.actions, record.ending) == ((40, 30), "abandoned")


def test_undo_takes_back_a_move_and_its_reply(play):
    out, record = play(["undo", "ee", "undo", "position", "aa"], "-o", "random")
    assert out.count("No move can be taken back") == out.count("Move taken back") == 1
    assert State().notation() in out
    assert (record.actions[0], len(record.actions)) == (0, 2)


def test_undo_is_declined_against_an_engine(play):
    out, record = play(["ee", "undo"], "-o", engine())
    assert "No move can be taken back" in out
    assert (record.actions, record.start.rules) == ((40, 30), "most_boards")


def test_a_hint_finds_the_winning_move_and_plays_nothing(play):
    states, _ = random_game(1)
    last, person = states[-2], "human:hint=mcts"
    out, record = play(["hint"], "-x", person, "-o", person, "--position", last.notation())
    hinted = State.parse_move(out.partition("Hint: ")[2][:2])
    assert last.play(hinted).winner == last.to_move
    assert record.actions == ()


def test_two_policies_play_the_same_game_for_a_seed(play):
    first, second = (play([], "-x", "random", "-o", "random", "--seed", 3) for _ in "12")
    assert first == second
    assert first[0].count(" to play in ") == len(first[1].actions)


def test_play_takes_the_flags_of_ultimattt(play, uttt):
    flagged = play([], "--playerx", "me=minimax", "--depth", 2, "--limit", "0s", "--seed", 1)[1]
    spelled = play([], "-x", "minimax:depth=2", "--playero", "minimax:depth=2", "--seed", 1)[1]
    assert (flagged.actions, flagged.players) == (spelled.actions, ("me", "minimax"))
    assert "both set mcts's seconds" in uttt("play", "-o", "mcts:seconds=1", "--limit", "1m30s").err
    assert "does not use --limit" in uttt("play", "-x", "random", "-o", "random", "--limit", 1).err


def test_a_users_policy_may_import_from_the_working_folder_in_mid_game(play, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "late_helper.py").write_text("pick = lambda seen: seen['action_mask'].argmax()")
    (tmp_path / "late.py").write_text("make = lambda: lambda o: __import__('late_helper').pick(o)")
    before = sys.path.copy()
    assert play([], "-x", "py:factory=late.make", "-o", "random")[1].ending == "normal"
    assert sys.path == before


def test_a_card_game_is_dealt_and_shows_only_the_persons_hand(play, monkeypatch):
    add_cards(monkeypatch)
    lines = ["0", "undo", "1", "position", "hint", "2"]
    out, record = play(
        lines, "-x", "random", "-o", "human:hint=random", "--game", "cards", "--seed", 5
    )
    assert (record.start, record.actions[2:]) == (Cards().dealt(5), (1, 2))
    assert f"Hand {record.start.hands[3:]}" in out
    assert record.start.hands[:3] not in out


def test_a_player_that_fails_is_named_in_one_line(uttt):
    result = uttt("play", "-x", engine("crash"), "-o", "random")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "X (engine:" in result.err


def test_human_is_a_policy_like_any_other(typing):
    typing("oops", "ae")
    with make_policy("human") as person:
        assert person(State().observe()) == 10
        with pytest.raises(KeyboardInterrupt):
            person(State())


def test_show_prints_the_position_without_colour_codes_in_a_pipe(uttt):
    assert uttt("show", EXAMPLE).out == State.from_notation(EXAMPLE).render_text() + "\n"
    assert uttt("show", "O").status == 2


def test_show_writes_a_picture_but_not_over_another_file(uttt, tmp_path):
    path = tmp_path / "new" / "board.png"
    assert uttt("show", EXAMPLE, "--png", path).status == 0
    assert "--force" in uttt("show", State().notation(), "--png", path).err
    with Image.open(path) as picture:
        assert np.array_equal(picture, State.from_notation(EXAMPLE).render_image())
    assert uttt("show", EXAMPLE, "--png", path, "--force").status == 0
    assert uttt("show", EXAMPLE, "--png", tmp_path / "board.jpg").status == 2


def test_bot_answers_on_standard_output_and_leaves_at_the_end_of_input(uttt, typing):
    typing("\ufeff-1 -1", "1", "4 4", "3 3", "1", "0 0")
    result = uttt("bot", "random")
    assert (result.status, result.out) == (0, "4 4\n0 0\n")


def test_our_bot_plays_as_an_engine(uttt):
    command = shlex.join([sys.executable, "-m", "uttt_cli", "bot", "mcts", "--seed", "0"])
    result = uttt("tournament", f'engine:command="{command}"', "random", "--games", 2, "--json")
    assert json.loads(result.out)["wins"] == 2


def test_a_bot_starts_without_the_slowest_imports():
    code = (
        "import atexit, sys; from uttt_cli.main import main; "
        "atexit.register(lambda: print(*sys.modules)); main(['bot', 'az'])"
    )
    loaded = python("-c", code, input="-1 -1\n1\n4 4\n").stdout.split()
    assert loaded[:2] == ["4", "4"]
    assert not {"torch", "scipy.linalg", "websockets", "matplotlib"}.intersection(loaded)
