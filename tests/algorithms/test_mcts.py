import itertools
import math

import numpy as np
import pytest

from algorithms import HeuristicPolicy, MCTSPolicy, RandomPolicy
from algorithms.games.uttt.heuristic import Weights, play_greedy, score_of
from algorithms.search import uct
from algorithms.search.tree import PATH, new_forest, reset_trees
from tests.helpers import play_game, random_game, reference
from tests.naive import NaiveGame, count_lines
from uttt_env import State
from uttt_env.kernels.compiler import kernel
from uttt_env.kernels.rng import new_rng

YARDSTICKS = [
    "bh hh hd db bb be ec cc cf fb bd da ad dg gg ga",
    "cd de ea af fh hg gb bb bi if fb bh hf fe ec ce",
]


def test_each_simulation_follows_ucb1():
    """Before each one, work out from the tree which path the textbook would take."""
    record, rng, paths = random_game(4)[0][30].record(), new_rng(0), np.empty(1, PATH)
    forest = new_forest(State, 1, 50_000)
    reset_trees(forest, record, 0)
    nodes = forest.nodes
    for _ in range(1500):
        used = forest.trees["free"][0]
        visits, values = nodes.visits[:used].copy(), nodes.value[:used].copy()
        uct.search(forest, paths, 1, 1.3, uct.RandomPlayout(), rng)
        path = paths["nodes"][0, : paths["length"][0]].tolist()
        for parent, child in itertools.pairwise(path):
            first = int(nodes.first_child[parent])
            family = range(first, first + int(nodes.child_count[parent]))
            if child >= used or min(visits[family]) == 0:
                assert child == path[-1] and nodes.visits[child] == 1
                continue
            total = visits[family].sum()
            bound = {n: values[n] + 1.3 * math.sqrt(math.log(total) / visits[n]) for n in family}
            assert bound[child] == pytest.approx(max(bound.values()), rel=1e-4, abs=1e-5)
    assert nodes.visits[0] == 1500


@pytest.mark.parametrize("kind", [MCTSPolicy, HeuristicPolicy])
def test_small_endgames_are_played_perfectly(kind):
    policy = kind(20_000, seed=0)
    for row in reference("endgames")[:25]:
        found = policy.analyze(State.from_notation(row["position"]))
        assert State.move_name(found.action) in row["best_moves"].split()
        assert found.value == pytest.approx(int(row["value"]), abs=0.25)


@pytest.mark.bounds
@pytest.mark.parametrize("kind", [MCTSPolicy, HeuristicPolicy])
def test_a_full_tree_still_beats_random(kind):
    policy, rival = kind(2000, memory="64K", seed=0), RandomPolicy(seed=0)
    assert play_game(policy, rival)[1].winner == 0
    assert play_game(rival, policy)[1].winner == 1


def test_the_yardsticks_do_not_change():
    """Default options are fixed for good: other people's results are measured against them."""
    games = [play_game(kind(seed=0), kind(seed=1))[0] for kind in (MCTSPolicy, HeuristicPolicy)]
    assert [" ".join(map(State.move_name, actions[:16])) for actions in games] == YARDSTICKS


def naive_features(game, me):
    large = game.large()
    small = [board for board, result in zip(game.boards, large, strict=True) if result is None]
    return np.array(
        [
            large.count(me),
            count_lines(large, me, me, None),
            count_lines(large, me, 1 - me, 1 - me),
            large[4] == me,
            large[0:3:2].count(me) + large[6:9:2].count(me),
            sum(board[4] == me for board in small),
            game.forced is None and game.to_move == me,
            sum(count_lines(board, me, me, None) for board in small),
            sum(count_lines(board, me, 1 - me, 1 - me) for board in small),
        ]
    )


def test_the_breakdown_is_each_weight_times_its_naive_feature():
    weights = dict(zip(Weights._fields, range(1, 10), strict=True))
    policy = HeuristicPolicy(**weights)
    for seed in range(5):
        (states, actions), game = random_game(seed), NaiveGame()
        for state, action in zip(states, actions, strict=False):
            lead = naive_features(game, game.to_move) - naive_features(game, 1 - game.to_move)
            assert policy.breakdown(state) == dict(
                zip(weights, lead * np.arange(1, 10), strict=True)
            )
            game.play(action)


@kernel
def greedy_move(weights, record, rng):
    play_greedy(weights, record[0], rng)


def test_the_greedy_move_wins_or_leaves_the_best_score():
    weights = Weights()
    for seed in range(20):
        for state in random_game(seed)[0][:-1]:
            greedy_move(weights, record := state.record(), new_rng(seed))
            options = [state.play(action) for action in state.legal_actions()]
            if any(option.winner is not None for option in options):
                assert State.from_record(record).winner == state.to_move
            elif not any(option.is_over for option in options):
                best = min(score_of(weights, option.record()) for option in options)
                assert score_of(weights, record) == pytest.approx(best)
