import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms import AZPolicy, BatchSearch, PatternNet, load_module
from algorithms.networks.torch_io import module_of
from algorithms.search import selection
from tests.helpers import BOARD_GAMES, RULE_SETS, random_game, reference, small_network
from uttt_env import InputError, State, States

GAME = States.of(random_game(0)[0])  # its last position is over
EARLY = GAME[:20]


def uniform(observations):
    actions = observations.shape[1] * observations.shape[2]
    return np.zeros((len(observations), actions)), np.zeros(len(observations))


def assert_same(found, expected):
    np.testing.assert_equal(tuple(found), tuple(expected))


@pytest.mark.bounds
@pytest.mark.parametrize(
    "options",
    [
        {"checkpoint": "packaged"},
        {"checkpoint": "packaged", "expand_all": False, "first_play_reduction": 0.1},
        {"checkpoint": "packaged", "contempt": 0.3, "exploration": 2, "policy_weight": 0.5},
        {"checkpoint": "packaged-v1"},
    ],
)
@settings(max_examples=4)
@given(st.integers(0, 2**32), st.sampled_from(RULE_SETS), st.sampled_from([0, 1, 7, 150]))
def test_each_row_is_the_analysis_of_az(options, seed, rules, simulations):
    states, options = States.of(random_game(seed, rules)[0]), {"contempt": 0} | options
    az = AZPolicy(simulations, **options)
    az._trees[0].symmetry = 0
    found = BatchSearch(options.pop("checkpoint"), 5, **options)(states, simulations=simulations)
    for row, state in enumerate(states[:-1]):
        expected = az.analyze(state)
        assert (found.actions[row], found.visits[row].sum()) == (expected.action, expected.nodes)
        assert found.values[row] == pytest.approx(expected.value, abs=1e-6)
        np.testing.assert_allclose(found.policies[row], expected.probabilities, atol=1e-6)
        np.testing.assert_allclose(found.action_values[row], expected.action_values, atol=1e-6)
    assert not any(array[-1].any() for array in found)


@pytest.mark.parametrize(("game", "rules"), BOARD_GAMES[2:])
@pytest.mark.parametrize(
    "noise", [{"noise_fraction": 0.5, "move_noise": 0.3}, {"search": "gumbel"}]
)
def test_any_function_plays_any_game_with_every_simulation_spent(game, rules, noise):
    search, states = BatchSearch(uniform, 30, **noise), States.start(6, game, rules)
    assert set(search(states.play(search(states).actions)).visits.sum(axis=1)) == {30}
    for step in range(81):
        found = search(states, seed=step)
        assert not found.policies[~states.masks()].any()
        np.testing.assert_allclose(found.policies.sum(axis=1), ~states.is_over, atol=1e-5)
        states = states.play(found.actions)
    assert states.is_over.all() and len(set(states)) > 1


def test_noise_follows_the_seed_and_can_be_left_out():
    noisy = BatchSearch("packaged", 16, noise_fraction=0.25, move_noise=0.1)
    assert_same(noisy(GAME, 1), noisy(GAME, np.int64(1)))
    assert (noisy(GAME, 1).visits != noisy(GAME, 2).visits).any()
    assert_same(noisy(GAME, 1, noise=False), BatchSearch("packaged", 16)(GAME))
    gumbel, starts = BatchSearch("packaged", 16, gumbel_moves=4), States.start(9)
    assert set(np.count_nonzero(gumbel(starts).visits, axis=1)) == {4}
    assert len(set(gumbel(starts).actions)) > 1 == len(set(gumbel(starts, noise=False).actions))


@pytest.mark.parametrize("alpha", [0.003, 0.6, 10])
def test_root_noise_is_numpys_dirichlet(alpha):
    search = BatchSearch(uniform, 0, noise_fraction=1, noise_alpha=alpha)
    ours = search(States.start(4000, "tictactoe"), seed=5).policies
    theirs = np.random.default_rng(0).dirichlet([alpha] * 9, 4000)
    for statistic in np.sort, lambda shares: shares, np.square:
        np.testing.assert_allclose(statistic(ours).mean(0), statistic(theirs).mean(0), atol=0.02)
    assert ours.std() == pytest.approx(theirs.std(), rel=0.03)


def test_gumbel_with_no_simulations_draws_from_the_networks_policy():
    found = BatchSearch("packaged", 0, search="gumbel")(States.start(4000))
    shares = np.bincount(found.actions, minlength=81) / 4000
    np.testing.assert_allclose(shares, found.policies[0], atol=0.025)


def test_noise_never_chooses_a_move_that_was_not_looked_at():
    search = BatchSearch("packaged-v1", 2, move_noise=1)
    assert search(EARLY).visits[np.arange(len(EARLY)), search(EARLY).actions].all()


@pytest.mark.bounds
@pytest.mark.parametrize("network", ["packaged", uniform])
def test_threads_memory_and_copies_change_no_result(network):
    options = {"network": network, "simulations": 20, "noise_fraction": 0.25, "move_noise": 0.1}
    search = BatchSearch(**options)
    expected = search(GAME, 3)
    for other in BatchSearch(**options, threads=3), BatchSearch(**options, memory="100K"):
        assert_same(other(GAME, 3), expected)
    assert_same(pickle.loads(pickle.dumps(search))(GAME, 3), expected)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(search, [GAME] * 8, [3] * 8):
            assert_same(found, expected)


def test_a_module_and_a_function_of_it_search_alike():
    module = module_of(small_network("resnet")).eval()
    wrapped = torch.nn.Sequential(module)  # which is no built-in network

    def function(observations):
        assert observations.dtype == np.float32
        return [each.detach().numpy() for each in module(torch.from_numpy(observations))]

    assert_same(BatchSearch(wrapped, 8)(GAME), BatchSearch(function, 8)(GAME))
    assert_same(BatchSearch(load_module(), 8)(GAME), BatchSearch("packaged", 8)(GAME))


@pytest.mark.parametrize("wrap", [lambda module: module, torch.nn.Sequential])
def test_evaluate_is_the_modules_answer_as_it_was_when_the_search_was_made(wrap):
    module = wrap(PatternNet())
    logits, values, *_ = module(torch.tensor(GAME.observations()).float())
    search = BatchSearch(module, 8)
    assert module.training and all(each.requires_grad for each in module.parameters())
    for weights in module.parameters():
        weights.data += 1
    found = search.evaluate(GAME)
    expected = np.where(GAME.masks(), logits.detach(), -1e9)
    np.testing.assert_allclose(found.logits[:-1], expected[:-1], atol=0.01)
    np.testing.assert_allclose(found.values[:-1], values.detach()[:-1], atol=0.01)
    assert not found.logits[-1].any() and not found.values[-1]


@pytest.mark.parametrize("network", ["packaged", uniform])
@pytest.mark.parametrize("states", [GAME[:0], GAME[-1:]])
def test_a_batch_with_nothing_to_search_gives_zeros(network, states):
    search = BatchSearch(network, 8, noise_fraction=0.25)
    assert_same(search(states).policies, np.zeros((len(states), 81)))
    assert_same(search.evaluate(states).values, np.zeros(len(states)))


def test_as_a_policy_it_takes_one_position_or_many():
    search = BatchSearch("packaged", 8, noise_fraction=1)
    policy, expected = search.as_policy(), search(EARLY, noise=False).actions.tolist()
    stacked = {"observation": EARLY.observations(), "action_mask": EARLY.masks()}
    assert policy(stacked).tolist() == policy(EARLY).tolist() == expected
    assert [policy(state.observe()) for state in EARLY] == expected
    assert policy.analyze(State()).nodes == 8


def test_memory_does_not_grow_with_the_calls_or_with_new_searches():
    def used_after(calls):
        for call in range(calls):
            BatchSearch(uniform, 4, puct_of(1.0))(EARLY[: 1 + call % 20])
        return tracemalloc.get_traced_memory()[0]

    used_after(1)
    compiled = len(selection._COMPILED)
    tracemalloc.start()
    few, many = used_after(20), used_after(200)
    tracemalloc.stop()
    assert many - few < 500_000 and len(selection._COMPILED) == compiled


def puct_of(exploration):
    def select(value, prior, visits, parent_visits):
        return value + exploration * prior * math.sqrt(parent_visits) / (1 + visits)

    return select


@pytest.mark.bounds
@pytest.mark.parametrize("network", ["packaged", "packaged-v1"])
def test_puct_as_a_users_rule_is_the_built_in_search(network):
    found = BatchSearch(network, 100, puct_of(1.5))(GAME)
    expected = BatchSearch(network, 100, exploration=1.5)(GAME)
    assert (found.visits == expected.visits).all(axis=1).mean() > 0.8  # rounding tips some ties
    assert abs(found.visits - expected.visits).sum(axis=1).mean() < 1


def in_turn(value, prior, visits, parent_visits):
    return -visits


@pytest.mark.parametrize("network", ["packaged", uniform])
def test_the_rule_decides_every_visit(network):
    visits = pickle.loads(pickle.dumps(BatchSearch(network, 27, in_turn)))(GAME[1:3]).visits
    assert set(visits[GAME[1:3].masks()]) <= {3, 4}


def test_proofs_hold_under_any_rule():
    rows = reference("endgames")[:40]
    states = States.of(State.from_notation(row["position"]) for row in rows)
    found = BatchSearch("packaged", 3000, in_turn)(states)
    proven = np.flatnonzero(found.visits.sum(axis=1) < 3000)
    assert len(proven) > 20
    for row in proven:
        assert found.values[row] == int(rows[row]["value"])
        assert State.move_name(found.actions[row]) in rows[row]["best_moves"].split()


ARGS, TABLE = SimpleNamespace(sign=-1), [0.5, 1.0]


def signed(number):
    return ARGS.sign * TABLE[1] * number


def test_a_rule_has_its_helpers_and_constants_as_they_are_when_the_search_is_made(monkeypatch):
    def moves_tried():
        search = BatchSearch(uniform, 8, lambda value, prior, visits, total: signed(visits))
        return np.count_nonzero(search(GAME[:1]).visits)

    assert moves_tried() == 8
    monkeypatch.setattr(ARGS, "sign", 1)
    assert moves_tried() == 1


def endless(value, prior, visits, parent_visits):
    return endless(value, prior, visits, parent_visits)


@pytest.mark.parametrize(
    ("select", "message"),
    [
        (lambda v, p, n, total: math.nan, r"test_batch_search.py, line \d+.*visits=0.* gave nan"),
        (lambda v, p, n, total: v / n * 0, "visits=0, parent_visits=1 it gave nan"),
        (lambda v, p, n, total: TABLE[int(total)], "parent_visits=2 it raised IndexError"),
        (lambda v, p, n, total: v if n else None, "visits=0.* gave None"),
        (lambda v, p, n, total: torch.tensor(v), "cannot be compiled"),
        (lambda v, p, n, total: v + missing, "cannot be compiled.*'missing' is not defined"),  # noqa: F821
        (lambda v, p: v, r"a plain function of \(value, prior, visits, parent_visits\)"),
        ("puct", "a plain function"),
        (endless, "calls itself"),
    ],
)
def test_a_faulty_rule_gives_one_line_that_names_it(select, message):
    with pytest.raises(InputError, match=message) as caught:
        BatchSearch("packaged", 8, select)(EARLY)
    assert "\n" not in str(caught.value)


def answering(logit=0.0, value=0.0):
    return lambda planes: (np.full((len(planes), 81), logit), np.full(len(planes), value))


def test_a_network_may_mask_with_minus_infinity_and_overshoot_its_values():
    found = BatchSearch(answering(-np.inf, 7.0), 0)(EARLY)
    np.testing.assert_allclose(found.policies * EARLY.masks().sum(1)[:, None], EARLY.masks(), 1e-5)
    assert set(found.values) == {1}


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (answering(logit=np.nan), {}, "logits that are not finite, for X;"),
        (answering(logit=np.inf), {}, "logits that are not finite"),
        (answering(value=-np.inf), {}, "values that are not finite"),
        (lambda planes: uniform(planes)[::-1], {}, r"logits \[batch, 81\].*returned \[20\] and"),
        (lambda planes: uniform(planes[:1]), {}, r"batch of 20 it returned \[1, 81\]"),
        (lambda planes: None, {}, "returned NoneType"),
        (torch.nn.Flatten(), {}, r"returned \[20, 810\]"),
        (PatternNet, {}, r"such as Net\(\)"),
        (3, {}, "a network is a checkpoint"),
        ("nowhere", {}, "no such file"),
        (uniform, {"game": "isolation"}, "plays isolation, but the states are of uttt"),
        ("packaged", {"game": "isolation"}, "plays uttt, not isolation"),
        ("packaged", {"simulations": 10**9}, "too large for the search's memory"),
        (uniform, {"simulations": 10**9, "memory": "1T"}, "too large|this machine's memory"),
        ("packaged", {"simulations": -1}, "greater than or equal to 0"),
        ("packaged", {"explore": 1}, "did you mean 'exploration'"),
        ("packaged", {"first_play_reduction": 0.1}, "only with expand_all=False"),
        (uniform, {"policy_weight": 1}, "only with a pattern network"),
        (uniform, {"noise_alpha": 1}, "only with noise_fraction"),
        (uniform, {"gumbel_moves": 4, "noise_fraction": 0.2}, "only with search='puct'"),
        (uniform, {"search": "puct", "gumbel_scale": 2}, "only with search='gumbel'"),
        (uniform, {"select": in_turn, "exploration": 2}, "not with select"),
    ],
)
def test_a_mistake_names_its_cause(network, options, message):
    with pytest.raises(InputError, match=message):
        BatchSearch(network, **{"simulations": 4} | options)(EARLY)


def test_a_tree_that_outgrows_its_memory_is_an_error_and_no_shorter_search():
    with pytest.raises(InputError, match="too large for the search's memory"):
        BatchSearch(uniform, 100, in_turn, memory="64K")(States.start(1, "isolation"))


def test_a_search_goes_on_after_an_error():
    search = BatchSearch("packaged", 8)
    for mistake, message in [
        (list(EARLY), "takes States"),
        (States.start(1, "tictactoe"), "plays"),
    ]:
        with pytest.raises(InputError, match=message):
            search(mistake)
    with pytest.raises(InputError, match="too large"):
        search(EARLY, simulations=10**8)
    assert_same(search(EARLY), BatchSearch("packaged", 8)(EARLY))
