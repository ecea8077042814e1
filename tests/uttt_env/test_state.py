import contextlib
import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import EXAMPLE, RULE_SETS, random_game, reference
from uttt_env import InputError, State
from uttt_env.games import board_class

EMPTY = "/".join(["." * 9] * 8)


@given(st.integers(0, 10**6), st.sampled_from(RULE_SETS), st.integers(0, 81))
def test_every_form_of_a_state_reads_back(seed, rules, ply):
    states, _ = random_game(seed, rules)
    state = states[min(ply, len(states) - 1)]
    copies = [
        State.from_notation(state.notation(), rules),
        State.from_observation(state.observe(0)),
        State.from_observation(state.observe(1)["observation"].astype(np.float32)),
        State.from_grid(state.grid(), state.to_move, state.forced_board, rules),
        pickle.loads(pickle.dumps(state)),
        copy.deepcopy(state),
        eval(repr(state)),
    ]
    assert set(copies) == {state}
    assert state.rules == rules


def test_reference_positions_are_written_as_they_are_read():
    for row in reference("endgames") + reference("middlegames"):
        assert State.from_notation(row["position"]).notation() == row["position"]


def test_playing_leaves_the_state_as_it_was():
    state = State()
    assert state.play(40) != state == State()
    assert State("backend") != state
    with pytest.raises(AttributeError):
        state.to_move = 1


def test_moves_are_board_then_cell():
    assert State.parse_move("ae") == State.parse_move(" A e ") == 10
    assert [State.parse_move(State.move_name(action)) for action in range(81)] == list(range(81))


def test_o_may_have_moved_first():
    assert (
        State.from_notation(f"O;.........;........./{EMPTY}").play(0).notation()[:13]
        == "X;@........;O"
    )


@pytest.mark.parametrize(
    "typed",
    [EXAMPLE.lower(), f' "{EXAMPLE}"\r\n', EXAMPLE.replace("/", " /\n"), "\ufeff" + EXAMPLE],
)
def test_a_pasted_position_is_read(typed):
    assert State.from_notation(typed).notation() == EXAMPLE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("O", "put it in quotes"),
        ("x" * 5000, "at most 1000"),
        (f"Z;.........;........./{EMPTY}", "mover"),
        (f"X;.........;{EMPTY}", "9 small boards"),
        (f"X;.........;....?..../{EMPTY}", "board a"),
        (f"X;@@.......;........./{EMPTY}", "only one"),
        (f"X;@........;X......../{EMPTY}", "cannot be X's turn"),
        (f"O;@........;XXX.OO.../{EMPTY}", "won by X"),
        (f"X;#........;........./{EMPTY}", "cells say open"),
        (f"X;X........;XXXOOO.../{EMPTY}", "both players"),
        (f"O;.@.......;X......../{EMPTY}", "no mark in any cell b"),
        (f"O;.........;X......../{EMPTY}", "not free"),
        ("X;XXX......;" + "XXX.OO.../" * 3 + "O......../" * 3 + EMPTY[:29], "ended before"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        State.from_notation(text)


@given(st.integers(0, len(EXAMPLE)), st.integers(0, 3), st.text("XO.@#;/ xé\0", max_size=3))
def test_a_mistyped_position_is_refused_or_sound(at, cut, inserted):
    with contextlib.suppress(InputError):
        state = State.from_notation(EXAMPLE[:at] + inserted + EXAMPLE[at + cut :])
        assert State.from_observation(state.observe()) == state


@pytest.mark.parametrize("action", [-1, 81, 2**70, 0, 80, 1.0, "ab", None, np.array([1, 10])])
def test_an_illegal_action_raises_value_error(action):
    with pytest.raises(ValueError, match=r"action|O must play in board a \(ab ae"):
        State.from_notation(EXAMPLE).play(action)


def test_nothing_can_be_played_after_the_end():
    end = random_game(0)[0][-1]
    assert end.legal_actions() == []
    with pytest.raises(ValueError, match="over"):
        end.play(int(np.argmin(end.grid())))


@pytest.mark.parametrize("plane", range(2, 10))
def test_a_contradictory_observation_is_refused(plane):
    planes = State.from_notation(EXAMPLE).observe()["observation"]
    planes[8, 8, plane] ^= 1
    with pytest.raises(InputError, match="contradicts"):
        State.from_observation(planes)


@pytest.mark.parametrize("given", [None, {}, np.zeros((9, 9)), np.full((9, 9, 10), 0.5)])
def test_something_else_is_not_taken_for_an_observation(given):
    with pytest.raises(InputError, match="an observation holds"):
        State.from_observation(given)


@pytest.mark.parametrize("game", ["uttt", "tictactoe", "isolation"])
def test_a_record_that_holds_no_position_never_reaches_a_kernel(game):
    kind = board_class(game)
    state = kind().play(4)
    good = bytearray(state.record().tobytes())
    assert kind.from_record(good) == kind.from_record(state.record()[0]) == state
    damaged = [good[:at] + b"\xff" + good[at + 1 :] for at in (0, 1, len(good) - 1)]
    for record in (good[:-1], good * 2, bytearray(), np.zeros(3), *damaged):
        with pytest.raises(InputError):
            kind.from_record(record)


def test_records_of_different_games_are_not_mixed():
    with pytest.raises(InputError, match="not all of these are positions of uttt"):
        State.records([State(), board_class("tictactoe")()])
