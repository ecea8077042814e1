import copy
import pickle
import threading
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from algorithms import make_policy
from tests.helpers import EXAMPLE, RULE_SETS, random_game
from uttt_env import InputError, State

pytestmark = pytest.mark.filterwarnings("ignore:the learner forfeits")


def make(**options):
    return gymnasium.make("uttt_env:UTTT-v0", **options)


def make_vec(num_envs, **options):
    return gymnasium.make_vec("uttt_env:UTTT-v0", num_envs, **options)


def first(observation):
    """Plays the first legal action, for one observation or a stack of them."""
    return observation["action_mask"].argmax(axis=-1)


def last(observation):
    return 80 - observation["action_mask"][::-1].argmax()


class Batched:
    batched = True

    def __init__(self):
        self.sizes = []

    def __call__(self, observations):
        self.sizes.append(len(observations["observation"]))
        return first(observations)


def any_legal(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


def episode(env, **reset):
    observation, terminated, rewards = env.reset(**reset)[0], False, []
    while not terminated:
        observation, reward, terminated, _, _ = env.step(first(observation))
        rewards.append(reward)
    return env.position, rewards


OPPONENTS = {
    "random": lambda: "random",
    "nobody": lambda: None,
    "policy": lambda: make_policy("random"),
    "pool": lambda: ["random", last, Batched(), make_policy("random")],
}


@pytest.mark.parametrize("opponent", OPPONENTS)
def test_the_env_passes_gymnasiums_checks_without_a_complaint(opponent):
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "the learner forfeits")
        check_env(make(opponent=OPPONENTS[opponent]()))


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("winner", [0, 1, None])
def test_a_scripted_game_pays_the_learner_its_own_result_once(seat, winner):
    states, actions = next(
        game for game in map(random_game, range(99)) if game[0][-1].winner == winner
    )
    replies = iter(actions[1 - seat :: 2])
    env = make(opponent=lambda observation: next(replies), seat=seat)
    assert data_equivalence(env.reset()[0], states[seat].observe(seat))
    steps = [env.step(action) for action in actions[seat::2]]
    reward = 0 if winner is None else 1 if winner == seat else -1
    assert [step[1:4] for step in steps] == [(0, False, False)] * (len(steps) - 1) + [
        (reward, True, False)
    ]
    assert data_equivalence(steps[-1][0], states[-1].observe(seat))
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_with_no_opponent_the_caller_plays_both_sides(rules):
    env, rng, states = (
        make_vec(30, opponent=None, rules=rules),
        np.random.default_rng(0),
        [State(rules)] * 30,
    )
    observations, _ = env.reset(seed=0)
    for _ in range(90):
        actions = any_legal(observations["action_mask"], rng)
        observations, rewards, terminated, _, _ = env.step(actions)
        for row, before in enumerate(states):
            states[row] = after = State(rules) if before.is_over else before.play(actions[row])
            assert data_equivalence(
                {key: rows[row] for key, rows in observations.items()}, after.observe()
            )
            assert terminated[row] == after.is_over
            assert rewards[row] == {None: 0, before.to_move: 1}.get(after.winner, -1)


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.bounds
def test_a_batched_opponent_sees_what_a_state_shows(seat):
    def opponent(observations):
        for planes, mask in zip(*observations.values(), strict=True):
            expected = State.from_observation(planes).observe(1 - seat)
            assert data_equivalence({"observation": planes, "action_mask": mask}, expected)
        return first(observations)

    opponent.batched = True
    env, rng = make_vec(4, opponent=opponent, seat=seat, illegal="raise"), np.random.default_rng(0)
    env.reset()
    assert sum(env.step(any_legal(env.action_masks(), rng))[2].sum() for _ in range(45)) >= 4


def test_the_kernels_opponent_plays_every_legal_move_alike():
    env = make_vec(9000, seat=0)
    env.reset(seed=0)
    replies = env.step(np.full(9000, 0))[0]["observation"][..., 1].reshape(9000, 81).sum(axis=0)
    assert np.flatnonzero(replies).tolist() == State().play(0).legal_actions()
    assert replies[replies > 0] == pytest.approx(9000 / 8, rel=0.1)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("opponent", "limit"), [*((name, None) for name in OPPONENTS), ("random", 1), ("pool", 27)]
)
@pytest.mark.bounds
def test_the_vector_env_equals_single_envs(mode, opponent, limit):
    native = make_vec(
        5, opponent=OPPONENTS[opponent](), autoreset_mode=mode, max_episode_steps=limit
    )
    makers = [lambda: make(opponent=OPPONENTS[opponent](), max_episode_steps=limit)] * 5
    singles, rng = (
        gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode),
        np.random.default_rng(0),
    )
    assert native.metadata["autoreset_mode"] is mode
    assert native.observation_space == singles.observation_space
    assert data_equivalence(native.reset(seed=7), singles.reset(seed=7), exact=True)
    episodes = 0
    for _ in range(150):
        actions = any_legal(native.action_masks(), rng)
        actions[rng.random(5) < 0.01] = 0  # seldom legal
        result = native.step(actions)
        assert data_equivalence(result, singles.step(actions), exact=True)
        ended = result[2] | result[3]
        episodes += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            resets = [env.reset(options={"reset_mask": ended}) for env in (native, singles)]
            assert data_equivalence(*resets, exact=True)
    assert episodes >= 10


def test_each_games_members_are_reached_as_in_single_envs():
    def members(envs):
        envs.call("set_opponent", first)
        envs.step(first(envs.reset(seed=0)[0]))
        envs.set_attr("level", [1, 2, 3])
        envs.set_attr("render_mode", "ansi")
        names = "position", "level", "render_mode", "action_space", "observation_space"
        with pytest.raises(AttributeError, match="nothing"):
            envs.get_attr("nothing")
        with pytest.raises(AttributeError, match="position"):
            envs.set_attr("position", State())
        with pytest.raises(ValueError, match="3"):
            envs.set_attr("level", [1, 2])
        masks = [mask.tolist() for mask in envs.call("action_masks")]
        return [*map(envs.get_attr, names), masks, envs.call("render")]

    assert members(make_vec(3)) == members(make_vec(3, vectorization_mode="sync"))


def test_seats_and_members_of_the_pool_are_drawn_evenly():
    planes = make_vec(2000, opponent=[first, last]).reset(seed=0)[0]["observation"]
    assert planes[:, 0, 0, 7].mean() == pytest.approx(0.5, abs=0.04)
    assert planes[:, [0, 8], [0, 8], 1].mean(axis=0) == pytest.approx([0.25, 0.25], abs=0.04)


def test_a_batched_opponent_is_asked_once_a_step():
    opponent = Batched()
    env = make_vec(64, opponent=opponent, seat=1)
    env.step(first(env.reset(seed=0)[0]))
    assert opponent.sizes == [64, 64]


def test_a_new_opponent_takes_over_at_the_next_episode():
    env = make(opponent=first, seat=1)
    observation, _ = env.reset()
    env.set_opponent(last)
    before = env.position.play(first(observation))
    env.step(first(observation))
    assert env.position == before.play(before.legal_actions()[0])
    env.reset()
    assert env.position == State().play(80)


def test_a_seed_fixes_the_episode_whatever_came_before():
    env = make(opponent=make_policy("random"))
    once, other, again = episode(env, seed=1), episode(env), episode(env, seed=1)
    assert once == again != other


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_identically_and_independently(clone):
    env = make_vec(3, opponent=["random", make_policy("random")])
    env.step(first(env.reset(seed=0)[0]))
    trails = [
        [each.step(each.action_masks().argmax(axis=1)) for _ in range(50)]
        for each in (clone(env), env)
    ]
    assert data_equivalence(*trails, exact=True)


def test_the_learner_moves_first_from_a_given_position_unless_given_a_seat():
    env, start = make(opponent=first), State.from_notation(EXAMPLE)
    for seed in range(5):
        env.reset(seed=seed, options={"position": EXAMPLE})
        assert env.position == start
    env.reset(options={"position": EXAMPLE, "seat": 0})
    assert env.position == start.play(start.legal_actions()[0])


@pytest.mark.parametrize("action", [0, -1, 81, 2**40])
def test_an_illegal_action_forfeits_with_a_warning(action):
    env = make(opponent=first, seat=1)
    env.reset()
    with pytest.warns(UserWarning, match="the learner forfeits"):
        observation, *rest = env.step(action)
    assert rest == [-1, True, False, {}]
    assert not observation["action_mask"].any()


def test_an_opponents_illegal_move_forfeits_too():
    env = make(opponent=lambda observation: 40, seat=0)
    env.reset()
    with pytest.warns(UserWarning, match="the opponent forfeits"):
        assert env.step(40)[1:3] == (1, True)


def test_with_raise_an_illegal_action_leaves_every_game_as_it_was():
    env = make_vec(3, seat=0, illegal="raise")
    env.reset()
    with pytest.raises(InputError, match="the learner in game 2"):
        env.step([0, 1, 99])
    assert env.action_masks().all()


def test_after_an_opponent_fails_the_env_must_be_reset():
    env = make_vec(2, opponent=lambda observation: 1 / 0, seat=0)
    env.reset()
    with pytest.raises(ZeroDivisionError):
        env.step([0, 0])
    with pytest.raises(ResetNeeded):
        env.step([1, 1])


def test_stepping_a_game_that_is_not_going_on_is_refused():
    with pytest.raises(ResetNeeded):
        make_vec(2).step([0, 0])
    env = make_vec(2, seat=0, autoreset_mode="disabled")
    env.reset()
    env.step([0, -1])
    with pytest.raises(ResetNeeded, match="game 1"):
        env.step([0, 0])


class Remembering:
    closed = 0
    __call__ = staticmethod(first)

    def __init__(self, held=None):
        self.held = held

    def reset(self, seed):
        pass

    def close(self):
        type(self).closed += 1


def test_closing_releases_the_envs_copies_of_a_policy_and_not_the_original(monkeypatch):
    monkeypatch.setattr(Remembering, "closed", 0)
    env = make_vec(4, opponent=Remembering())
    env.reset()
    env.reset()
    env.close()
    assert Remembering.closed == 4


def test_rendering_marks_the_opponents_reply():
    env = make_vec(2, opponent=first, seat=1, render_mode="ansi")
    env.reset()
    assert env.render() == (State().play(0).render_text(0),) * 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: make(opponent="mcts"), "make_policy"),
        (lambda: make(opponent=[]), "is empty"),
        (lambda: make(opponent=[None]), "not None"),
        (lambda: make(seat=2), "a seat is"),
        (
            lambda: make(opponent=lambda _: -1, seat=1, illegal="raise").reset(),
            "the opponent: action -1",
        ),
        (lambda: make_vec(10**9), "num_envs is from 1"),
        (lambda: make_vec(2, autoreset_mode="samestep"), "did you mean 'same_step'"),
        (lambda: make_vec(2, max_episode_steps=0), "max_episode_steps is a whole number"),
        (lambda: make_vec(2).step([0, [1, 2]]), "an action is an integer"),
        (lambda: make_vec(2).reset(seed=[1]), "one seed or 2"),
        (lambda: make_vec(2).reset(seed=-1), "a seed is"),
        (lambda: make_vec(2).reset(options={"reset_mask": [0, 1]}), "2 booleans"),
        (lambda: make_vec(2).step([0.0, 1.0]), "integer actions"),
        (lambda: make_vec(2).step([0]), r"shape \(2,\)"),
        (lambda: make_vec(2, opponent=Remembering(threading.Lock())).reset(), "its own copy"),
    ],
)
def test_a_mistake_names_its_cause(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
