"""Recordings, bare clients and scripted policies for the tests of the bridge."""

import asyncio
import contextlib
import gzip
import json
import multiprocessing
import time

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.helpers import DATA
from tests.uttt_env.bridge.mock_backend import Backend, serving
from uttt_env import State
from uttt_env.bridge import Server

RECORDINGS = {path.name.partition("_")[0]: path for path in (DATA / "backend").glob("*.gz")}
WAIT = 60  # seconds; only a failing test waits this long
TIME_SCALE = 0.05


def recording(name):
    with gzip.open(RECORDINGS[name], "rt") as file:
        return [json.loads(line) for line in file]


def recorded_actions(name, peer=None):
    return [
        9 * event["data"]["y"] + event["data"]["x"]
        for event in recording(name)
        if event["dir"] == "send" and "x" in event["data"] and peer in (None, event["peer"])
    ]


def drawn_line_then_a_win():
    """The game that the backend draws after 48 moves, and X wins under standard rules."""
    rest = "34 14 44 33 87 75 38 64 04 25 68 74 54 65 77 57 58 37 48"
    return recorded_actions("c") + [9 * int(y) + int(x) for x, y in rest.split()]


def scripted(actions):
    """Plays either side of one game, and after it the first legal move."""

    def policy(observation):
        state = State.from_observation(observation)
        played = int((state.grid() >= 0).sum())
        return actions[played] if played < len(actions) else state.legal_actions()[0]

    return policy


def quick_server(**options):
    return Server(**{"port": 0, "start_pause": 0, "end_pause": 0} | options)


def port_of(server):
    return int(server.url.rpartition(":")[2])


@contextlib.contextmanager
def quick_backend(kind=Backend, port=0, is_later_version=False, scale=TIME_SCALE, **options):
    backend = kind(lambda seconds: asyncio.sleep(scale * seconds), is_later_version)
    with serving(backend.handle, port, **options) as (backend.url, backend.loop):
        yield backend


def until(condition):
    deadline = time.monotonic() + WAIT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def succeeds_in_a_fork(function):
    child = multiprocessing.get_context("fork").Process(target=function, daemon=True)
    child.start()
    child.join(WAIT)
    return child.exitcode == 0


class Peer:
    """A bare client, which does only what a test says."""

    def __init__(self, url, client=None, **options):
        options = {"proxy": None, "max_queue": None, "close_timeout": 1} | options
        self.socket = connect(url, **options).__enter__()
        if client:
            self.send(client=client)
        if client == "agent":
            self.seat = self.receive()["player_id"]

    def send(self, **message):
        self.socket.send(json.dumps(message))

    def move(self, action):
        self.send(action="move", x=action % 9, y=action // 9)

    def receive(self, timeout=WAIT):
        return json.loads(self.socket.recv(timeout))

    def receive_until(self, is_wanted):
        while not is_wanted(message := self.receive()):
            pass
        return message

    def play(self, moves=81):
        """Answer states with their first valid action. Returns the message that it stops at."""
        while (message := self.receive())["type"] == "state":
            if message["current_turn"] == self.seat:
                if not moves:
                    break
                x, y = message["valid_actions"][0]
                self.move(9 * y + x)
                moves -= 1
        return message

    def sync(self):
        """Return once the server has read all that was sent, and its answers are here."""
        for _ in range(2):
            assert self.socket.ping().wait(WAIT)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.socket.close()


@contextlib.contextmanager
def table(**options):
    with quick_server(**options) as server, contextlib.ExitStack() as stack:
        yield server, *(stack.enter_context(Peer(server.url, "agent")) for _ in range(2))


def close_code(peer):
    with pytest.raises(ConnectionClosed) as stop:
        peer.receive_until(lambda message: False)
    return stop.value.rcvd and stop.value.rcvd.code
