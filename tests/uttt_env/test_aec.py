import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test

import uttt_env
from tests.helpers import EXAMPLE, RULE_SETS, random_game


def play_through(env, actions):
    """What each agent is paid, as `last` reports it."""
    paid, remaining = {agent: [] for agent in env.agents}, iter(actions)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        paid[agent] += [reward] if reward else []
        assert not truncated
        assert observation["action_mask"].any() != terminated
        env.step(None if terminated else next(remaining))
    return paid


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rules", RULE_SETS)
def test_pettingzoo_accepts_the_env(rules):
    api_test(uttt_env.env(rules), num_cycles=200)
    seed_test(lambda: uttt_env.env(rules))


def test_pettingzoo_accepts_the_rendering(capsys):
    render_test(uttt_env.env)
    assert "X to play in any open board" in capsys.readouterr().out


def test_the_env_is_registered():
    assert isinstance(
        pettingzoo.make("aec", "uttt/ultimate_tictactoe-v0").unwrapped, uttt_env.raw_env
    )


@pytest.mark.parametrize(
    ("winner", "expected"), [(0, ([1], [-1])), (1, ([-1], [1])), (None, ([], []))]
)
def test_each_side_is_paid_its_own_result_once(winner, expected):
    games = map(random_game, range(100))
    actions = next(actions for states, actions in games if states[-1].winner == winner)
    env = uttt_env.env()
    env.reset()
    assert tuple(play_through(env, map(np.array, actions)).values()) == expected


def test_an_illegal_action_forfeits_with_a_warning():
    env = uttt_env.env()
    env.reset()
    with pytest.warns(UserWarning, match="player_1 forfeits"):
        assert play_through(env, [40, 40]) == {"player_0": [1], "player_1": [-1]}


def test_raising_on_an_illegal_action_leaves_the_game_as_it_was():
    env = uttt_env.env(illegal="raise")
    env.reset(options={"position": EXAMPLE})
    with pytest.raises(ValueError, match="must play in board a"):
        env.step(80)
    assert (env.agent_selection, env.unwrapped.position.notation()) == ("player_1", EXAMPLE)
    assert not any(env.terminations.values())


def test_the_waiting_agent_sees_the_whole_state_and_no_moves():
    env = uttt_env.env("most_boards")
    env.reset(options={"position": EXAMPLE})
    seen = env.observe("player_0")
    assert seen["action_mask"].dtype == np.int8 and not seen["action_mask"].any()
    assert uttt_env.State.from_observation(seen) == env.position
    assert env.position.rules == "most_boards"
    assert env.state_space.contains(env.state())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_identically_and_independently(clone):
    states, actions = random_game(5)
    env = uttt_env.env()
    env.reset()
    for action in actions[:20]:
        env.step(action)
    twin = clone(env)
    paid = play_through(twin, actions[20:])
    assert (env.position, twin.position) == (states[20], states[-1])
    assert play_through(env, actions[20:]) == paid


def test_misuse_is_named():
    env = uttt_env.env()
    for call in (env.last, env.agent_iter, lambda: env.step(0)):
        with pytest.raises(RuntimeError, match="reset"):
            call()
    with pytest.raises(ValueError, match="already over"):
        env.reset(options={"position": random_game(0)[0][-1]})
    for options in ({"rules": "standart"}, {"illegal": "ignore"}, {"render_mode": "3d"}):
        with pytest.raises(ValueError, match="unknown"):
            uttt_env.env(**options)


def test_renderings_show_the_last_move_and_the_legal_ones():
    text, picture = (uttt_env.env(render_mode=mode) for mode in ("ansi", "rgb_array"))
    for env in (text, picture):
        env.reset()
        env.step(10)
    assert text.render().splitlines()[2] == "| . (X) . | .  .  . | .  .  . |"
    assert text.render().splitlines()[6] == "| .  .  . | d  e  f | .  .  . |"
    pixels = picture.render()
    assert (pixels.shape, pixels.dtype) == ((464, 464, 3), np.uint8)
    assert pixels[232, 232].tolist() != pixels[440, 440].tolist() == [255, 255, 255]


@pytest.mark.filterwarnings("ignore:.*forfeits")
@pytest.mark.parametrize("actions", [random_game(0)[1], random_game(1)[1], [40, 40], [40, 30, 30]])
def test_the_agent_after_the_last_mover_is_selected_however_a_game_ends(actions):
    env = uttt_env.env()
    env.reset()
    for action in actions:
        mover = env.agent_selection
        env.step(action)
    assert all(env.terminations.values()) and env.agent_selection != mover
