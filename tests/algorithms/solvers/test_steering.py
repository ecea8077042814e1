"""The cost model and the network choose the order of the work, and never its result."""

import numpy as np
import pytest

from algorithms import solve
from algorithms.networks.pattern import bake
from algorithms.search.budget import Budget
from algorithms.solvers import costs, expansion
from algorithms.solvers.expansion import Question, new_question
from algorithms.solvers.provers import DepthFirst
from algorithms.solvers.table import new_table
from algorithms.solvers.value import find_value
from tests.algorithms.solvers.exhaustive import endgames, true_value
from tests.helpers import RULE_SETS, reference, small_network
from uttt_env import State
from uttt_env.kernels.compiler import kernel

DEEP = [row for row in reference("deep") if row["set"] == "tuning" and row["ply"] == "36"]


def solved(state, question):
    *_, found = find_value(state, DepthFirst(), question, Budget(), 0.0)
    return found


def random_heads(scale):
    numbers = np.random.default_rng(0).normal(0, scale, costs.HEADS * costs.HEAD.itemsize // 4)
    return numbers.astype(np.float32).view(costs.HEAD)


@kernel
def predicted(heads, inputs):
    return costs.predict(heads[1], inputs)


def test_the_cost_model_equals_its_matrices():
    heads, inputs = random_heads(1), np.random.default_rng(1).normal(size=costs.INPUTS).astype("f")
    first, first_bias, second, second_bias = heads[1].item()
    units = (inputs @ first.reshape(costs.INPUTS, -1) + first_bias).clip(min=0)
    expected = second.reshape(costs.OUTPUTS, -1) @ units + second_bias[: costs.OUTPUTS]
    assert predicted(heads, inputs) == pytest.approx(expected, rel=1e-4)


@pytest.mark.bounds
@pytest.mark.parametrize("rules", RULE_SETS)
@pytest.mark.parametrize("scale", [0, 0.3, 1e6])
def test_nonsense_from_both_changes_no_verdict(rules, scale):
    model = costs.packaged_costs()._replace(heads=random_heads(scale))
    question = Question(0, new_table(2**12), 0.25, model, bake(small_network("pattern")), 0, 3)
    for state in endgames(rules)[::3]:
        found = solved(state, question)
        assert found.value == true_value(state) == -true_value(state.play(found.action)), state


def test_deeper_positions_get_the_recorded_values_in_far_fewer_nodes():
    found = [
        solve(State.from_notation(row["position"], rules=row["rules"]), table_mem="8M")
        for row in DEEP
    ]
    assert [each.value for each in found] == [int(row["value"]) for row in DEEP]
    assert sum(each.nodes for each in found) < 0.6 * sum(int(row["first_nodes"]) for row in DEEP)


@pytest.mark.parametrize("cells", [0, 81], ids=["proof numbers", "alpha-beta"])
def test_either_search_alone_gives_the_value(cells):
    for row in DEEP[::4]:
        state = State.from_notation(row["position"], rules=row["rules"])
        question = new_question(state, new_table(2**22))._replace(alpha_beta_cells=cells)
        assert solved(state, question).value == int(row["value"])


def test_a_lost_position_is_asked_about_the_winner_first():
    lost, seen = [row for row in DEEP if row["value"] == "-1"], set()
    for row in lost:
        state = State.from_notation(row["position"], rules=row["rules"])
        solve(state, table_mem="8M", progress=lambda known, at=state: seen.add((at, known.bounds)))
    assert sum(bounds == (-1, 0) for _, bounds in seen) < len(lost) / 2


def test_a_folder_named_like_the_packaged_network_is_not_read(tmp_path, monkeypatch):
    (tmp_path / "packaged").mkdir()
    monkeypatch.chdir(tmp_path)
    expansion._packaged_network.cache_clear()
    assert solve(State(), seconds="10ms").limit == "time"
