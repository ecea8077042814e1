import _thread
import asyncio
import contextlib
import json
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from algorithms import make_policy
from tests.uttt_env.bridge.tools import (
    WAIT,
    Peer,
    close_code,
    port_of,
    quick_server,
    recorded_actions,
    scripted,
    succeeds_in_a_fork,
    table,
    until,
)
from trainers.backend import evaluate
from uttt_env import InputError, Policy, State
from uttt_env.bridge.client.mirror import Mirror
from uttt_env.bridge.server import connections
from uttt_env.errors import Failure
from uttt_env.records import GameRecord

X_WINS = recorded_actions("a2")[:17]


def play_out(opener, other, actions=X_WINS):
    """Returns the seat that the opening state named."""
    turns = []
    for number, action in enumerate(actions):
        turns += {opener.receive()["current_turn"], other.receive()["current_turn"]}
        (opener, other)[number % 2].move(action)
    assert opener.receive()["type"] == other.receive()["type"] == "game_over"
    return turns[0]


def test_the_opener_alternates_with_one_state_each_time():
    with table() as (_, one, two):
        assert [play_out(one, two), play_out(two, one), play_out(one, two)] == [1, 2, 1]


def test_moves_sent_in_pauses_never_count():
    with table(start_pause=1, end_pause=1) as (server, one, two):
        one.move(0)
        play_out(one, two)
        with Peer(server.url, "frontend") as page:
            for peer in one, two:
                peer.move(0)
            page.receive_until(lambda update: not any(map(any, update["board"])))
            two.move(0)
        assert play_out(two, one) == 2


def test_a_seat_left_in_a_pause_is_free_at_once_and_the_next_game_starts_once():
    with table(end_pause=0.5) as (server, one, two), Peer(server.url, "frontend") as page:
        play_out(one, two)
        one.socket.close()
        page.receive_until(lambda update: not update["p1_connected"])
        with Peer(server.url, "agent") as newcomer:
            assert (newcomer.seat, play_out(two, newcomer)) == (1, 2)


def test_moves_are_spaced_by_the_move_pause():
    started = time.monotonic()
    with table(move_pause=0.02) as (_, one, two):
        play_out(one, two)
    assert time.monotonic() - started >= 0.02 * len(X_WINS)


def test_a_player_who_never_moves_loses_the_seat():
    games = []
    with table(move_limit=1.5, on_game=games.append) as (server, one, two):
        one.move(40)
        assert close_code(two) == 1008
        with Peer(server.url, "agent") as newcomer:
            assert not any(map(any, newcomer.receive()["board"]))
    assert [(game.ending, game.actions) for game in games] == [("abandoned", (40,))]


def test_other_rules_decide_the_end():
    with table(rules="most_boards") as (server, one, two), Peer(server.url, "frontend") as page:
        play_out(one, two, recorded_actions("b"))
        assert page.receive_until(lambda update: update["match_scores"] == {"1": 1, "2": 0})


def test_a_failure_to_record_does_not_stop_play(caplog):
    with table(on_game=lambda record: 1 // 0) as (_, one, two):
        assert [play_out(one, two), play_out(two, one)] == [1, 2]
    assert "could not be recorded" in caplog.text


def test_every_frontend_gets_every_move_while_one_never_reads(monkeypatch):
    monkeypatch.setattr(connections, "MAX_BACKLOG", 10_000)
    with quick_server() as server, contextlib.ExitStack() as stack:
        pages = [stack.enter_context(Peer(server.url, "frontend")) for _ in range(2)]
        stuck = stack.enter_context(Peer(server.url, "frontend", max_queue=1))
        frontends = server._connections._frontends
        until(lambda: len(frontends) == 3)
        mirror, games = stack.enter_context(contextlib.closing(Mirror(server.url))), 0
        while len(frontends) == 3 and games < 500:
            mirror.replay(GameRecord(State(), tuple(X_WINS)))
            games += 1
            for page in pages:
                marks = []
                while marks[-1:] != [17]:
                    marks.append(np.count_nonzero(page.receive()["board"]))
                assert marks[-18:] == list(range(18))
        assert close_code(stuck) is None


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)
ACTIONS = ["move", "sit", "leave", "analyze", "return", "again", "past_games", "start", "stop"]
REQUESTS = st.fixed_dictionaries(
    {"action": st.sampled_from(ACTIONS) | JSON},
    optional={"client": st.sampled_from(["agent", "frontend"]) | JSON}
    | dict.fromkeys(["x", "y", "name", "seat", "player", "position", "rules", "opener"], JSON),
)
NONSENSE = (
    (REQUESTS | JSON).map(json.dumps) | st.binary() | st.sampled_from(["[" * 9999, "9" * 9999])
)


def test_no_message_crashes_the_server(caplog):
    @settings(max_examples=60)
    @given(st.sampled_from([None, "agent", "viewer"]), st.lists(NONSENSE, min_size=1, max_size=8))
    def send(kind, messages):
        peer = Peer(server.url + "/viewer" * (kind == "viewer"))
        with peer, contextlib.suppress(ConnectionClosed):
            for message in ['{"client": "agent"}'] * (kind == "agent") + messages:
                peer.socket.send(message)

    with quick_server(analyst=make_policy("random")) as server:
        with Peer(server.url, "agent"):
            send()
        until(lambda: server._connections._table.occupants == [None, None])
        with Peer(server.url, "agent") as one, Peer(server.url, "agent") as two:
            assert play_out(one, two) == 1
    assert not caplog.records


def test_a_slow_analyst_holds_up_neither_the_game_nor_the_exit():
    class Stuck(Policy):
        def analyze(self, state):
            started.set()
            released.wait(WAIT)

    started, released = threading.Event(), threading.Event()
    with table(analyst=Stuck()) as (server, one, two), Peer(server.url + "/viewer") as viewer:
        viewer.send(action="analyze", position=State().notation())
        assert started.wait(WAIT)
        assert play_out(one, two) == 1
    assert not server._thread.is_alive()
    released.set()


def test_the_resident_opponent_takes_seat_2_and_outlasts_its_visitors():
    with ThreadPoolExecutor() as pool:
        with quick_server() as server, Peer(server.url + "/viewer") as viewer:
            running = pool.submit(server.run, make_policy("random"), "bot")
            for moves in (2, 81):
                viewer.receive_until(lambda view: view["seats"] == [None, "bot"])
                with Peer(server.url, "agent") as visitor:
                    last = visitor.play(moves)
        assert (last["type"], running.result(WAIT)) == ("game_over", None)


def test_the_resident_opponent_gives_a_newcomer_either_seat():
    with ThreadPoolExecutor() as pool, quick_server() as server:
        pool.submit(server.run, make_policy("random"), "bot")
        with Peer(server.url + "/viewer") as viewer:
            viewer.receive_until(lambda view: view["seats"] == [None, "bot"])
            for seat in (2, 1):
                with Peer(server.url) as visitor:
                    visitor.send(client="agent", seat=seat)
                    visitor.seat = visitor.receive()["player_id"]
                    assert (visitor.seat, visitor.play()["type"]) == (seat, "game_over")
                viewer.receive_until(lambda view: "agent" in view["seats"])
                viewer.receive_until(lambda view: None in view["seats"])


def test_new_players_start_at_nil_while_the_backends_page_keeps_its_total():
    with quick_server() as server:
        for _ in range(2):
            evaluate(scripted(X_WINS), server.url, scripted(X_WINS), games=3, opening=0)
            until(lambda: server._connections._table.occupants == [None, None])
        with Peer(server.url + "/viewer") as viewer, Peer(server.url, "frontend") as page:
            assert viewer.receive()["wins"] == [1, 2]
            assert page.receive()["match_scores"] == {"1": 3, "2": 3}


def test_an_agent_with_one_seat_can_neither_direct_nor_end_a_game():
    with quick_server() as server, Peer(server.url, "agent") as one, Peer(server.url) as two:
        two.send(client="agent", replays=True)
        two.receive()
        two.send(action="start", opener=1, players=["a", "b"])
        two.send(action="stop", ending="timeout", winner=1)
        two.sync()
        assert play_out(one, two) == 1


def test_a_person_who_does_not_return_loses_the_seat(monkeypatch):
    monkeypatch.setattr(connections, "RETURN_TIME", 0.01)
    with quick_server() as server, Peer(server.url + "/viewer") as watcher:
        with Peer(server.url + "/viewer") as person:
            person.send(action="sit", player=0, key="mine")
            watcher.receive_until(lambda view: view["seats"] == ["person", None])
            watcher.send(action="return", key="a guess")
            assert watcher.receive() == {"type": "seat", "player": None}
        watcher.receive_until(lambda view: view["seats"] == [None, None])


def test_the_resident_opponent_has_no_move_limit():
    def slow(observation):
        time.sleep(1.5)
        return observation["action_mask"].argmax()

    with ThreadPoolExecutor() as pool, quick_server(move_limit=1) as server:
        pool.submit(server.run, slow, "bot")
        with Peer(server.url + "/viewer") as viewer:
            viewer.receive_until(lambda view: view["seats"] == [None, "bot"])
        with Peer(server.url, "agent") as visitor:
            visitor.receive()
            visitor.move(40)
            visitor.receive_until(lambda state: sum(map(any, state["board"])) == 2)
            assert close_code(visitor) == 1008


def test_a_resident_opponent_that_crashes_is_reported():
    with ThreadPoolExecutor() as pool, quick_server() as server, Peer(server.url, "agent") as one:
        running = pool.submit(server.run, lambda seen: 1 // 0)
        one.play(moves=0)
        one.move(40)
        assert "failed: ZeroDivisionError" in str(running.exception(WAIT))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"port": 70_000}, "a port is from 0 to 65535"),
        ({"end_pause": -1}, "the end pause is from 0"),
        ({"move_pause": float("nan")}, "the move pause is from 0"),
        ({"rules": "bakend"}, "did you mean 'backend'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        quick_server(**options)


def test_a_port_in_use_is_named():
    with quick_server() as server, pytest.raises(InputError, match="it is in use"):
        quick_server(port=port_of(server))


@pytest.mark.parametrize("move_limit", [0, 600])
def test_an_agent_that_thinks_on_its_event_loop_keeps_its_seat(monkeypatch, move_limit):
    def hasty(*arguments, ping_interval=None, ping_timeout=20, **options):
        """Pings go a thousand times as fast, so 20 seconds are a fiftieth of one."""
        timeout = ping_timeout and ping_timeout / 1000
        return serve(*arguments, ping_interval=0.02, ping_timeout=timeout, **options)

    async def think_then_move(url):
        async with connect(url, proxy=None) as socket:
            await socket.send(json.dumps({"client": "agent"}))
            with Peer(url, "agent") as other:
                other.receive()
                time.sleep(0.15)
                await socket.send(json.dumps({"action": "move", "x": 4, "y": 4}))
                return other.receive(5)["board"][4][4]

    monkeypatch.setattr("uttt_env.bridge.server.server.serve", hasty)
    with quick_server(move_limit=move_limit) as server:
        assert asyncio.run(think_then_move(server.url)) == 1


def test_a_record_has_each_players_thinking_time_and_when_it_ended():
    games, started = [], datetime.now(UTC).replace(microsecond=0)
    with table(on_game=games.append) as (server, one, two), Peer(server.url + "/viewer") as viewer:
        viewer.receive_until(lambda view: view["phase"] == "playing")
        time.sleep(0.05)
        play_out(one, two)
        assert games[0].seconds[0] >= 0.05 and games[0].seconds[1] > 0
        assert started <= datetime.fromisoformat(games[0].details["ended"]) <= datetime.now(UTC)


def test_ctrl_c_stops_a_server_where_no_signal_breaks_a_wait():
    """`interrupt_main` only leaves word for the main thread, as Ctrl-C does on Windows."""
    with quick_server() as server:
        threading.Timer(0.05, _thread.interrupt_main).start()
        (rescue := threading.Timer(WAIT, server.close)).start()
        with pytest.raises(KeyboardInterrupt):
            server.run()
        rescue.cancel()
        with Peer(server.url, "frontend") as page:
            assert page.receive()["type"] == "update"


def test_a_server_says_why_it_cannot_move_to_another_process():
    def in_the_child():
        with server, pytest.raises(Failure, match="in the process that made it"):
            server.run()

    with table() as (server, one, two):
        with pytest.raises(TypeError, match="pass on its url"):
            pickle.dumps(server)
        assert succeeds_in_a_fork(in_the_child)
        assert play_out(one, two) == 1
