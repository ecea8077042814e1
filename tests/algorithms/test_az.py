import functools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from algorithms import AZPolicy, HeuristicPolicy
from algorithms.networks.batched import BatchedEvaluator
from algorithms.networks.checkpoint import Network
from algorithms.networks.compact import CompactEvaluator
from algorithms.networks.evaluator import make_evaluator
from algorithms.networks.presets import ALPHAZERO
from algorithms.policies.az import _pooled_value
from algorithms.policies.mcts import read_analysis
from algorithms.policies.persistent_tree import Opinion
from algorithms.search import gumbel
from algorithms.search.all_children import expands_all
from algorithms.search.one_leaf import OneLeaf
from algorithms.search.puct import Settings
from algorithms.search.tree import PROVEN, capacity_for, new_forest, reset_trees
from tests.helpers import EXAMPLE, RULE_SETS, play_game, random_game, reference, small_network
from tests.naive import has_line
from uttt_env import State, States
from uttt_env.games.operations import DRAW, ONGOING, evident_result
from uttt_env.kernels.compiler import kernel


@functools.cache
def compact():
    return CompactEvaluator(Network.load("packaged-v1"))


class CompactAsModel:
    """The in-kernel network behind the interface of a torch model."""

    def __init__(self, illegal_logit=0):
        self.illegal_logit, self.batches = illegal_logit, []

    def __call__(self, observations):
        states = States.from_observations(observations)
        logits, values, _ = compact().evaluate(states.records())
        self.batches.append(len(states))
        return np.where(states.masks(), logits, self.illegal_logit), values


def searched(evaluator, states, simulations, settings=ALPHAZERO):
    records = State.records(states)
    forest = new_forest(State, len(states), capacity_for(State, simulations), expands_all(settings))
    reset_trees(forest, records, simulations)
    forest.trees["noise"][:, :81] = np.random.default_rng(0).random((len(states), 81))
    evaluator.search(forest, settings)
    return forest


@kernel
def write_gumbel_policy(forest, settings, policy):
    gumbel.write_policy(forest.nodes, 0, settings, policy)


def as_nested(nodes, node):
    first = int(nodes.first_child[node])
    return (
        (nodes.visits[node], nodes.value[node], nodes.status[node]),
        [
            (nodes.action[child], nodes.prior[child], as_nested(nodes, child))
            for child in range(first, first + int(nodes.child_count[node]))
        ],
    )


def root_children(forest, field):
    first = int(forest.nodes.first_child[0])
    return getattr(forest.nodes, field)[first : first + int(forest.nodes.child_count[0])]


class NaiveNode:
    def __init__(self, state, contempt, prior=1.0):
        self.state, self.prior, self.visits, self.mean, self.children = state, prior, 0, 0.0, {}
        self.contempt = contempt  # the mover's
        self.neutral_total = 0.0

    def score(self, child):
        mean = child.mean if child.visits else -self.mean - 0.2
        return mean + 1.4 * child.prior * math.sqrt(self.visits) / (1 + child.visits)

    def simulate(self):
        if self.children:
            value, neutral = -max(self.children.values(), key=self.score).simulate()
        else:
            (logits,), (value,), (draw,) = compact().evaluate(self.state.record())
            legal = self.state.legal_actions()
            value, neutral = -(value - self.contempt * min(draw, 1 - abs(value))), -value
            priors = np.exp(logits[legal]) / np.exp(logits[legal]).sum()
            self.children = {
                a: NaiveNode(self.state.play(a), -self.contempt, p)
                for a, p in zip(legal, priors, strict=True)
            }
        self.visits += 1
        self.mean += (value - self.mean) / self.visits
        self.neutral_total += neutral
        return np.array([value, neutral])


@pytest.mark.parametrize("contempt", [0.0, 0.4])
def test_the_kernel_builds_the_tree_of_a_naive_puct(contempt):
    for state in random_game(0)[0][:15:3]:
        root = NaiveNode(state, contempt)
        forest = searched(compact(), [state], 200, Settings(OneLeaf(0.2), 1.4, contempt=contempt))
        for _ in range(201):
            root.simulate()
        expected = [root.children[action].visits for action in root_children(forest, "action")]
        assert abs(root_children(forest, "visits") - expected).sum() <= 4  # rounding may tip a tie
        assert forest.nodes.value[0] == pytest.approx(root.mean, abs=0.01)
        found = read_analysis(forest, 0, 81)
        best = root.children[found.action]
        assert found.value == pytest.approx(best.neutral_total / best.visits, abs=0.01)


@pytest.mark.bounds
@pytest.mark.parametrize(
    "settings", [ALPHAZERO._replace(noise_fraction=0.25), ALPHAZERO._replace(gumbel_moves=8)]
)
def test_batched_and_in_kernel_searches_build_the_same_trees(settings):
    states = [state for seed in range(10) for state in random_game(seed)[0][:-1]]
    model = CompactAsModel()
    batched = BatchedEvaluator("uttt", model)
    ours, theirs = (searched(each, states, 12, settings) for each in (compact(), batched))
    assert max(model.batches) == len(states)
    for root in ours.trees["root"]:
        assert as_nested(ours.nodes, root) == as_nested(theirs.nodes, root)


@pytest.mark.bounds
def test_one_game_batches_its_leaves_and_takes_back_every_virtual_loss():
    model = CompactAsModel()
    forest = searched(BatchedEvaluator("uttt", model, leaves=8), [State().play(40)], 400)
    nodes = forest.nodes
    assert root_children(forest, "visits").sum() == 400
    assert np.mean(model.batches) > 5
    for child, action in enumerate(root_children(forest, "action"), 1):
        own = -compact().evaluate(State().play(40).play(action).record())[1][0]
        below = slice(nodes.first_child[child], nodes.first_child[child] + nodes.child_count[child])
        if nodes.visits[child]:
            total = own - nodes.value[below] @ nodes.visits[below]
            assert nodes.value[child] == pytest.approx(total / nodes.visits[child], abs=1e-4)


def test_huge_logits_on_illegal_moves_leave_the_priors_alone():
    evaluator = BatchedEvaluator("uttt", CompactAsModel(illegal_logit=1e30))
    wild, sound = (
        searched(each, [State.from_notation(EXAMPLE)], 0) for each in (evaluator, compact())
    )
    assert root_children(wild, "prior").tolist() == root_children(sound, "prior").tolist()
    assert root_children(wild, "prior").sum() == pytest.approx(1)


@pytest.mark.parametrize("contempt", [0.0, 0.5, -0.5])
def test_every_proof_equals_the_solved_value(contempt):
    rows = reference("endgames")
    states = [State.from_notation(row["position"]) for row in rows]
    forest = searched(compact(), states, 2000, ALPHAZERO._replace(contempt=contempt))
    proven = np.flatnonzero(forest.nodes.status[forest.trees["root"]] == PROVEN)
    assert len(proven) > 100
    for index in proven:
        value, found = int(rows[index]["value"]), read_analysis(forest, index, 81)
        assert -forest.nodes.value[forest.trees["root"][index]] == (value or -contempt)
        assert found.value == value
        assert State.move_name(found.action) in rows[index]["best_moves"].split()


def test_contempt_makes_draws_rarer():
    def draws(contempt):
        players = [AZPolicy(100, contempt=contempt, seed=side) for side in (0, 1)]
        ends = []
        for seed in range(60):
            state = random_game(seed)[0][4]
            while not state.is_over:
                state = state.play(players[state.to_move](state))
            ends.append(state.winner)
        return ends.count(None)

    assert draws(0.6) < draws(-0.6) / 2


def checked_visits(nodes, node):
    """A node's visits, once they and those below it are known to add up."""
    first = int(nodes.first_child[node])
    below = sum(checked_visits(nodes, first + n) for n in range(nodes.child_count[node]))
    assert nodes.status[node] == PROVEN or nodes.visits[node] == below + (nodes.visits[node] > 0)
    return int(nodes.visits[node])


@pytest.mark.parametrize("name", ["packaged", "packaged-v1"])
def test_threads_give_the_answer_of_one_symmetry(name):
    together = AZPolicy(500, checkpoint=name, contempt=0, threads=3, seed=0)
    alone = AZPolicy(500, checkpoint=name, contempt=0)
    for state in random_game(3)[0][5:25:4]:
        answers = []
        for tree in together._trees:
            alone._trees[0].symmetry = tree.symmetry
            answers.append(alone.analyze(state))
        found = together.analyze(state)
        assert found.nodes == 1500
        assert (found.value, found.line) in [(each.value, each.line) for each in answers]


def test_threads_pool_their_values_unless_one_has_a_proof():
    def trees(*opinions):
        return [SimpleNamespace(opinion=lambda _, each=each: Opinion(*each)) for each in opinions]

    assert _pooled_value(trees((0.5, 900, False), (-0.3, 100, False)), 0) == pytest.approx(0.3)
    assert _pooled_value(trees((0.5, 900, False), (-1, 3, True)), 0) == -1


@pytest.mark.parametrize("contempt", [0, 0.3])
def test_the_other_sides_tree_is_reused_only_without_contempt(contempt):
    policy = AZPolicy(500, contempt=contempt, seed=0)
    policy(State().play(policy(State())))
    assert (policy._trees[0]._forest.nodes.visits[0] > 501) == (contempt == 0)


@pytest.mark.bounds
@pytest.mark.parametrize(
    "options", [{}, {"threads": 2}, {"memory": "64K"}, {"threads": 2, "memory": "8M"}]
)
def test_small_endgames_are_solved(options):
    with AZPolicy(20_000, seed=1, **options) as policy:
        for row in reference("endgames")[:40]:
            found = policy.analyze(State.from_notation(row["position"]))
            assert State.move_name(found.action) in row["best_moves"].split()
            assert found.value == pytest.approx(int(row["value"]), abs=0.05)


def test_sequential_halving_spends_its_budget_as_the_paper_says():
    forest = searched(compact(), [State()], 48, settings := ALPHAZERO._replace(gumbel_moves=8))
    assert sorted(root_children(forest, "visits"))[-9:] == [0, 2, 2, 2, 2, 6, 6, 14, 14]
    write_gumbel_policy(forest, settings, policy := np.empty(81))
    visits, values, priors = (root_children(forest, name) for name in ("visits", "value", "prior"))
    expected = priors * np.exp((50 + 14) * np.where(visits, values, -forest.nodes.value[0]) / 2)
    np.testing.assert_allclose(
        policy[root_children(forest, "action")], expected / expected.sum(), rtol=1e-3
    )


def test_a_tree_is_reused_only_for_a_position_that_descends_from_it():
    policy = AZPolicy(500, seed=0)

    def root_visits(state):
        policy(state)
        return policy._trees[0]._forest.nodes.visits[0]

    first, second = policy.analyze(State()).line[:2]
    assert root_visits(State()) == 501
    assert root_visits(State().play(first).play(second)) > 501
    assert root_visits(State.from_notation(EXAMPLE)) == 501
    assert root_visits(State()) == 501
    assert root_visits(State("backend").play(first)) == 501


@pytest.mark.bounds
@pytest.mark.parametrize(("name", "little"), [("packaged", "4M"), ("packaged-v1", "512K")])
def test_a_long_think_sheds_lines_to_stay_in_its_memory(name, little):
    small, large = (AZPolicy(30_000, checkpoint=name, memory=m, seed=0) for m in (little, "256M"))
    state = random_game(1)[0][24]
    assert small.analyze(state).nodes == 30_000
    assert small.analyze(state).value == pytest.approx(large.analyze(state).value, abs=0.1)
    assert (
        play_game(AZPolicy(2000, memory="64K", seed=0), HeuristicPolicy(50, seed=0))[1].winner == 0
    )


@pytest.mark.parametrize("name", ["packaged", "packaged-v1"])
def test_no_simulations_gives_the_networks_own_policy(name):
    state = State.from_notation(EXAMPLE)
    policy = AZPolicy(0, checkpoint=name, seed=0)
    (logits,), (value,), _ = make_evaluator(Network.load(name)).evaluate(
        state.transformed(policy._trees[0].symmetry).record()
    )
    found = policy.analyze(state)
    weights = np.exp(logits[State.action_symmetries[policy._trees[0].symmetry]])[
        state.legal_actions()
    ]
    np.testing.assert_allclose(
        found.probabilities[state.legal_actions()], weights / weights.sum(), atol=1e-3
    )
    assert (found.nodes, found.value) == (0, pytest.approx(value, abs=1e-6))


@kernel
def evident(record):
    return evident_result(record[0])


@pytest.mark.parametrize("rules", RULE_SETS)
def test_an_evident_result_is_a_win_in_one_or_a_game_that_nobody_can_win(rules):
    found = set()
    for seed in range(150):
        *states, end = random_game(seed, rules)[0]
        for state in states[-15:]:
            result = evident(state.record())
            wins = any(
                (after := state.play(action)).winner == state.to_move
                and any(has_line(large(after), side) for side in (0, 1))
                for action in state.legal_actions()
            )
            assert (result == state.to_move) == wins
            assert result in (state.to_move, ONGOING) or (result, end.winner) == (DRAW, None)
            found.add(result)
    assert found == {0, 1, ONGOING} | (set() if rules == "most_boards" else {DRAW})


@pytest.mark.parametrize("settings", [ALPHAZERO, ALPHAZERO._replace(gumbel_moves=2)])
def test_one_simulation_finds_a_win_in_one_whatever_the_priors(settings):
    games = [random_game(seed)[0] for seed in range(30)]
    states = [states[-2] for states in games if states[-1].winner is not None]
    forest = searched(CompactEvaluator(small_network()), states, 1, settings)
    for index, state in enumerate(states):
        assert state.play(read_analysis(forest, index, 81).action).winner == state.to_move


def large(state):
    return [{"X": 0, "O": 1}.get(symbol) for symbol in state.notation().split(";")[1]]


def test_the_packaged_weights_have_their_own_settings_wherever_they_are_kept(tmp_path):
    packaged = Network.load("packaged")
    bias = {"results.bias": packaged.tensors["results.bias"] + 1e-3}
    packaged.save(tmp_path / "copy")
    packaged.with_stored(packaged.tensors | bias).save(tmp_path / "changed")

    def shares(checkpoint, **options):
        policy = AZPolicy(300, checkpoint=checkpoint, seed=0, **options)
        return policy.analyze(State.from_notation(EXAMPLE)).probabilities.tolist()

    assert shares(tmp_path / "copy") == shares("packaged", policy_weight=0, contempt=0)
    usual = {"policy_weight": 0.65, "value_temperature": 0.3, "exploration": 0.65, "contempt": 0}
    assert shares(tmp_path / "changed") == shares(tmp_path / "changed", **usual)
    assert shares("packaged") != shares("packaged", **usual)
    assert shares("packaged-v1") == shares("packaged-v1", contempt=0.3)
    assert shares("packaged-v1") != shares("packaged-v1", contempt=0)
