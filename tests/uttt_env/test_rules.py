import collections
import functools
import random

import numpy as np
import pyspiel
import pytest

from tests.helpers import ROOT, RULE_SETS, random_game, reference
from tests.naive import NaiveGame, action_of
from uttt_env import State
from uttt_env.games.operations import ONGOING, legal_moves, play, play_random, random_result
from uttt_env.kernels.compiler import kernel
from uttt_env.kernels.intrinsics import copy_of
from uttt_env.kernels.rng import new_rng


@kernel
def perft(stack, moves, left, counts):
    depth = 0
    left[0] = counts[0] = legal_moves(stack[0], moves[0])
    while depth >= 0:
        if left[depth] == 0 or depth == len(counts) - 1:
            depth -= 1
            continue
        left[depth] -= 1
        stack[depth + 1] = stack[depth]
        play(stack[depth + 1], moves[depth, left[depth]])
        if stack[depth + 1].result == ONGOING:
            depth += 1
            left[depth] = legal_moves(stack[depth], moves[depth])
            counts[depth] += left[depth]


@kernel
def random_successors(record, rng, successors):
    for index in range(len(successors)):
        position = copy_of(record[0])
        play_random(position, rng)
        successors[index] = position


@kernel
def count_random_results(record, rng, games, counts):
    for _ in range(games):
        counts[random_result(copy_of(record[0]), rng)] += 1


@pytest.mark.parametrize("row", reference("perft"), ids=lambda row: row["depth_7"])
def test_move_counts_equal_the_perft_table(row):
    counts = np.zeros(7, np.int64)
    stack = State.from_notation(row["position"]).record().repeat(8)
    perft(stack, np.zeros((8, 81), np.uint8), np.zeros(8, np.int64), counts)
    assert counts.tolist() == [int(row[f"depth_{depth}"]) for depth in range(1, 8)]


@pytest.mark.parametrize("rules", RULE_SETS)
def test_moves_results_and_observations_equal_the_naive_rules(rules):
    for seed in range(25):
        states, actions = random_game(seed, rules)
        naive = NaiveGame(rules)
        for state, action in zip(states, [*actions, None], strict=True):
            assert state.legal_actions() == naive.legal_actions()
            assert state.forced_board == naive.forced
            player = seed % 2
            assert np.array_equal(state.observe(player)["observation"], naive.planes(player))
            if action is not None:
                naive.play(action)
        assert naive.result() == ("drawn" if state.winner is None else state.winner)


def test_games_equal_open_spiel_move_by_move():
    game = pyspiel.load_game("ultimate_tic_tac_toe")
    for seed in range(200):
        states, actions = random_game(seed)
        theirs = game.new_initial_state()
        for state, action in zip(states, actions, strict=False):
            row, col = divmod(action, 9)
            board = row // 3 * 3 + col // 3
            assert theirs.current_player() == state.to_move
            boards = theirs.legal_actions() if state.forced_board is None else [board]
            views = {b: theirs.child(b) if state.forced_board is None else theirs for b in boards}
            legal = [action_of(b, cell) for b in boards for cell in views[b].legal_actions()]
            assert sorted(legal) == state.legal_actions()
            theirs = views[board].child(row % 3 * 3 + col % 3)
        assert theirs.is_terminal()
        assert theirs.returns()[0] == {0: 1, 1: -1, None: 0}[states[-1].winner]


def test_a_line_of_drawn_boards_ends_only_a_backend_game():
    drawn = np.array([[0, 1, 0], [0, 1, 1], [1, 0, 0]])
    grid = np.full((9, 9), -1)
    grid[:3] = np.hstack([drawn, 1 - drawn, drawn])
    grid[0, 0] = -1
    for rules in RULE_SETS:
        after = State.from_grid(grid, 0, 0, rules).play(0)
        assert (after.is_over, after.winner) == (rules == "backend", None)


def test_symmetries_commute_with_play_and_observation():
    moves = State.action_symmetries
    assert len({tuple(row) for row in moves}) == 8
    assert moves[0].tolist() == list(range(81))
    states, actions = random_game(3)
    for symmetry, moved in enumerate(moves):
        image = State()
        for state, action in zip(states[1:], actions, strict=True):
            image = image.play(moved[action])
            assert image == state.transformed(symmetry)


def test_random_moves_are_uniform_over_the_legal_ones():
    states, _ = random_game(1)
    free = [state for state in states[1:-1] if state.forced_board is None]
    for state in [states[0], random.Random(0).choice(states[1:20]), *free[:2]]:
        legal = state.legal_actions()
        successors = np.zeros(400 * len(legal), State.start.dtype)
        random_successors(state.record(), new_rng(0), successors)
        counts = collections.Counter(map(State.from_record, successors))
        assert set(counts) == set(map(state.play, legal))
        assert all(310 < count < 490 for count in counts.values())


@functools.cache
def chances_of_random_play(state):
    if state.is_over:
        return np.eye(3)[2 if state.winner is None else state.winner]
    return np.mean([chances_of_random_play(state.play(a)) for a in state.legal_actions()], axis=0)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_playouts_end_as_often_in_each_result_as_random_play_does(rules):
    for row in reference("endgames")[:4]:
        state, counts = State.from_notation(row["position"], rules), np.zeros(3)
        count_random_results(state.record(), new_rng(0), 40_000, counts)
        np.testing.assert_allclose(counts / 40_000, chances_of_random_play(state), atol=0.01)


@pytest.mark.parametrize("file", ["rules", "observation", "playout"])
def test_a_rule_set_that_a_kernel_does_not_know_fails_loudly(file):
    source = (ROOT / "uttt_env" / "ultimate" / f"{file}.py").read_text()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("uttt_env.ultimate.rules.RULE_SETS", (*State.rule_sets, "misere"))
        with pytest.raises(NotImplementedError, match="do not know the rules misere"):
            exec(source.replace("RULE_SETS = (", 'RULE_SETS = ("misere", '), {})
