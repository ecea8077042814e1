import pytest

from algorithms import solve
from algorithms.search.budget import Budget
from algorithms.solvers.expansion import new_question
from algorithms.solvers.provers import BestFirst
from algorithms.solvers.solve import ENGINES
from algorithms.solvers.table import new_table
from algorithms.solvers.value import find_value
from tests.algorithms.solvers.exhaustive import endgames, true_value
from tests.helpers import RULE_SETS, random_game, reference
from uttt_env import InputError, State

MIDDLEGAMES = [
    (State.from_notation(row["position"]), int(row["value"])) for row in reference("middlegames")
]
DRAWN, EASY_WIN = MIDDLEGAMES[4][0], MIDDLEGAMES[7][0]


@pytest.mark.parametrize("engine", ENGINES)
def test_reference_endgames_get_their_value_and_a_move_that_keeps_it(engine):
    for row in reference("endgames"):
        state = State.from_notation(row["position"])
        found = solve(state, engine, max_mem="2M", split_threshold=4)
        assert found.value == int(row["value"])
        assert found.bounds == (found.value, found.value)
        assert state.move_name(found.action) in row["best_moves"].split()


@pytest.mark.parametrize("rules", RULE_SETS)
@pytest.mark.parametrize("engine", ["pn", "dfpn", "pn-dfpn"])
def test_solvers_agree_with_exhaustive_search(engine, rules):
    for state in endgames(rules):
        found = solve(state, engine, max_mem="64K", split_threshold=1)
        assert found.value == true_value(state) == -true_value(state.play(found.action)), state


@pytest.mark.parametrize("engine", ["dfpn", "pn-dfpn"])
def test_reference_middlegames_get_their_value_and_a_move_that_keeps_it(engine):
    for state, value in MIDDLEGAMES:
        found = solve(state, engine, threads=2, table_mem="32M")
        assert found.value == value == -solve(state.play(found.action), table_mem="32M").value


@pytest.mark.bounds
def test_a_table_that_is_too_small_costs_only_time():
    small, large = (solve(DRAWN, table_mem=size) for size in ("64K", "32M"))
    assert small.value == large.value == 0
    assert small.nodes > large.nodes


@pytest.mark.parametrize("epsilon", [0, 100])
def test_any_epsilon_gives_the_value(epsilon):
    assert solve(MIDDLEGAMES[6][0], epsilon=epsilon, table_mem="8M").value == 1


@pytest.mark.bounds
def test_many_threads_that_fight_over_a_tiny_table_are_right():
    for row in reference("endgames")[-60:]:
        state, prover = State.from_notation(row["position"]), BestFirst(2**20, 2, threads=6)
        *_, found = find_value(state, prover, new_question(state, new_table(256)), Budget(), 0.0)
        prover.close()
        assert found.value == int(row["value"])
        assert state.move_name(found.action) in row["best_moves"].split()


@pytest.mark.bounds
def test_pn_uses_the_nodes_of_solved_subtrees_again():
    roomy, tight = (solve(EASY_WIN, "pn", max_mem=size) for size in ("64M", "400K"))
    assert (tight.value, tight.nodes) == (1, roomy.nodes)
    assert tight.nodes * 3 * 20 > 400 * 2**10  # three children of 20 bytes a node would not fit


@pytest.mark.parametrize(
    ("engine", "options", "limit"),
    [
        *((engine, {"seconds": "20ms", "threads": 2}, "time") for engine in ENGINES),
        ("pn", {"max_mem": "64K"}, "memory"),
        ("pn-dfpn", {"max_mem": "64K", "threads": 2}, "memory"),
        ("endgame", {}, "nodes"),
    ],
)
def test_at_a_limit_the_value_is_unknown(engine, options, limit):
    found = solve(State(), engine, **options)
    assert (found.value, found.action, found.bounds, found.limit) == (None, None, (-1, 1), limit)
    assert found.nodes > 0


def test_bounds_narrow_as_the_search_goes_on():
    seen = []
    solve(DRAWN, progress=lambda known: seen.append(known.bounds), table_mem="16M")
    first, second, last = dict.fromkeys(seen)
    assert (first, last) == ((-1, 1), (0, 0))
    assert second in [(-1, 0), (0, 1)]


def test_a_finished_game_has_a_value_and_no_move():
    for end in (random_game(seed)[0][-1] for seed in range(8)):
        found = solve(end)
        assert (found.value, found.action) == (true_value(end), None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"engine": "dfnp"}, "did you mean 'dfpn'"),
        ({"state": "X;"}, "needs a uttt_env.State"),
        ({"seconds": -1}, "seconds"),
        ({"epsilon": float("nan")}, "epsilon"),
        ({"table_mem": "1T"}, "this machine's memory"),
        ({"table_mem": "2M", "max_mem": "1M"}, "must fit"),
        ({"engine": "pn", "load_table": "a"}, "pn has no table"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        solve(**{"state": State()} | options)
