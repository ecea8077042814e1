"""The mock, the built-in server and the client, each against the real backend's recordings."""

import asyncio
import contextlib
import itertools
import json
import socket

import pytest
from websockets.exceptions import ConnectionClosed

from tests.uttt_env.bridge.mock_backend import Backend, serving
from tests.uttt_env.bridge.tools import (
    RECORDINGS,
    Peer,
    quick_server,
    recorded_actions,
    recording,
    until,
)
from uttt_env.bridge.client.agent import Lineup, play_games
from uttt_env.bridge.client.seats import Seats


class Clock:
    """Time that passes only when the recording says so."""

    def __init__(self):
        self.now, self.sleepers = 0.0, []

    async def sleep(self, seconds):
        self.sleepers.append((self.now + seconds, woken := asyncio.Event()))
        await woken.wait()

    async def advance(self, now):
        self.now = now
        for due, woken in self.sleepers:
            if due <= now + 0.02:
                woken.set()
        await asyncio.sleep(0)


def act_out(events, url, before_each):
    """Send what the recorded clients sent, and expect exactly what they received."""
    peers, closed = {}, set()
    with contextlib.ExitStack() as stack:
        for event in events:
            before_each(event)
            name, data = event["peer"], event["data"]
            if event["dir"] == "open":
                peers[name] = stack.enter_context(Peer(url))
                continue
            peer = peers[name]
            if event["dir"] == "send":
                text = data if isinstance(data, str) else json.dumps(data)
                peer.socket.send(text.encode() if event.get("binary") else text)
                with contextlib.suppress(ConnectionClosed):
                    peer.socket.ping(ack_on_close=True).wait(20)
            elif event["dir"] == "recv":
                assert json.dumps(peer.receive()) == json.dumps(data), event["t"]
            elif data["by"] == "server":
                with pytest.raises(ConnectionClosed) as stop:
                    peer.receive()
                assert (stop.value.rcvd.code, stop.value.rcvd.reason) == (data["code"], "")
            elif data["code"] == 1006:
                peer.socket.socket.shutdown(socket.SHUT_RDWR)
            else:
                peer.socket.close()
            if event["dir"] == "close":
                closed.add(name)
        for name in peers.keys() - closed:
            peers[name].sync()
            with pytest.raises(TimeoutError):
                peers[name].receive(0)


@pytest.mark.parametrize("name", sorted(RECORDINGS))
def test_the_mock_reproduces_the_recording(name):
    clock = Clock()
    with serving(Backend(clock.sleep).handle) as (url, loop):

        def advance(event):
            asyncio.run_coroutine_threadsafe(clock.advance(event["t"]), loop).result()

        act_out(recording(name), url, advance)


@pytest.mark.parametrize("name", ["b", "c", "d", "f", "i"])
def test_the_built_in_server_reproduces_the_recording(name):
    with quick_server(end_pause=60) as server:
        act_out(recording(name), server.url, lambda event: None)


def test_the_built_in_server_reproduces_a_second_round_that_seat_2_opens():
    def is_only_about_the_held_seat(event):  # we free the finisher's seat at once
        return event["peer"] == "frontend" and 1.7 < event["t"] < 5

    events = recording("a2")
    frontend = [event for event in events if event["peer"] == "frontend"]
    first, second = filter(is_only_about_the_held_seat, frontend)
    first["data"] |= {"p1_connected": False, "p2_connected": True}
    assert not second["data"]["p1_connected"]
    closes = [index for index, event in enumerate(events) if event["dir"] == "close"]
    events.insert(closes[1], events.pop(events.index(first)))
    with quick_server(end_pause=2) as server:
        act_out(events, server.url, lambda event: None)


@pytest.mark.parametrize(
    ("name", "peer", "scores"),
    [
        ("a1", "agent1", [1, 0, 0]),
        ("a1", "agent2", [0, 1, 1]),
        ("a2", "agent1b", [1]),
        ("b", "agent2", [0.5]),
        ("c", "agent1", [0.5]),
        ("c", "agent2", [0.5]),
    ],
)
def test_the_client_sends_just_what_the_recorded_agent_sent(name, peer, scores):
    events = [event for event in recording(name) if event["peer"] == peer]
    while events[-1]["dir"] != "recv" or events[-1]["data"]["type"] != "game_over":
        events.pop()
    heard = []

    async def play_back(connection):
        for event in events:
            if event["dir"] == "recv":
                await connection.send(json.dumps(event["data"]))
                if not any(map(any, event["data"].get("board", [[1]]))):
                    await asyncio.sleep(0.02)  # long enough for a hasty client to answer
            elif event["dir"] == "send":
                heard.append(json.loads(await connection.recv()))
        heard.extend([json.loads(extra) async for extra in connection])
        heard.append("goodbye")

    actions = iter(recorded_actions(name, peer))
    with serving(play_back) as (url, _):
        with contextlib.closing(Seats(url, ["ours"])) as seats:
            games = play_games(seats, Lineup([lambda observation: next(actions)]))
            played = list(itertools.islice(games, len(scores)))
        until(lambda: "goodbye" in heard)
    assert heard[:-1] == [event["data"] for event in events if event["dir"] == "send"]
    assert [game.record.score(game.player) for game in played] == scores
    everyone = iter(recorded_actions(name)[17 if name == "a2" else 0 :])
    for game in played:
        assert game.record.actions == tuple(itertools.islice(everyone, len(game.record.actions)))
        if game.record.note == "the backend hid the last move":
            next(everyone)
