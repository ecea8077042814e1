import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import BOARD_GAMES, random_game
from uttt_env import InputError, State, States
from uttt_env.companions.aviary import Aviary
from uttt_env.companions.tictactoe import TicTacToe

pytestmark = pytest.mark.bounds
GAME = States.of(random_game(0)[0])


def outcome(state, player):
    return {None: 0, player: 1}.get(state.winner, -1)


@pytest.mark.parametrize(("game", "rules"), BOARD_GAMES)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32), count=st.integers(1, 6))
def test_a_batch_does_what_each_of_its_states_does(game, rules, seed, count):
    states, rng = States.start(count, game, rules), np.random.default_rng(seed)
    singles = [type(states[0])(rules)] * count
    while True:
        players = rng.integers(2, size=count)
        symmetries = rng.integers(len(states.action_symmetries), size=count)
        assert list(states) == singles
        assert States.from_observations(states.observations(players)) == states
        for row, state in enumerate(singles):
            seen, player = state.observe(), players[row]
            assert np.array_equal(states.observations()[row], seen["observation"])
            assert np.array_equal(
                states.observations(players)[row], state.observe(player)["observation"]
            )
            assert np.array_equal(states.masks()[row], seen["action_mask"])
            assert (states.to_move[row], states.is_over[row]) == (state.to_move, state.is_over)
            assert states.outcomes(players)[row] == outcome(state, player)
            assert states.transformed(symmetries)[row] == state.transformed(symmetries[row])
        if states.is_over.all():
            break
        actions = [-5 if state.is_over else rng.choice(state.legal_actions()) for state in singles]
        pairs = zip(singles, actions, strict=True)
        singles = [state if state.is_over else state.play(action) for state, action in pairs]
        states = states.play(actions)


def test_indexing_and_joining_are_those_of_an_array():
    singles, mask = list(GAME), np.arange(len(GAME)) % 3 == 0
    assert (GAME[3], GAME[np.int8(-1)]) == (singles[3], singles[-1])
    assert type(GAME[3]) is State
    assert list(GAME[::-2]) == singles[::-2]
    assert list(GAME[mask]) == singles[::3]
    assert list(GAME[[4, 0, 4]]) == [singles[4], singles[0], singles[4]]
    assert States.concatenate([GAME[:5], GAME[5:]]) == GAME != GAME[1:]
    assert pickle.loads(pickle.dumps(GAME)) == copy.deepcopy(GAME) == GAME
    with pytest.raises(IndexError):
        GAME[len(GAME)]


def test_nothing_that_it_returns_can_change_it():
    states = States.start(2)
    for array in states.to_move, states.is_over, states.records(), states.action_symmetries:
        array.view(np.uint8)[...] = 200
    states.play([0, 1]), states.transformed(1)
    assert list(states) == [State()] * 2
    assert State.action_symmetries.max() == 80


@pytest.mark.parametrize(
    "empty", [States.start(0), States.of([]), GAME[[]], States.concatenate([])]
)
def test_an_empty_batch_gives_empty_results(empty):
    assert empty.play([]).transformed([]).observations().shape == (0, 9, 9, 10)
    assert (empty.masks().shape, empty.outcomes(0).shape) == ((0, 81), (0,))
    assert States.from_observations(empty.observations()) == empty
    assert States.concatenate([empty, States.start(2, "tictactoe")]).game == "tictactoe"


def with_a_stray_mark():
    planes = GAME.observations()
    planes[2, 0, 0, 2] = 1
    return States.from_observations(planes)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: GAME[:2].play([0, 2**40]), r"row 1: action \d+ is not in 0..80"),
        (lambda: GAME[:2].play([-1, 0]), "row 0: action -1"),
        (lambda: States.start(2, "tictactoe").play([0, 9]), "row 1: action 9 is not in 0..8"),
        (lambda: States.start(2).play([0, 0]).play([1, 0]), "row 1: 'aa' is not legal: O must"),
        (lambda: GAME[:2].play([0]), r"of shape \(2,\), not int64 of shape \(1,\)"),
        (lambda: GAME[:2].play([0.0, 1.0]), "integer actions"),
        (lambda: GAME.transformed(8), "symmetry 8 is not in 0..7"),
        (lambda: GAME.transformed([0, 1]), "one for each of"),
        (lambda: GAME.outcomes(-1), "player -1 is not in 0..1"),
        (lambda: GAME.observations(0.5), "one integer"),
        (lambda: GAME[0, 1], "index States with"),
        (lambda: GAME[True], "index States with"),
        (lambda: GAME[np.zeros((2, 2), int)], "index States with"),
        (lambda: States.of([State(), TicTacToe()]), "one game, not tictactoe and uttt"),
        (lambda: States.concatenate([GAME, States.start(1, "isolation")]), "one game"),
        (lambda: States.concatenate(GAME), "a list of States"),
        (lambda: States.of(State()), "a list of a board game's states"),
        (lambda: States.of([Aviary()]), "a board game's states"),
        (lambda: States.start(1, "aviary"), "nothing hidden"),
        (lambda: States.start(-1), "a count is from 0"),
        (lambda: States.start(10**12), "a count is from 0"),
        (lambda: States.start(2.0), "a count is from 0"),
        (lambda: States.from_observations(GAME.observations()[0]), r"\(count, 9, 9, 10\)"),
        (with_a_stray_mark, "row 2: plane 2"),
        (lambda: States([State()]), "States.of"),
    ],
)
def test_a_mistake_names_its_cause(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
