import asyncio
import json

import pytest

from algorithms import make_policy
from tests.helpers import random_game
from tests.players import PLAYERS
from uttt_env import InputError, State
from uttt_env.bridge import state_of
from uttt_env.bridge.protocol import empty_board, state_message

STATES = random_game(3, "backend")[0][:-1]


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.chdir(PLAYERS)
    return lambda name, **options: make_policy(f"py:factory=course_agents.{name}", **options)


def fields_of(state):
    message = json.loads(json.dumps(state_message(state)))
    del message["type"]
    return {"player_id": message.pop("current_turn"), **message}


def test_an_agent_is_a_policy_even_while_a_loop_runs(agent):
    async def in_a_notebook():
        return agent("Last")(STATES[5].observe())

    assert list(map(agent("Last"), STATES)) == [state.legal_actions()[-1] for state in STATES]
    assert asyncio.run(in_a_notebook()) == STATES[5].legal_actions()[-1]


def test_an_agent_enters_a_tournament(agent, uttt):
    result = uttt(
        "tournament", "me=py:factory=course_agents.Last", "random", "--games", 2, "--json"
    )
    mine = json.loads(result.out)["players"][0]
    assert (mine["name"], mine["games"], mine["forfeits"]) == ("me", 2, {})


def test_a_policy_plays_the_same_from_inside_an_agent(agent):
    policy = make_policy("minimax:depth=2", seed=0)
    assert list(map(agent("Borrowing"), STATES)) == list(map(policy, STATES))


def test_an_agents_mistakes_are_named(agent):
    with pytest.raises(InputError, match=r"deliberate returned None, not \[x, y\]"):
        agent("Silent")(State())
    with pytest.raises(InputError, match="play only uttt"):
        agent("Last", game="tictactoe")


def test_the_fields_give_the_position_whoever_opened():
    for state in [*STATES, empty_board(1, "backend").play(3).play(1)]:
        assert state_of(**fields_of(state)) == state


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("player_id", None, "player_id is 1 or 2"),
        ("board", [[0] * 9], "board: "),
        ("valid_actions", [[0, 0]], "not the legal moves"),
    ],
)
def test_wrong_fields_are_named(field, value, message):
    with pytest.raises(InputError, match=message):
        state_of(**fields_of(STATES[4]) | {field: value})
