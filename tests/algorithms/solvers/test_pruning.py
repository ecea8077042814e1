import itertools

import numpy as np
import pytest

from algorithms.games.uttt.endgame import cells_to_search, facts_of, static_bounds
from algorithms.games.uttt.small_boards import CHANCES, exact_key, kind_of
from tests.algorithms.solvers.exhaustive import endgames, true_value
from tests.helpers import RULE_SETS, random_game
from uttt_env import State
from uttt_env.games.grid import FULL, HAS_LINE
from uttt_env.kernels.compiler import kernel
from uttt_env.ultimate.rules import BOARD_OF, CELL_OF


@kernel
def key_of(record):
    return exact_key(record[0])


@kernel
def first_kinds(records, kinds):
    for index in range(len(records)):
        kinds[index] = kind_of(records[index], 0)


@kernel
def kinds_of(record, kinds):
    for board in range(9):
        kinds[board] = kind_of(record[0], board)


@kernel
def searched_cells(record, board):
    return cells_to_search(record[0], board)


def with_children(states):
    return {*states, *(state.play(action) for state in states for action in state.legal_actions())}


@pytest.mark.parametrize("rules", RULE_SETS)
def test_static_bounds_always_hold_the_true_value(rules):
    states, seen = with_children(endgames(rules)), set()
    assert len(states) > 2000
    for state in states:
        lower, upper = static_bounds(state.record())
        assert lower <= true_value(state) <= upper, state
        seen |= set() if state.is_over else {(lower, upper)}
    assert seen >= {(1, 1), (0, 1), (-1, 0), (-1, 1)}


@pytest.mark.parametrize("rules", RULE_SETS)
def test_positions_with_one_key_have_one_value(rules):
    states, values = with_children(with_children(endgames(rules))), {}
    for state in states:
        assert values.setdefault(key_of(state.record()), true_value(state)) == true_value(state)
    assert len(values) < len(states)


def test_boards_of_one_kind_stay_so_after_any_mark():
    marks = np.array([(x, o) for x in range(512) for o in range(512) if not x & o])
    marks = marks[~HAS_LINE[marks].all(axis=1)]

    def kinds(marks):
        records, found = np.zeros(len(marks), State.start.dtype), np.empty(len(marks), int)
        records["marks"][:, :, 0] = marks
        first_kinds(records, found)
        return found

    def follows_from(kind, trait):
        return len(set(zip(kind, trait, strict=True))) == len(set(kind))

    playable = (FULL & ~marks.sum(axis=1)) * ~HAS_LINE[marks].any(axis=1)
    assert follows_from(kinds(marks), playable + HAS_LINE[marks] @ [512, 1024])
    for cell in 1 << np.arange(9):
        boards = marks[playable & cell != 0]
        for mark in ([cell, 0], [0, cell]):
            assert follows_from(kinds(boards), kinds(boards | mark))


def test_the_key_can_be_read_back_so_it_never_collides():
    count, kinds = len(CHANCES), np.empty(9, int)
    assert 1024 * count**4 <= 2**64
    assert (count // 64 + 1) * 2 * count**4 <= 2**63
    for state in (state for seed in range(5) for state in random_game(seed)[0]):
        kinds_of(state.record(), kinds)
        (low, first), (high, second) = (divmod(word, count**4) for word in key_of(state.record()))
        digits = [word // count**n % count for word in (first, second) for n in (3, 2, 1, 0)]
        assert [*digits, high >> 1 << 6 | low >> 4] == kinds.tolist()
        assert (low & 15, high & 1) == (state.record()["forced"][0], state.to_move)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_moves_said_to_win_or_lose_at_once_do(rules):
    assert any(facts_of(state).losing_moves for state in endgames(rules))
    for state in endgames(rules):
        facts = facts_of(state)
        assert all(true_value(state.play(action)) == 1 for action in facts.losing_moves)
        assert all(true_value(state.play(action)) == -1 for action in facts.winning_moves)


def test_a_move_that_takes_the_threat_away_is_not_dropped():
    rescues = 0
    for state in endgames("standard"):
        facts = facts_of(state)
        for action in set(state.legal_actions()) - {*facts.losing_moves, *facts.winning_moves}:
            child = state.play(action)
            assert child.is_over or static_bounds(child.record())[0] < 1
            target = "abcdefghi".index(state.move_name(action)[1])
            rescues += target in facts.deciding_boards[child.to_move]
    assert rescues > 10


@pytest.mark.parametrize("rules", RULE_SETS)
def test_a_move_that_is_left_out_is_no_better_than_another_in_its_board(rules):
    left_out = 0
    for state in with_children(endgames(rules)):
        for board, actions in itertools.groupby(
            sorted(state.legal_actions(), key=BOARD_OF.__getitem__), BOARD_OF.__getitem__
        ):
            values = {action: -true_value(state.play(action)) for action in actions}
            cells = searched_cells(state.record(), int(board))
            kept = {action for action in values if cells >> int(CELL_OF[action]) & 1}
            assert max(map(values.get, kept)) == max(values.values()), state
            left_out += len(values) - len(kept)
    assert left_out > 500
