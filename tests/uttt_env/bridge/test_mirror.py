import asyncio
import contextlib
import copy
import pickle
import time

import pytest

import uttt_env
from tests.helpers import EXAMPLE, random_game
from tests.uttt_env.bridge.mock_backend import Backend
from tests.uttt_env.bridge.tools import (
    Peer,
    drawn_line_then_a_win,
    port_of,
    quick_backend,
    quick_server,
    recorded_actions,
    succeeds_in_a_fork,
)
from uttt_env import InputError
from uttt_env.bridge import ReplayWrapper
from uttt_env.bridge.client.mirror import Mirror
from uttt_env.records import GameRecord

pytestmark = pytest.mark.filterwarnings("error")
GAMES = [random_game(seed)[1] for seed in range(4)]
O_OPENS = uttt_env.State().notation().replace("X", "O")


def mirrored(url, rules="standard", **options):
    return contextlib.closing(ReplayWrapper(uttt_env.env(rules), url, **options))


def run(env, actions, **options):
    env.reset(options=options)
    for action in actions:
        env.step(action)
    while env.agents and env.terminations[env.agent_selection]:
        env.step(None)


def finished(backend):
    return [[action for _, action in moves] for moves, _ in backend.games]


def test_episodes_are_mirrored_whichever_seat_opens():
    with quick_backend() as backend, mirrored(backend.url) as env:
        for actions in GAMES:
            run(env, actions)
        run(env, GAMES[0], position=O_OPENS)
    assert finished(backend) == [*GAMES, GAMES[0]]
    assert [moves[0][0] for moves, _ in backend.games] == [1, 1, 2, 1, 2]
    assert not backend.ignored


def test_a_replay_says_what_the_course_backend_shows_differently():
    o_opens = uttt_env.State.from_notation(O_OPENS)
    with quick_backend() as backend, contextlib.closing(Mirror(backend.url)) as mirror:
        assert "shown swapped" in mirror.replay(GameRecord(o_opens, tuple(GAMES[0])))
        forfeit = GameRecord(uttt_env.State(), (40,), 0, "timeout")
        assert mirror.replay(forfeit) == "the backend cannot show how it ended (timeout, won by X)"


def test_our_own_server_lets_the_episodes_opener_open():
    games = []
    with quick_server(on_game=games.append) as server, mirrored(server.url) as env:
        for position in (O_OPENS, O_OPENS, uttt_env.State().notation()):
            run(env, GAMES[0], position=position)
    assert [game.start.to_move for game in games] == [1, 1, 0]


def test_episodes_reset_halfway_or_forfeited_leave_nothing_behind():
    with quick_backend() as backend, mirrored(backend.url) as env:
        for actions in ([], GAMES[0][:5], GAMES[1], GAMES[0][:1], [], GAMES[2][:-1]):
            run(env, actions)
        with pytest.warns(UserWarning, match="forfeits"):
            run(env, [40, 40])
        run(env, GAMES[3])
    assert finished(backend) == [GAMES[1], GAMES[3]]
    assert not backend.ignored


def test_a_watching_frontend_is_not_displaced():
    with quick_backend() as backend, Peer(backend.url, "frontend") as page:
        with mirrored(backend.url) as env:
            run(env, GAMES[1])
        last = page.receive_until(lambda update: any(update["match_scores"].values()))
    assert last["board"] == (env.unwrapped.position.grid() + 1).tolist()


def test_an_early_end_on_a_drawn_line_is_reported_and_no_move_leaks():
    with quick_backend() as backend, mirrored(backend.url) as env:
        with pytest.warns(UserWarning, match="move 48 'ae', the backend has a draw where the env"):
            run(env, drawn_line_then_a_win())
        assert env.unwrapped.position.winner == 0
        run(env, GAMES[0])
    assert finished(backend) == [recorded_actions("c"), GAMES[0]]
    assert not backend.ignored


@pytest.mark.parametrize(
    ("rules", "actions", "remark"),
    [
        ("backend", recorded_actions("c"), "an unfinished game where the env has a draw"),
        ("standard", drawn_line_then_a_win(), "move 67 .*a draw where the env has a win"),
        ("most_boards", recorded_actions("b"), "a draw where the env has a win for seat 1"),
    ],
)
def test_other_endings_of_the_later_backend_are_reported(rules, actions, remark):
    with quick_backend(is_later_version=True) as backend, mirrored(backend.url, rules) as env:
        with pytest.warns(UserWarning, match=remark):
            run(env, actions)
        run(env, GAMES[1])
    assert finished(backend)[-1] == GAMES[1]


@pytest.mark.parametrize(
    ("fault", "difference"),
    [
        ({"active_macro": [0, 2]}, r"active_macro is \(0, 2\) where the env's is \(1, 1\)"),
        ({"macro_board": [[0, 3, 0]] * 3}, r"macro_board\[0\]\[1\] is 3 where the env's is 0"),
        ({"current_turn": 1}, "current_turn is 1 where the env's is 2"),
    ],
)
def test_a_difference_is_named(fault, difference):
    class Faulty(Backend):
        def fields(self):
            return super().fields() | (fault if self.moves == [(1, 40)] else {})

    with quick_backend(Faulty) as backend, mirrored(backend.url) as env:
        with pytest.raises(RuntimeError, match=f"after move 1 'ee', the backend's {difference}"):
            run(env, [40])
        run(env, GAMES[1])
    assert finished(backend) == [GAMES[1]]


def test_the_last_move_is_checked_by_the_result():
    class Biased(Backend):
        async def finish(self, result):
            await super().finish("Player 1 Wins!")

    wrong = "a win for seat 1 where the env has a win for seat 2"
    with quick_backend(Biased) as backend, mirrored(backend.url) as env:
        run(env, GAMES[1][:-1])
        with pytest.raises(RuntimeError, match=wrong):
            env.step(GAMES[1][-1])


def test_a_custom_start_is_refused():
    refusal = pytest.raises(InputError, match="custom start cannot be mirrored")
    with quick_server() as server, mirrored(server.url) as env, refusal:
        env.reset(options={"position": EXAMPLE})


def test_only_this_game_can_be_wrapped():
    with pytest.raises(InputError, match="needs the env"):
        ReplayWrapper(object())


def test_a_restarted_server_is_brought_up_to_date():
    games, first = [], quick_server()
    with mirrored(first.url) as env:
        with first:
            run(env, GAMES[0][:10])
        with quick_server(port=port_of(first), on_game=games.append):
            for action in GAMES[0][10:]:
                env.step(action)
    assert [list(game.actions) for game in games] == [GAMES[0]]


def test_it_works_inside_a_running_event_loop_at_its_pace():
    async def notebook_cell():
        with mirrored(server.url, pace=0.01) as env:
            run(env, GAMES[0])

    games, started = [], time.monotonic()
    with quick_server(on_game=games.append) as server:
        asyncio.run(notebook_cell())
    assert list(games[0].actions) == GAMES[0]
    assert time.monotonic() - started >= 0.01 * (len(GAMES[0]) - 1)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_connected_wrapper_says_why_it_cannot_be_forked_or_copied_and_plays_on():
    def in_the_child():
        for use in (lambda: env.step(GAMES[0][1]), env.reset):
            with pytest.raises(RuntimeError, match="does not survive a fork; close"):
                use()
        env.close()

    games = []
    with quick_server(on_game=games.append) as server, mirrored(server.url) as env:
        run(env, GAMES[0][:1])
        for clone in (copy.deepcopy, pickle.dumps):
            with pytest.raises(TypeError, match="cannot be copied or pickled; close"):
                clone(env)
        assert succeeds_in_a_fork(in_the_child)
        for action in GAMES[0][1:]:
            env.step(action)
        assert [list(game.actions) for game in games] == GAMES[:1]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_wrapper_that_is_not_connected_works_after_a_pickle_or_a_fork():
    games = []
    with quick_server(on_game=games.append) as server, mirrored(server.url) as env:
        with contextlib.closing(pickle.loads(pickle.dumps(env))) as clone:
            run(clone, GAMES[0])
        assert succeeds_in_a_fork(lambda: run(env, GAMES[1]))
    assert [list(game.actions) for game in games] == GAMES[:2]
