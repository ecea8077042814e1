import copy
import math
import time

import numpy as np
import pytest

from algorithms import MinimaxPolicy, make_policy
from algorithms.games import scorers_of
from algorithms.search import alphabeta
from algorithms.search.scorers import SCORE_UNIT, position_key, static_score
from tests.helpers import EXAMPLE, RULE_SETS, random_game, reference
from uttt_env import InputError, State
from uttt_env.kernels.compiler import kernel

SCORER = scorers_of("uttt")["chances"]


@kernel
def score_of(scorer, record):
    return static_score(scorer, record[0])


@kernel
def key_of(record):
    return position_key(record[0])


def plain_alpha_beta(state, depth, alpha=-math.inf, beta=math.inf, ply=0):
    if state.is_over:
        sign = 0 if state.winner is None else 1 if state.winner == state.to_move else -1
        return sign * (alphabeta.WIN - ply)
    if ply == depth:
        return score_of(SCORER, state.record())
    for action in state.legal_actions():
        alpha = max(alpha, -plain_alpha_beta(state.play(action), depth, -beta, -alpha, ply + 1))
        if alpha >= beta:
            break
    return alpha


def as_value(score):
    is_forced = abs(score) > alphabeta.LARGEST_SCORE
    return np.sign(score) if is_forced else 0.999 * math.tanh(score / SCORE_UNIT)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_value_and_move_are_those_of_plain_alpha_beta(rules):
    options = [{}, {"memory": "64K"}, {"table": False}, {"ordering": False}]
    policies = [MinimaxPolicy(5, seed=0, **each) for each in options]
    for seed in range(4):
        for state in random_game(seed, rules)[0][-2:0:-5]:
            score = plain_alpha_beta(state, 5)
            for found in (policy.analyze(state) for policy in policies):
                assert found.value == pytest.approx(as_value(score))
                assert -plain_alpha_beta(state.play(found.action), 5, ply=1) == score


@pytest.mark.bounds
def test_deep_search_gets_every_small_endgame_right():
    policy = MinimaxPolicy(81, seed=0)
    for row in reference("endgames")[:150]:
        state = State.from_notation(row["position"])
        found = policy.analyze(state)
        assert found.value == int(row["value"])
        assert state.move_name(found.action) in row["best_moves"].split()


def test_line_leads_to_the_position_that_was_scored():
    state = State.from_notation(EXAMPLE)
    found = MinimaxPolicy(6, seed=0).analyze(state)
    for action in found.line:
        state = state.play(action)
    assert len(found.line) == 6
    assert found.value == pytest.approx(as_value(score_of(SCORER, state.record())))
    assert found.probabilities[found.action] == found.probabilities.sum() == 1


def test_a_win_at_once_is_preferred_to_a_later_one():
    policy = MinimaxPolicy(7, seed=0)
    games = [random_game(seed)[0] for seed in range(30)]
    for state in (states[-2] for states in games if states[-1].winner is not None):
        assert state.play(policy(state)).winner == state.to_move


def test_ordering_and_table_each_save_nodes():
    def nodes(**options):
        return MinimaxPolicy(8, seed=0, **options).analyze(State.from_notation(EXAMPLE)).nodes

    assert nodes() < nodes(table=False) < nodes(table=False, ordering=False)
    assert nodes() < nodes(ordering=False)


@pytest.mark.bounds
def test_earlier_searches_leave_no_trace_even_when_the_iteration_count_wraps():
    used, states = MinimaxPolicy(6, seed=1), random_game(0)[0][:20]
    used._search.status["iteration"] = 2**16 - 120
    for state in states:
        old, new = used.analyze(state), MinimaxPolicy(6, seed=1).analyze(state)
        assert (old.line, old.nodes) == (new.line, new.nodes)
    assert copy.deepcopy(used)(states[3].observe()) == used(states[3])


def test_the_seed_breaks_ties():
    policy = make_policy("minimax:depth=2,score=none")
    moves = [policy.reset(seed) or policy(State()) for seed in (0, 1, 2, 3, 0)]
    assert len(set(moves)) > 1
    assert moves[0] == moves[-1]


def test_time_limit_stops_a_search_in_mid_depth():
    policy, started = MinimaxPolicy(81, seconds="20ms"), time.perf_counter()
    assert policy(State()) in range(81)
    assert time.perf_counter() - started < 5


def test_a_game_without_scorers_is_searched_with_none(monkeypatch):
    monkeypatch.delattr("algorithms.games.isolation.SCORERS")
    assert list(scorers_of("isolation")) == ["none"]


def test_the_default_key_depends_on_every_byte_of_a_position_and_no_other():
    records = np.eye(12, 11, dtype=np.uint8).view([("cells", np.uint8, (11,))])
    keys = [key_of(record) for record in records]
    assert len(set(keys)) == 12
    assert keys == [key_of(record.copy()) for record in records]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("depth=0", "depth"), ("score=chance", "did you mean 'chances'"), ("memory=3", "memory")],
)
def test_bad_options_are_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_policy(f"minimax:{spec}")
