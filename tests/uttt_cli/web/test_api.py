import threading
from concurrent.futures import CancelledError

import pytest

import trainers
from algorithms import solve
from tests.helpers import DATA, python
from uttt_cli.web.api import PageApi
from uttt_cli.web.levels import PAGE_GAMES
from uttt_env import InputError, State
from uttt_env.games import board_class
from uttt_env.records import parse_games, read_records
from uttt_env.records.move_list import record_of

STUDY = PageApi()
(GAME,) = read_records(DATA / "notations" / "game.letters.txt")
STATES = list(GAME.states())


def answers(ask, game="uttt", **fields):
    return list(filter(None, STUDY.answer({"ask": ask, "game": game, **fields}, threading.Event())))


def test_positions_come_with_their_legal_moves_and_result():
    (answer,) = answers("positions", "tictactoe", start="X;XX./OO./...", moves=["c1"])
    assert answer["positions"] == [
        {"position": "X;XX./OO./...", "legal": ["c1", "c2", "a3", "b3", "c3"], "result": None},
        {"position": "O;XXX/OO./...", "legal": [], "result": {"ending": "normal", "winner": 0}},
    ]


@pytest.mark.parametrize("game", PAGE_GAMES)
def test_every_level_plays_a_legal_move(game):
    state = STATES[-2] if game == "uttt" else board_class(game)()
    for level in PAGE_GAMES[game].levels:
        (answer,) = answers("move", game, level=level, start=state.notation())
        assert state.parse_move(answer["move"]) in state.legal_actions()


@pytest.mark.parametrize("ply", [-8, -9])
def test_proven_lines_have_the_solvers_values_from_the_best_down(ply):
    state = STATES[ply]
    *_, found = answers("analysis", start=state.notation())
    sign = 1 - 2 * state.to_move
    exact = {
        state.move_name(action): -solve(state.play(action)).value
        for action in state.legal_actions()
    }
    assert (found["proven"], sign * found["value"]) == (True, max(exact.values()))
    values = [sign * line["value"] for line in found["lines"]]
    assert values == [exact[line["moves"][0]] for line in found["lines"]]
    assert values == sorted(values, reverse=True) and len(values) == min(3, len(exact))
    for line in found["lines"]:
        assert line["proven"] and answers("positions", start=state.notation(), moves=line["moves"])


def test_an_opening_gets_estimates_and_tic_tac_toe_exact_values():
    estimate = next(
        filter(None, STUDY.answer({"ask": "analysis", "game": "uttt"}, threading.Event()))
    )
    assert [line["proven"] for line in estimate["lines"]] == [False] * 3
    assert estimate["value"] == estimate["lines"][0]["value"]
    (exact,) = answers("analysis", "tictactoe", moves=["a1"])
    assert [(line["value"], line["proven"]) for line in exact["lines"]] == [
        (0, True),
        (1, True),
        (1, True),
    ]
    assert exact["lines"][0]["moves"][0] == "b2"


def test_the_page_marks_the_moves_that_a_review_does():
    ending = record_of(STATES[-15], GAME.actions[-14:])
    moves = [State.move_name(action) for action in ending.actions]
    marked = answers("review", start=ending.start.notation(), moves=moves)
    marks = [move.mark for move in trainers.review(ending).moves]
    assert [each["mark"] for each in reversed(marked)] == marks and any(marks)


def test_a_search_ends_once_it_is_stopped():
    stop = threading.Event()
    rounds = STUDY.answer({"ask": "analysis", "game": "uttt"}, stop)
    next(rounds)
    stop.set()
    with pytest.raises(CancelledError):
        next(rounds)


def test_a_resigned_game_is_saved_and_read_back():
    game = {"moves": ["ee", "ea"], "names": ["me", "you"], "rules": "most_boards", "opening": 1}
    result = {"ending": "resigned", "winner": 1}
    (saved,) = answers("write", result=result, **game)
    assert parse_games(saved["text"])[0].winner == 1
    (read,) = answers("read", text=saved["text"])
    assert read["games"] == [{"kind": "uttt", "start": None, "result": result, **game}]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"ask": "move", "level": "py:factory=os.getcwd"}, "unknown level"),
        ({"ask": "move", "level": "Easy", "policy": "az"}, "'policy'"),
        ({"ask": "positions", "game": "aviary"}, "unknown game"),
        ({"ask": "positions", "rules": "mine"}, "unknown rules"),
        ({"ask": "positions", "moves": ["ee", "ee"]}, "move 2 'ee' is not legal"),
        ({"ask": "review", "moves": ["ee"] * 100}, "'moves'"),
        ({"ask": "analysis", "start": STATES[-1].notation()}, "the game is over"),
        ({"ask": "read", "text": " "}, "there is no game"),
        ({"ask": "dance"}, "'ask'"),
    ],
)
def test_a_bad_question_is_refused_in_one_line(question, message):
    with pytest.raises(InputError, match=message) as refusal:
        answers(**question)
    assert "\n" not in str(refusal.value)


def test_serving_the_page_needs_no_torch():
    code = (
        "import sys, threading; from uttt_cli.web.api import PageApi;"
        "next(PageApi().answer({'ask': 'analysis', 'game': 'uttt'}, threading.Event()));"
        "print('torch' in sys.modules)"
    )
    assert python("-c", code).stdout.split() == ["False"]


def test_a_short_game_gets_the_marks_of_uttt_review_whatever_was_asked_before():
    record = record_of(STATES[24], GAME.actions[24:36])
    fields = {"start": STATES[24].notation(), "moves": list(map(State.move_name, record.actions))}
    answers("review", **fields)
    found = [(each["best"], each["mark"]) for each in answers("review", whole=True, **fields)]
    assert found[::-1] == [(move.best, move.mark) for move in trainers.review(record).moves]
