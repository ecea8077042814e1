"""What holds for every policy, and for their spelling."""

import contextlib
import copy
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms import MCTSPolicy, make_policy
from algorithms.options import Bytes, Seconds, parse
from algorithms.policies.registry import PolicySpec
from tests.helpers import EXAMPLE, play_game, random_game
from trainers.evaluation.players import Player
from uttt_env import InputError, State
from uttt_env.games import state_class

SPECS = ["random", "mcts:simulations=60", "heuristic:simulations=60", "az:simulations=60"]


@pytest.mark.parametrize("spec", SPECS)
def test_a_seeded_game_is_the_same_alone_or_after_others(spec):
    fresh, used = make_policy(spec, seed=7), make_policy(spec, seed=1)
    others = []
    for seed in range(4):
        used.reset(seed)
        others.append(tuple(play_game(used, used)[0]))
    used.reset(7)
    assert play_game(used, used) == play_game(fresh, fresh)
    assert len(set(others)) > 1


@pytest.mark.parametrize("spec", SPECS)
def test_analysis_never_changes_later_play(spec):
    plain, curious = make_policy(spec, seed=3), make_policy(spec, seed=3)

    def analyse_and_play(state):
        curious.analyze(state)
        curious.analyze(State.from_notation(EXAMPLE))
        return curious(state.observe())

    assert play_game(analyse_and_play, analyse_and_play) == play_game(plain, plain)


@pytest.mark.parametrize("spec", [*SPECS, "az:simulations=60,checkpoint=packaged-v1"])
def test_an_analysis_is_consistent(spec):
    policy = make_policy(spec, seed=0)
    for state in random_game(2, "most_boards")[0][:-1]:
        found = policy.analyze(state)
        assert type(found.action) is int and found.line[0] == found.action
        assert found.probabilities.sum() == pytest.approx(1)
        assert set(np.flatnonzero(found.probabilities)) <= set(state.legal_actions())
        assert found.probabilities[found.action] > 0
        if spec != "az:simulations=60":  # which chooses by value as well as by visits
            assert found.probabilities[found.action] == found.probabilities.max()
        assert found.value is None if spec == "random" else -1 <= found.value <= 1
        for action in found.line:
            state = state.play(action)


@pytest.mark.parametrize("spec", SPECS)
def test_a_copied_policy_plays_the_same(spec):
    policy = make_policy(spec, seed=0)
    state = State().play(policy(State()))
    twin = copy.deepcopy(policy)
    assert play_game(twin, twin, state) == play_game(policy, policy, state)


@pytest.mark.parametrize("spec", SPECS)
def test_a_finished_game_is_refused(spec):
    with pytest.raises(InputError, match="game is over"):
        make_policy(spec)(random_game(0)[0][-1])


@pytest.mark.parametrize("spec", [*SPECS, "minimax:depth=1"])
def test_what_is_not_one_position_of_its_game_is_refused(spec):
    policy, seen, other = make_policy(spec), State().observe(), state_class("tictactoe")()
    batch = {key: np.stack([value] * 2) for key, value in seen.items()}
    halves = [seen | {key: batch[key]} for key in seen]
    for wrong in (batch, *halves, other, other.observe(), state_class("aviary")().observe()):
        with pytest.raises(InputError):
            policy(wrong)


@pytest.mark.parametrize(
    ("spec", "game"),
    [*((spec, "uttt") for spec in SPECS[1:]), ("minimax", "isolation"), ("mcts", "aviary")],
)
def test_a_mask_that_leaves_moves_out_is_kept_to_or_refused(spec, game):
    start = state_class(game)()
    only = start.legal_actions()[-1]
    seen = start.observe() | {"action_mask": np.arange(start.num_actions) == only}
    assert make_policy("random", game=game)(seen) == only
    with pytest.raises(InputError, match="action_mask is not that of the observation"):
        make_policy(spec, game=game)(seen)


@pytest.mark.parametrize("name", ["mcts", "heuristic", "az"])
def test_a_search_uses_its_time_and_stops_at_the_first_limit(name):
    policy, started = make_policy(f"{name}:seconds=30ms"), time.perf_counter()
    assert policy.analyze(State()).nodes > 0
    assert time.perf_counter() - started >= 0.03
    assert make_policy(f"{name}:seconds=1h,simulations=1e2").analyze(State()).nodes == 100


def test_spellings_are_read_as_people_type_them():
    assert PolicySpec.parse(" AZ: Checkpoint = 'a,b:c=d' , first-play-reduction=0,") == PolicySpec(
        "az", {"checkpoint": "a,b:c=d", "first_play_reduction": "0"}
    )
    assert PolicySpec.parse(r"az:checkpoint=C:\my runs\it's").options == {
        "checkpoint": r"C:\my runs\it's"
    }
    assert [parse(Seconds, text, "t") for text in ("90s", "5 M", "1e-3", 2)] == [90, 300, 0.001, 2]
    assert [parse(Seconds, text, "t") for text in ("1m30s", "1H 2m 3.5s")] == [90, 3723.5]
    assert [parse(Bytes, text, "m") for text in ("512M", "2GiB", "0.5gb")] == [2**29, 2**31, 2**29]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("mtcs", "did you mean 'mcts'"),
        ("mcts:simulatons=5", "did you mean 'simulations'"),
        ("mcts:self=5", "unknown option 'self'"),
        ("mine=mtcs", "did you mean 'mcts'"),
        ("=mcts", "a label is 1 to 60"),
        ("mcts simulations=800", "write name:key=value"),
        ("checkpoint=runs/az", "write name:key=value"),
        ("best.safetensors", "az:checkpoint="),
        ("bot.make", "write py:factory=bot.make$"),
        ("mine=bots/bot.py", "write py:factory=bots/bot.py:NAME$"),
        ("mcts:800", "key=value"),
        ("mcts:simulations=1,000", "key=value"),
        ("mcts:simulations=1,Simulations=2", "twice"),
        ("mcts:simulations=0", "greater than or equal to 1"),
        ("mcts:simulations=1e30", "'simulations' should be"),
        ("mcts:simulations=many", "should be a valid integer, not 'many'"),
        ("mcts:seconds=nan", "should be like"),
        ("mcts:exploration=inf", "finite"),
        ("heuristic:center_board=1", "did you mean 'centre_board'"),
        ("heuristic:bias=2", "less than or equal to 1"),
        ("az:checkpoint=missing", "no such file"),
        ("az:checkpoint='open", "key=value"),
        ("az:device=gpu", "unknown device"),
        ("random:seed=-1", "seed"),
    ],
)
def test_a_wrong_spelling_gets_one_line(spec, cause):
    with pytest.raises(InputError, match=cause) as error:
        make_policy(spec)
    assert "\n" not in str(error.value)


def test_classes_check_their_arguments_too():
    with pytest.raises(InputError, match="'simulations' should be greater"):
        MCTSPolicy(-1)
    with pytest.raises(InputError, match="seed"):
        MCTSPolicy().reset("a")


@given(st.lists(st.sampled_from([*"=,:'\" 1e-.\0", "simulations", "seed", "seconds", "game"])))
def test_any_spelling_gives_a_policy_or_a_clear_error(pieces):
    with contextlib.suppress(InputError):
        assert callable(make_policy("mcts:" + "".join(pieces)))


def test_a_label_names_a_policy_and_changes_nothing_else():
    assert PolicySpec.parse(" My net = az:simulations=5") == PolicySpec(
        "az", {"simulations": "5"}, "My net"
    )
    assert [Player.of(spec).name for spec in ("c=2=mcts", " mcts:seed=1")] == ["c=2", "mcts:seed=1"]
    assert make_policy("mine=random", seed=1)(State()) == make_policy("random", seed=1)(State())


def make_analyst(spec, seed=None):
    return make_policy(PolicySpec.parse(spec).for_study(), seed)


def test_an_analyst_has_no_contempt_unless_it_is_asked_for():
    def shares(make, options):
        policy = make(f"az:checkpoint=packaged-v1,simulations=300{options}", seed=0)
        return policy.analyze(State.from_notation(EXAMPLE)).probabilities.tolist()

    assert shares(make_analyst, "") == shares(make_policy, ",contempt=0")
    assert shares(make_analyst, ",contempt=0.8") == shares(make_policy, ",contempt=0.8")
    assert shares(make_analyst, "") != shares(make_analyst, ",contempt=0.8")
