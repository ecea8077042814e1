import copy
import inspect
import json
import os
import pickle
import random
import re
import runpy

import cloudpickle
import numpy as np
import pytest
from pettingzoo.test import api_test

import uttt_env
from tests.data.players import own_games
from tests.data.players.own_games import Faulty, Nim
from tests.helpers import ROOT, python, unchecked
from uttt_env import InputError, States, check_game
from uttt_env.games import state_class
from uttt_env.records import GameRecord, RecordWriter, read_records

EXAMPLES = ROOT / "docs" / "examples"


def line_of(comment):
    lines = inspect.getsource(own_games).splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("game", [Nim, "tests.data.players.own_games.Nim", "tictactoe"])
def test_a_class_or_its_dotted_name_makes_a_pettingzoo_env(game):
    api_test(uttt_env.env(game=game, render_mode="rgb_array"), 20)


def test_connect_four_plays_as_open_spiels_does():
    pyspiel = pytest.importorskip("pyspiel")
    game, rng = runpy.run_path(EXAMPLES / "connect_four.py")["ConnectFour"], random.Random(0)
    check_game(game, 3)
    for _ in range(200):
        ours, theirs = States.start(1, game), pyspiel.load_game("connect_four").new_initial_state()
        while not theirs.is_terminal():
            assert ours[0].legal_actions() == theirs.legal_actions()
            theirs.apply_action(action := rng.choice(theirs.legal_actions()))
            ours = ours.play([action])
        assert ours.is_over[0] and ours.outcomes(0)[0] == theirs.returns()[0]
    assert ours.action_symmetries.tolist() == [list(range(7)), list(range(7))[::-1]]


def test_open_boards_is_the_usual_game_until_a_board_is_won():
    game, rng = runpy.run_path(EXAMPLES / "open_boards.py")["OpenBoards"], random.Random(0)
    check_game(game, 2)
    ours, usual = state_class(game)(), uttt_env.State()
    assert len(ours.action_symmetries) == 8
    while not ours.board[9].any():
        names = [sorted(map(state.move_name, state.legal_actions())) for state in (ours, usual)]
        assert names[0] == names[1]
        move = rng.choice(names[0])
        ours, usual = (state.play(state.parse_move(move)) for state in (ours, usual))
    assert ours.board[9].tolist() == [".XO".index(owner) for owner in usual.board_results()]


def test_a_state_is_copied_pickled_written_and_recorded(tmp_path):
    states = [state_class(Nim)()]
    for action in (actions := (2, 5, 3, 8, 7)):
        states.append(states[-1].play(action))
    assert [states[1].notation(), states[-1].notation()] == ["O;1;0,4,5", "O;5;0,0,0;X"]
    for state in states:
        assert state.from_notation(state.notation().lower()) == copy.deepcopy(state) == state
        assert pickle.loads(pickle.dumps(state)) == pickle.loads(cloudpickle.dumps(state)) == state
    with RecordWriter(path := tmp_path / "games.jsonl") as writer:
        writer.write(GameRecord(states[0], actions, 0))
    assert re.fullmatch("Nim@[0-9a-f]{8}", json.loads(path.read_text())["game"])
    assert list(next(read_records(path)).states()) == states


@pytest.mark.parametrize("text", ["X;0;3,4", "O;0;3,4,5", "X;0;3,4,500", "X;12;3,4,5", "3,4,5"])
def test_a_text_that_is_no_position_is_refused(text):
    with pytest.raises(InputError, match="as in 'X;0;3,4,5'"):
        state_class(Nim).from_notation(text)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (
            1,
            rf"Faulty.is_legal .* IndexError.*own_games.py, line {line_of('index out of range')}\)",
        ),
        (2, r"Faulty.is_legal \(own_games.py, line \d+\) allows no move.*board=\[2,0\]"),
        (3, rf"ZeroDivisionError.*line {line_of('division by zero')}\), for player=1, action=0"),
        (4, "must return None, 0, 1 or uttt_env.DRAW, but gave 7"),
        (5, "must write 0 or 1, but wrote 2"),
        (6, rf"Faulty.observe .*line {line_of('row out of range')}\)"),
    ],
)
def test_a_mistake_in_compiled_code_names_the_users_line(action, message):
    states = States.start(2, unchecked(Faulty)).play([0, action])
    with pytest.raises(InputError, match=message) as caught:
        states.observations(), states.masks(), states.play([0, 0])
    assert "\n" not in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_mistake_in_the_rules_is_no_players_forfeit():
    env = uttt_env.env(game=unchecked(Faulty))
    env.reset(), env.step(4)
    with pytest.raises(InputError, match="but gave 7"):
        env.step(0)


SOME = [0, 3, 6]  # compiled, this is an array


def opens_a_file(board):
    return bool(open("board"))  # noqa: PTH123


def spoils(board, player, action):
    board[0] = 3
    return Nim.is_legal(board, player, action)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_actions": 256}, "num_actions must be from 1 to 255, not 256"),
        ({"max_moves": 2.5}, "max_moves must be from 1 to 255"),
        ({"start": np.zeros(3)}, "start must be an array of integers"),
        ({"observation_shape": (3, 0)}, "observation_shape must be a shape"),
        ({"move_names": "aAbcdefgh"}, "9 different words"),
        (
            {"play": lambda self, board, player, action: None},
            r"function of \(board, player, action\)",
        ),
        ({"symmetries": lambda board, policy: [board]}, "must return a list of pairs"),
        (
            {"symmetries": lambda board, policy: [(board[::-1], policy)]},
            "number 1, that does not (commute with play|keep the legal moves)",
        ),
        (
            {"is_legal": lambda board, player, action: opens_a_file(board)},
            rf"compiled \(.*, line {opens_a_file.__code__.co_firstlineno + 1}\).*open",
        ),
        ({"play": lambda board, player, action: True}, "but gave True"),
        (
            {"is_legal": lambda board, player, action: action in SOME + SOME},
            "differently when compiled",
        ),
        ({"is_legal": spoils}, "changes the board"),
        ({"is_legal": lambda board, player, action: board.flat[action]}, "uses .flat"),
        ({"observe": lambda board, player, planes: planes + 1}, "must fill in planes"),
    ],
)
def test_loading_a_game_names_what_is_wrong(changes, message):
    with pytest.raises(InputError, match=message):
        uttt_env.env(game=type("Changed", (Nim,), changes))


def test_a_name_in_a_file_is_never_imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trap.py").write_text("open('sprung', 'w')")
    for name in "trap.Trap", "trap:Trap", "Trap@12345678":
        (tmp_path / "games.jsonl").write_text(json.dumps({"version": 1, "game": name, "moves": []}))
        with pytest.raises(InputError, match=r"your own code|unknown game"):
            list(read_records("games.jsonl"))
    assert not (tmp_path / "sprung").exists()


COUNTING = """
import uttt_env, helpers

class Counting(uttt_env.Game):
    num_actions, max_moves, start, observation_shape = 1, 9, [0], (1,)

    def is_legal(board, player, action):
        return True

    def play(board, player, action):
        helpers.count(board)

    def observe(board, player, planes):
        pass

def show():
    print(uttt_env.States.start(1, Counting)[0].play(0).board[0])
"""


def test_an_edit_always_takes_effect_and_no_edit_costs_no_compile(tmp_path):
    def run(step, after="", comment=""):
        helper = f"STEPS = [{step}]\n{comment}\ndef count(board):\n    board += STEPS[0]"
        (tmp_path / "helpers.py").write_text(helper)
        (tmp_path / "main.py").write_text(f"{COUNTING}\nshow()\n{after}")
        done = python("-B", "main.py", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
        return done.stdout.split() or done.stderr, "Compiling" in done.stderr

    step = random.SystemRandom().randrange(10**15)  # so that no earlier test run has cached it
    assert run(step) == ([str(step)], True)
    assert run(step + 1) == ([str(step + 1)], True)
    # Both versions now come from the cache, into one process.
    both = run(step, "helpers.STEPS[0] += 1; show()", "# a comment")
    assert both == ([str(step), str(step + 1)], False)


def test_the_hash_is_of_the_code_that_runs_and_not_of_its_comments(tmp_path):
    def load(text):
        (path := tmp_path / f"{len(text)}.py").write_text(text)
        return path, runpy.run_path(path)["Nim"]

    text, name = inspect.getsource(own_games), state_class(Nim).game
    assert state_class(load(f"# a comment\n{text}")[1]).game == name
    edited = text.replace("board > 0", "board >= 1")
    path, game = load(edited)
    path.write_text(text)  # too late for what is loaded
    assert state_class(game).game != name
