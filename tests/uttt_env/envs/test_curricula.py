import copy
from collections import Counter

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from tests.helpers import EXAMPLE, random_game
from tests.uttt_env.envs.test_gymnasium import any_legal, first, last, make, make_vec
from uttt_env import InputError, State

STARTS = [random_game(0)[0][ply] for ply in (5, 20, 31)]


def late_position(rng):
    return random_game(int(rng.integers(1000)))[0][-int(rng.integers(2, 9))]


def test_each_episode_draws_a_listed_start_and_the_learner_moves_there():
    envs = make_vec(900, start_positions=[STARTS[0].notation(), *STARTS[1:]])
    observations, _ = envs.reset(seed=0)
    counts = Counter(envs.get_attr("position"))
    assert [counts[start] for start in STARTS] == pytest.approx([300] * 3, abs=45)
    assert observations["action_mask"].any(axis=1).all()


def test_autoreset_draws_starts_too_and_they_can_be_replaced():
    envs = make_vec(4, start_positions=EXAMPLE, autoreset_mode="same_step", max_episode_steps=1)
    envs.reset(seed=0)
    for given, expected in [(STARTS[1], STARTS[1]), (lambda rng: STARTS[2], STARTS[2])]:
        envs.call("set_start_positions", given)
        envs.step(envs.action_masks().argmax(axis=1))
        assert set(envs.get_attr("position")) == {expected}
    envs.set_start_positions(None)
    envs.reset(options={"seat": 0})
    assert set(envs.get_attr("position")) == {State()}


def test_a_start_takes_the_envs_rules_and_gives_way_to_the_option():
    env = make(start_positions=STARTS[:1], rules="most_boards", opponent=first, seat=0)
    env.reset()
    start = State.from_notation(STARTS[0].notation(), "most_boards")
    assert env.position == start.play(start.legal_actions()[0])
    env.reset(options={"position": STARTS[1]})
    assert env.position.notation() == STARTS[1].notation()


def test_opponents_are_drawn_by_weight_and_info_names_them():
    envs = make_vec(4000, opponent=[first, "random", last], opponent_weights=[3, 0, 1], seat=1)
    observations, info = envs.reset(seed=0)
    assert np.bincount(info["opponent"]) == pytest.approx([3000, 0, 1000], abs=90)
    assert 1 not in info["opponent"]
    assert np.array_equal(info["opponent"] == 2, observations["observation"][:, 8, 8, 1])


def test_info_follows_the_episode_and_not_the_pool():
    env = make(opponent=[first, last], opponent_weights=[0, 1])
    observation, info = env.reset(seed=0)
    env.set_opponent(first)
    assert info == env.step(first(observation))[4] == {"opponent": 1}
    assert env.reset()[1] == {}
    env.set_opponent([first, last], np.array([1.0, 0.0]))
    assert env.reset()[1] == {"opponent": 0}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("starts", [STARTS, late_position])
def test_the_vector_env_equals_single_envs_under_a_curriculum(mode, starts):
    options = {"opponent": ["random", last], "opponent_weights": [1, 2], "start_positions": starts}
    native, rng = make_vec(4, autoreset_mode=mode, **options), np.random.default_rng(0)
    singles = SyncVectorEnv([lambda: make(**options)] * 4, autoreset_mode=mode)
    assert data_equivalence(native.reset(seed=3), singles.reset(seed=3), exact=True)
    native, episodes = copy.deepcopy(native), 0
    for _ in range(50):
        actions = any_legal(native.action_masks(), rng)
        result = native.step(actions)
        assert data_equivalence(result, singles.step(actions), exact=True)
        episodes += result[2].sum()
        if mode is AutoresetMode.DISABLED and result[2].any():
            resets = [env.reset(options={"reset_mask": result[2]}) for env in (native, singles)]
            assert data_equivalence(*resets, exact=True)
    assert episodes >= 4


@pytest.mark.filterwarnings("ignore:the learner forfeits")
def test_a_sampler_passes_gymnasiums_checks_of_seeding():
    check_env(make(start_positions=late_position))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start_positions": []}, "is empty"),
        ({"start_positions": 7}, "a list or a sampler"),
        ({"start_positions": [EXAMPLE, "nonsense"]}, "start position 'nonsense'"),
        ({"start_positions": [random_game(0)[0][-1]]}, "already over"),
        ({"start_positions": lambda rng: None}, "start position None"),
        ({"opponent": [first, last], "opponent_weights": [1]}, "each of 2"),
        ({"opponent": [first, last], "opponent_weights": ["a", "b"]}, "each of 2"),
        ({"opponent": [first, last], "opponent_weights": [0, 0]}, "not all 0"),
        ({"opponent": [first, last], "opponent_weights": [2, -1]}, "from 0 up"),
        ({"opponent": [first, last], "opponent_weights": [1, np.nan]}, "finite"),
    ],
)
def test_a_mistake_in_a_curriculum_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        make(**options).reset()
