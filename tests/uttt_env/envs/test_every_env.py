"""What all the envs do alike."""

import re

import gymnasium
import numpy as np
import pytest

import uttt_env
from tests.helpers import EXAMPLE, ROOT
from uttt_env import InputError
from uttt_env.companions import aviary, isolation, tictactoe


class OneGame:
    """A vector env of one game, stepped as a single env is."""

    def __init__(self):
        self.envs = gymnasium.make_vec("UTTT-v0", 1, opponent=None)
        self.reset, self.unwrapped = self.envs.reset, self

    @property
    def position(self):
        return self.envs.get_attr("position")[0]

    def step(self, action):
        self.envs.step([action])


MAKERS = {
    "aec": uttt_env.env,
    "tictactoe": tictactoe.env,
    "isolation": isolation.env,
    "aviary": aviary.env,
    "single": lambda: gymnasium.make("UTTT-v0", opponent=None),
    "vector": OneGame,
}
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=MAKERS)
def env(request):
    made = MAKERS[request.param]()
    made.reset(seed=0)
    return made


def test_an_integer_of_any_kind_or_an_array_of_one_plays(env):
    for kind in (int, np.uint8, np.array, lambda action: np.array([action])):
        before = env.unwrapped.position
        env.step(kind(action := before.legal_actions()[0]))
        assert env.unwrapped.position == before.play(action)


def test_what_is_no_action_raises_and_the_game_goes_on(env):
    before = env.unwrapped.position
    action = before.legal_actions()[1]
    numbers = float(action), np.float32(action), np.array([action], float), np.array([action] * 2)
    for junk in (*numbers, None, True, str(action), np.array([], int)):
        with pytest.raises(InputError, match="integer"):
            env.step(junk)
    env.step(action)
    assert env.unwrapped.position == before.play(action)


def test_a_misspelt_reset_option_gets_a_warning(env):
    with pytest.warns(UserWarning, match="unknown option 'positon'; did you mean 'position'"):
        env.reset(options={"positon": EXAMPLE})


@pytest.mark.parametrize("page", ["environments.md", "gymnasium.md"])
def test_the_manuals_first_example_repeats_under_its_seed(page):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)[1]
    exec(code, first := {})
    exec(code, second := {})
    assert first["env"].unwrapped.position == second["env"].unwrapped.position
