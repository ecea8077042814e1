"""The pattern network's search, which evaluates all of a leaf's children."""

import math
import multiprocessing
import pickle

import numpy as np
import pytest

from algorithms import AZPolicy, BatchSearch, MinimaxPolicy
from algorithms.networks.checkpoint import Network
from algorithms.networks.evaluator import make_evaluator
from algorithms.policies.mcts import read_analysis
from algorithms.search.all_children import MAX_SOLVER_CELLS, AllChildren, solve
from algorithms.search.corrections import ESTIMATE, SLOTS, find_slots
from algorithms.search.puct import LOST_PRIOR, Settings
from algorithms.search.tree import PROVEN
from tests.algorithms.solvers.exhaustive import endgames, true_value
from tests.algorithms.solvers.test_pruning import key_of
from tests.algorithms.test_az import root_children, searched, write_gumbel_policy
from tests.helpers import DATA, RULE_SETS, random_game, reference, small_network
from uttt_env import InputError, State, States
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.kernels.compiler import kernel
from uttt_env.kernels.intrinsics import scratch

ALL = Settings(AllChildren(), visit_bonus=0.03)


@pytest.fixture(scope="module")
def pattern():
    return make_evaluator(Network.load("packaged"))


@kernel
def slots_of(record, action):
    estimate = scratch(1, ESTIMATE)[0]
    find_slots(estimate, record[0], action)
    return estimate.slots[0], estimate.slots[1], estimate.slots[2], estimate.slots[3]


class NaiveNode:
    """All values are for the player who moved here."""

    def __init__(self, evaluator, settings, state, contempt, corrections, action=0):
        self.evaluator, self.settings, self.state = evaluator, settings, state
        self.contempt, self.visits, self.children = contempt, 0, {}  # the mover's contempt
        (self.logits,), (value,), (draw,) = evaluator.evaluate(state.record())
        self.corrections, self.slots = corrections, list(slots_of(state.record(), action))
        self.estimate = contempt * draw - value
        value -= corrections[self.slots].sum()
        self.mean = self.minimax = -float(value - contempt * min(draw, 1 - abs(value)))

    @property
    def value(self):
        return self.mean + self.settings.expansion.minimax_weight * (self.minimax - self.mean)

    def score(self, child):
        doubt = child.prior * math.sqrt(self.visits) / (1 + child.visits)
        return child.value + self.settings.exploration * doubt

    def learn(self):
        if self.visits.bit_count() == 1:
            error = self.value - self.estimate - self.corrections[self.slots].sum()
            self.corrections[self.slots] += self.settings.expansion.correction_rate * error / 4

    def simulate(self, path):
        if self.children:
            path.append(max(self.children.values(), key=self.score))
            result = -path[-1].simulate(path)
        else:
            self.expand()
            result = -max(child.value for child in self.children.values())
        self.visits += 1
        self.mean += (result - self.mean) / (self.visits + self.settings.expansion.virtual_visits)
        self.minimax = -max(child.value for child in self.children.values())
        return result

    def expand(self):
        settings, weights = self.settings, {}
        for action in self.state.legal_actions():
            after = self.state.play(action), -self.contempt, self.corrections, action
            child = NaiveNode(self.evaluator, settings, *after)
            logit = child.value / settings.expansion.value_temperature
            weights[action] = math.exp(
                logit + settings.expansion.policy_weight * self.logits[action]
            )
            self.children[action] = child
        for action, child in self.children.items():
            child.prior = weights[action] / sum(weights.values())


@pytest.mark.parametrize(
    "settings",
    [ALL, ALL._replace(contempt=0.4, expansion=AllChildren(policy_weight=0.0, minimax_weight=0.9))],
)
def test_the_kernel_builds_the_tree_of_a_naive_search(pattern, settings):
    for state in random_game(0)[0][1:16:3]:
        root = NaiveNode(pattern, settings, state, settings.contempt, np.zeros(SLOTS))
        forest = searched(pattern, [state], 150, settings)
        for _ in range(151):
            root.simulate(path := [])
            for node in path:
                node.learn()
        children = [root.children[action] for action in root_children(forest, "action")]
        assert abs(root_children(forest, "visits") - [each.visits for each in children]).sum() <= 6
        assert root_children(forest, "value") == pytest.approx(
            [c.value for c in children], abs=0.03
        )
        merits = root_children(forest, "value") + 0.03 * np.log1p(root_children(forest, "visits"))
        merits[root_children(forest, "visits") == 0] = -9
        chosen = read_analysis(forest, 0, 81, settings.visit_bonus).action
        assert chosen == root_children(forest, "action")[merits.argmax()]


@pytest.mark.bounds
@pytest.mark.parametrize("hidden", [40, 300])
def test_children_that_are_updated_from_their_parent_equal_fresh_evaluations(hidden):
    evaluator = make_evaluator(small_network("pattern", hidden=hidden))
    for seed, rules in enumerate(RULE_SETS):
        for state in random_game(seed, rules)[0][:-1]:
            forest = searched(evaluator, [state], 0, ALL)
            after = [state.play(action) for action in root_children(forest, "action")]
            is_open = root_children(forest, "status") != PROVEN
            fresh = evaluator.evaluate(State.records(after)[is_open])[1]
            estimates = root_children(forest, "estimate")["value"]
            assert estimates[is_open] == pytest.approx(-fresh, abs=1e-4)


@pytest.mark.bounds
@pytest.mark.parametrize("contempt", [0.0, 0.5, -0.5])
def test_every_proof_equals_the_solved_value(pattern, contempt):
    rows = reference("endgames")
    states = [State.from_notation(row["position"]) for row in rows]
    forest = searched(pattern, states, 1000, ALL._replace(contempt=contempt))
    proven = np.flatnonzero(forest.nodes.status[forest.trees["root"]] == PROVEN)
    assert len(proven) > 100
    for index in proven:
        found = read_analysis(forest, index, 81, ALL.visit_bonus)
        assert found.value == int(rows[index]["value"])
        assert State.move_name(found.action) in rows[index]["best_moves"].split()
        assert found.probabilities.sum() == pytest.approx(1) and found.probabilities.min() >= 0


@kernel
def solved(record, most_cells):
    return solve(record[0], most_cells)


@pytest.mark.bounds
@pytest.mark.parametrize("rules", RULE_SETS)
def test_a_small_endgame_is_solved_as_by_playing_every_line(rules):
    for state in endgames(rules):
        result = {1: state.to_move, 0: DRAW, -1: 1 - state.to_move}[true_value(state)]
        assert solved(state.record(), MAX_SOLVER_CELLS) == result
        assert solved(state.record(), 0) == ONGOING


def expanded_nodes(forest, state):
    """Each node that has children, with its position, by one of the paths to it."""
    nodes, found, waiting = forest.nodes, {}, [(0, state)]
    while waiting:
        node, state = waiting.pop()
        if nodes.child_count[node] and node not in found:
            found[node], first = state, int(nodes.first_child[node])
            below = range(first, first + int(nodes.child_count[node]))
            waiting += [(child, state.play(int(nodes.action[child]))) for child in below]
    return found


@pytest.mark.bounds
@pytest.mark.parametrize("memory", ["256M", "400K"])
def test_a_position_is_expanded_once_also_in_a_tree_that_was_kept_or_pruned(memory):
    policy, state = AZPolicy(1500, contempt=0, memory=memory, seed=0), random_game(1)[0][34]
    (tree,), shared = policy._trees, 0
    tree.symmetry = 0
    for _ in range(4):
        after = state.play(policy(state))
        found, first = expanded_nodes(tree._forest, state), tree._forest.nodes.first_child
        pairs = {(key_of(each.record()), first[node]) for node, each in found.items()}
        assert len(pairs) == len(dict(pairs)) == len({children for _, children in pairs})
        state, shared = after, shared + len(found) - len(pairs)
    assert shared > 10


@pytest.mark.parametrize("rules", RULE_SETS)
def test_every_proven_node_of_an_endgames_tree_has_its_true_value(pattern, rules):
    settings, checked = ALL._replace(expansion=AllChildren(solver_cells=2)), 0
    for state in endgames(rules)[::4]:
        forest = searched(pattern, [state], 2000, settings)
        for node, each in expanded_nodes(forest, state).items():
            if forest.nodes.status[node] == PROVEN:
                assert forest.nodes.value[node] == -true_value(each)
                checked += 1
    assert checked > 100


@pytest.mark.parametrize("rules", RULE_SETS)
def test_a_position_that_the_solver_would_settle_is_played_perfectly_on_any_budget(rules):
    states = endgames(rules, cells=7)
    found = BatchSearch("packaged", 1)(States.of(states))
    for state, action, value in zip(states, found.actions, found.values, strict=True):
        assert value == true_value(state) == -true_value(state.play(action))


def test_a_move_that_another_parent_has_proven_lost_is_not_tried_again(pattern):
    forest = searched(pattern, [random_game(0)[0][10]], 20, ALL)
    nodes = forest.nodes
    chosen = nodes.first_child[0] + nodes.choice[0]
    nodes.status[chosen], nodes.value[chosen], nodes.prior[chosen] = PROVEN, -1, LOST_PRIOR
    visits = nodes.visits[chosen]
    forest.trees["budget"] += 1
    pattern.search(forest, ALL)
    assert nodes.visits[chosen] == visits and nodes.visits[0] == 22


def test_gumbel_search_takes_a_value_of_0_as_it_is(pattern):
    forest = searched(pattern, [State()], 0, settings := ALL._replace(gumbel_moves=8))
    forest.nodes.value[0], forest.nodes.value[1] = -0.5, 0
    write_gumbel_policy(forest, settings, policy := np.empty(81))
    expected = root_children(forest, "prior") * np.exp(50 * root_children(forest, "value") / 2)
    assert policy[root_children(forest, "action")] == pytest.approx(expected / expected.sum(), 1e-3)


def test_a_win_at_once_comes_before_any_other_that_is_certain():
    games = [random_game(seed, "most_boards")[0] for seed in range(200)]
    states = [game[-2] for game in games if game[-1].winner == game[-2].to_move]
    states = States.of(states)
    assert states.play(BatchSearch("packaged", 1)(states).actions).is_over.all()


def test_only_a_pattern_network_expands_all_children_or_scores_for_minimax():
    with pytest.raises(InputError, match="needs a pattern network"):
        AZPolicy(checkpoint="packaged-v1", expand_all=True)
    with pytest.raises(InputError, match="needs a pattern network"):
        MinimaxPolicy(score="network", checkpoint=DATA / "az-run-v3")


def test_minimax_scores_by_the_network(pattern):
    policy = MinimaxPolicy(1, score="network")
    for state in random_game(0)[0][:30]:
        values = -pattern.evaluate(State.records([*map(state.play, state.legal_actions())]))[1]
        assert policy.analyze(state).value == pytest.approx(values.max(), abs=0.003)


def test_a_pickled_policy_holds_the_weights_and_not_the_tables():
    policy = AZPolicy(50, seed=0)
    assert len(data := pickle.dumps(policy)) < 10**6
    assert pickle.loads(data)(State()) == policy(State())


def test_a_policy_is_unpickled_from_memory_that_is_read_only_as_rays_is():
    policy, buffers = AZPolicy(50, seed=0), []
    state = State().play(policy(State()))
    data = pickle.dumps(policy, 5, buffer_callback=buffers.append)
    assert pickle.loads(data, buffers=[bytes(each) for each in buffers])(state) == policy(state)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_policy_with_threads_plays_after_a_fork():
    policy, context = AZPolicy(2000, threads=2, seed=0), multiprocessing.get_context("fork")
    policy(State())
    child = context.Process(target=policy, args=(State(),))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
