import functools
import pickle

import numpy as np
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo.test import api_test, render_test, seed_test

import uttt_env
from tests.companions import isolation_moves, random_states
from tests.helpers import python
from uttt_env import InputError
from uttt_env.companions.aviary import Aviary
from uttt_env.companions.isolation import Isolation
from uttt_env.companions.tictactoe import TicTacToe

boards = pytest.mark.parametrize("kind", [TicTacToe, Isolation])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("game", ["tictactoe", "isolation", "aviary"])
def test_each_companion_passes_pettingzoos_own_tests(game):
    make = getattr(uttt_env.companions, game).env
    api_test(make(), num_cycles=100)
    seed_test(make, num_cycles=50)
    render_test(make)


def test_playing_uttt_loads_no_companion():
    code = "import sys, algorithms; algorithms.make_policy('az'); print(*sys.modules)"
    loaded = python("-c", code).stdout
    assert "uttt_env.ultimate" in loaded and "companions" not in loaded


def test_tictactoe_has_the_known_numbers_of_games_and_positions():
    @functools.cache
    def games(state):
        return sum(games(state.play(action)) for action in state.legal_actions()) or 1

    assert games(TicTacToe()) == 255_168
    assert games.cache_info().currsize == 5478


def test_tictactoe_agrees_with_open_spiel():
    game, rng = pyspiel.load_game("tic_tac_toe"), np.random.default_rng(0)
    for _ in range(200):
        ours, theirs = TicTacToe(), game.new_initial_state()
        while not theirs.is_terminal():
            assert ours.legal_actions() == theirs.legal_actions()
            theirs.apply_action(action := rng.choice(ours.legal_actions()))
            ours = ours.play(action)
        assert ours.is_over and ours.winner == {1: 0, -1: 1, 0: None}[theirs.returns()[0]]


def test_isolation_agrees_with_a_naive_version():
    pushes = 0
    for state in random_states(Isolation(), 40):
        cells = state.cells()
        expected = isolation_moves(cells, "XO"[state.to_move])
        assert state.legal_actions() == sorted(expected)
        assert state.winner == (None if expected else 1 - state.to_move)
        for action, after in expected.items():
            pushes += cells[action] != "."
            assert state.play(action) == Isolation.from_cells(after, 1 - state.to_move)
    assert pushes > 50


@pytest.mark.parametrize(
    ("row", "can_push"),
    [("X.O....", True), ("X.O#...", False), ("X.....O", False), ("X#O....", False)],
)
def test_a_push_needs_a_clear_run_and_an_open_cell_beyond(row, can_push):
    state = Isolation.from_notation(f"X;{row}" + "/......." * 6)
    assert (row.index("O") in state.legal_actions()) == can_push


@boards
def test_notation_observations_and_pickles_round_trip(kind):
    for state in random_states(kind(), 5):
        assert kind.from_notation(f' "{state.notation().lower()}"\r\n') == state
        assert all(kind.from_observation(state.observe(player)) == state for player in (0, 1))
        assert pickle.loads(pickle.dumps(state)) == state


@boards
def test_symmetries_commute_with_play(kind):
    for state in random_states(kind(), 2):
        for symmetry, moved in enumerate(kind.action_symmetries):
            for action in state.legal_actions()[:3]:
                turned = state.transformed(symmetry).play(moved[action])
                assert turned == state.play(action).transformed(symmetry)


@pytest.mark.parametrize("text", ["c2", "C2", " c 2 ", "2c", "c,2", "'c2'"])
def test_a_move_is_read_as_people_type_it(text):
    assert (TicTacToe.parse_move(text), Isolation.parse_move(text)) == (5, 9)


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        (TicTacToe, "X;X../.../...", "not X's turn"),
        (TicTacToe, "X;XXX/OO./O..", "X has a line"),
        (TicTacToe, "X;...", "3 rows"),
        (Isolation, "O;XX....." + "/......." * 6, "one queen"),
        (Isolation, "O;X#....." + "/......." * 6, "both queens"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(kind, text, cause):
    with pytest.raises(InputError, match=cause):
        kind.from_notation(text)


@boards
def test_a_contradictory_observation_is_refused(kind):
    planes = kind().observe()["observation"]
    planes[1, 1, -1] = 1
    with pytest.raises(InputError, match="contradict"):
        kind.from_observation(planes)


@pytest.mark.parametrize("kind", [TicTacToe, Isolation, Aviary])
@given(at=st.integers(0, 700), cut=st.integers(0, 3), text=st.text("XO#.;/,-019 a²", max_size=3))
def test_a_damaged_position_gives_a_state_or_a_clear_error(kind, at, cut, text):
    whole = list(random_states(kind(), 1))[4].notation()
    at %= len(whole)
    try:
        state = kind.from_notation(whole[:at] + text + whole[at + cut :])
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert kind.from_notation(state.notation()) == state


def test_the_text_shows_coordinates_legal_cells_and_the_last_move():
    state = TicTacToe().play(4).play(2)
    assert state.render_text(2).splitlines() == [
        "   a  b  c",
        "1  +  + (O)",
        "2  +  X  +",
        "3  +  +  +",
        "X to play",
    ]
