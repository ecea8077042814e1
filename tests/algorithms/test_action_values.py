import numpy as np
import pytest

from algorithms import make_policy
from tests.helpers import random_game, reference
from uttt_env import State
from uttt_env.companions.aviary import Aviary


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spec", ["mcts", "heuristic", "az", "az:checkpoint=packaged-v1"])
def test_a_tree_search_values_the_moves_that_it_looked_at(spec, seed):
    state = random_game(seed)[0][12]
    analysis = make_policy(spec, seed).analyze(state)
    valued = set(np.flatnonzero(~np.isnan(analysis.action_values)))
    assert set(np.flatnonzero(analysis.probabilities)) <= valued <= set(state.legal_actions())
    assert analysis.action_values[analysis.action] == pytest.approx(analysis.value)
    assert np.nanmax(abs(analysis.action_values)) <= 1


def test_the_values_are_the_movers_and_rank_solved_moves():
    policy = make_policy("mcts:simulations=20000", 0)
    for row in [row for row in reference("endgames") if row["value"] == "1"][:5]:
        values = policy.analyze(State.from_notation(row["position"])).action_values
        assert State.move_name(np.nanargmax(values)) in row["best_moves"].split()
        assert np.nanmax(values) > 0.8


def test_a_pattern_network_values_every_move_at_once_and_a_short_search_only_some():
    assert not np.isnan(make_policy("az:simulations=1").analyze(State()).action_values).any()
    values = make_policy("mcts:simulations=5").analyze(State()).action_values
    assert 0 < np.isfinite(values).sum() <= 5
    assert make_policy("random").analyze(State()).action_values is None


def test_the_search_of_information_sets_values_its_moves():
    state = Aviary().dealt(0)
    analysis = make_policy("mcts:simulations=50", 0, "aviary").analyze(state)
    assert np.flatnonzero(np.isfinite(analysis.action_values)).tolist() == state.legal_actions()
    assert analysis.action_values[analysis.action] == analysis.value
