import math

import numpy as np
import pytest

from algorithms import MCTSPolicy, make_policy
from algorithms.games import features_of
from algorithms.games.features import MAX_FEATURES
from algorithms.linear import FORMAT, LinearModel
from algorithms.policies.linear import LinearPolicy
from tests.companions import isolation_moves, random_states, territory_lead
from tests.helpers import DATA, EXAMPLE
from uttt_env import InputError, State
from uttt_env.companions.aviary import Aviary
from uttt_env.companions.isolation import Isolation
from uttt_env.companions.tictactoe import TicTacToe

SAMPLE = DATA / "linear" / "uttt-v1.safetensors"
LINES = [set(map(int, line)) for line in "012 345 678 036 147 258 048 246".split()]


def where(grid, symbols):
    return {at for at, held in enumerate(grid) if held in symbols}


def completing(grid, mark):
    """The open places that would give `mark` a line."""
    return {at for at in where(grid, ".") for line in LINES if line - where(grid, mark) == {at}}


class Ultimate:
    """A position as text."""

    def __init__(self, state):
        self.large, self.boards = state.board_results(), state.notation().split(";")[2].split("/")
        self.allowed = {ord(state.move_name(action)[0]) - 97 for action in state.legal_actions()}

    def threats(self, mark):
        return {at for at in where(self.large, ".") if completing(self.boards[at], mark)}

    def keys(self, mark):
        return completing(self.large, mark)

    def lines(self, mark, through=range(9)):
        reach = where(self.large, "." + mark)
        return [line for line in LINES if line <= reach and line & set(through)]

    def is_dead(self, board):
        return not self.lines("X", [board]) + self.lines("O", [board])


def ultimate_move(state, action):
    own, other = "XO"[state.to_move], "OX"[state.to_move]
    board, cell = (ord(letter) - 97 for letter in state.move_name(action))
    after = state.play(action)
    old, new = Ultimate(state), Ultimate(after)
    wins, closed = new.large[board] == own, where(new.large, "XO#")
    threatens = board in new.threats(own) - old.threats(own)
    blocks = board in old.threats(other) - new.threats(other) and not wins
    sent, free = after.forced_board is not None, after.forced_board is None and not after.is_over
    winnable, taken = new.threats(other) & new.allowed, where(old.boards[board], other)
    return {
        "wins_game": after.winner == state.to_move,
        "wins_board": wins,
        "wins_centre_board": wins and board == 4,
        "wins_open_lines": wins * len(new.lines(own, [board])),
        "lines_up_boards": bool(new.keys(own) - old.keys(own)),
        "takes_key_board": board in old.keys(other) & closed,
        "threatens_board": threatens,
        "threatens_game": threatens and board in old.keys(own),
        "blocks_board": blocks,
        "blocks_game": blocks and board in old.keys(other),
        "open_cell_lines": sum(cell in line and not line & taken for line in LINES),
        "plays_dead_board": old.is_dead(board),
        "gives_free_move": free,
        "gives_late_free_move": free * len(closed),
        "gives_board": bool(winnable),
        "gives_second_board": any(line & closed for line in new.lines(other, winnable)),
        "gives_game": bool(winnable & new.keys(other)),
        "sends_to_own_threat": sent and cell in new.threats(own),
        "sends_to_dead_board": sent and new.is_dead(cell),
        "sends_to_empty_board": sent and other not in new.boards[cell],
        "sends_to_centre": sent and cell == 4,
        "sends_to_corner": sent and cell in (0, 2, 6, 8),
        "corners_opponent": sent and where(new.boards[cell], ".") <= closed | new.threats(own),
    }


def ultimate_state(state):
    now, own, other = Ultimate(state), "XO"[state.to_move], "OX"[state.to_move]
    return {
        "constant": 1,
        "board_lead": now.large.count(own) - now.large.count(other),
        "line_lead": len(now.lines(own)) - len(now.lines(other)),
        "key_board_lead": len(now.keys(own)) - len(now.keys(other)),
        "threat_lead": len(now.threats(own)) - len(now.threats(other)),
        "has_free_move": state.forced_board is None,
        "can_win_board": bool(now.threats(own) & now.allowed),
        "can_win_game": any(state.play(a).winner == state.to_move for a in state.legal_actions()),
    }


def tictactoe_move(state, action):
    own, other, after = "XO"[state.to_move], "OX"[state.to_move], state.play(action)
    threats = completing(after.cells(), own)
    replies = [] if after.is_over or len(threats) > 1 else threats or after.legal_actions()
    return {
        "wins": after.winner is not None,
        "blocks": action in completing(state.cells(), other),
        "threatens": bool(threats),
        "forks": len(threats) > 1,
        "allows_fork": any(len(completing(after.play(at).cells(), other)) > 1 for at in replies),
        "centre": action == 4,
        "corner": action in (0, 2, 6, 8),
    }


def isolation_move(state, action):
    own, other, cells = "XO"[state.to_move], "OX"[state.to_move], state.play(action).cells()
    moves, replies = isolation_moves(cells, own), isolation_moves(cells, other)
    return {
        "wins": not replies,
        "own_moves": len(moves),
        "nearly_trapped": len(moves) <= 2,
        "other_moves": len(replies),
        "nearly_traps": len(replies) <= 2,
        "territory_lead": territory_lead(cells, own),
        "pushes": state.cells()[action] == other,
        "can_be_pushed": action in replies,
        "off_centre": abs(action // 7 - 3) + abs(action % 7 - 3),
    }


@pytest.mark.parametrize(
    ("start", "naive", "games"),
    [
        (State(), ultimate_move, 6),
        (TicTacToe(), tictactoe_move, 20),
        (Isolation(), isolation_move, 1),
    ],
    ids=["uttt", "tictactoe", "isolation"],
)
def test_move_features_agree_with_naive_versions(start, naive, games):
    features, seen = features_of(start.game), 0
    for state in (state for state in random_states(start, games) if not state.is_over):
        choice = features.describe(state)
        assert sorted(choice.actions) == state.legal_actions()
        for action, values in zip(choice.actions, choice.moves.tolist(), strict=True):
            assert dict(zip(features.moves, values, strict=True)) == naive(state, action)
        seen += abs(choice.moves).sum(axis=0)
    assert seen.all() and len(seen) <= MAX_FEATURES


def test_state_features_agree_with_a_naive_version():
    features = features_of("uttt")
    for state in (state for state in random_states(State(), 4) if not state.is_over):
        values = features.describe(state).state.tolist()
        assert dict(zip(features.state, values, strict=True)) == ultimate_state(state)


@pytest.mark.parametrize("players", [2, 5])
def test_aviarys_features_need_only_the_observation(players):
    features, seen = features_of("aviary"), 0
    for state in random_states(Aviary(num_players=players), 4):
        if not state.is_over:
            choice = features.describe(state)
            np.testing.assert_equal(features.describe(state.observe()), choice)
            seen += abs(choice.moves).sum(axis=0)
    assert seen.all()


def save(path, weights, game="uttt"):
    names = {"weights": list(weights), "baseline": ["constant"]}
    tensors = {"weights": np.array([*weights.values()], float), "baseline": np.array([0.25])}
    FORMAT.save(path, {"game": game, "names": names}, tensors)
    return path


def test_the_policy_is_a_softmax_of_the_weighted_features(tmp_path):
    path = save(tmp_path / "model", {"centre": math.log(4), "corner": math.log(2)}, "tictactoe")
    policy, expected = LinearPolicy(path, seed=0), np.array([2, 1, 2, 1, 4, 1, 2, 1, 2]) / 16
    found = policy.analyze(TicTacToe())
    assert found.probabilities == pytest.approx(expected) and found.value == 0.25
    played = [policy(TicTacToe()) for _ in range(3000)]
    assert played[0] == found.action
    assert np.bincount(played) / 3000 == pytest.approx(expected, abs=0.025)
    assert LinearPolicy(path, temperature=0).analyze(TicTacToe()).probabilities[4] == 1


def test_the_saved_sample_still_opens_and_prefers_to_win_boards():
    model = LinearModel.load(SAMPLE)
    assert dict(zip(model.features.moves, model.weights, strict=True))["wins_board"] > 1
    state, policy = State.from_notation(EXAMPLE), make_policy(f"linear:checkpoint={SAMPLE}", 0)
    assert policy.analyze(state.observe()).action == policy(state)


def test_playouts_follow_the_checkpoint(tmp_path):
    state = TicTacToe.from_notation("X;XX./OO./...")
    values = []
    for weight in (50, -50):
        path = save(tmp_path / "model", {"wins": weight}, "tictactoe")
        found = (
            MCTSPolicy(1, playout=path, seed=seed, game="tictactoe").analyze(state)
            for seed in range(40)
        )
        values.append({each.value for each in found if each.action > 5})  # moves that ignore c2
    assert values[0] == {-1} and values[1] != {-1}


@pytest.mark.parametrize("spec", ["linear:checkpoint={}", "mcts:playout={}"])
@pytest.mark.parametrize(
    ("weights", "game", "cause"),
    [
        ({"wins_bord": 1}, "uttt", "did you mean 'wins_board'"),
        ({"wins_board": math.nan}, "uttt", "not a number"),
        ({"wins": 1}, "tictactoe", "plays tictactoe, not uttt"),
        ({}, "chess", "unknown game"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path, spec, weights, game, cause):
    with pytest.raises(InputError, match=cause):
        make_policy(spec.format(save(tmp_path / "model", weights, game)))


def test_without_a_checkpoint_the_error_says_how_to_get_one():
    with pytest.raises(InputError, match="train-linear"):
        make_policy("linear")
