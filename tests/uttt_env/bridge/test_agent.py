"""The playing client against the mock, one quirk of the backend at a time."""

import asyncio
import contextlib
import itertools
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from algorithms import make_policy
from tests.helpers import random_game
from tests.uttt_env.bridge.mock_backend import Backend, serving
from tests.uttt_env.bridge.tools import (
    WAIT,
    Peer,
    drawn_line_then_a_win,
    quick_backend,
    recorded_actions,
    recording,
    scripted,
    until,
)
from uttt_env import InputError
from uttt_env.bridge.client.agent import Lineup, play_games
from uttt_env.bridge.client.seats import Seats
from uttt_env.bridge.client.tracker import GameTracker
from uttt_env.bridge.protocol import RESULTS, Snapshot
from uttt_env.errors import Failure
from uttt_env.records.json_line import format_line, parse_line


def play(url, *policies, games=1, timeout=WAIT, into=None):
    played = [] if into is None else into
    policies = [make_policy(each) if isinstance(each, str) else each for each in policies]
    with contextlib.closing(Seats(url, ["ours", "theirs"][: len(policies)], timeout)) as seats:
        for game in itertools.islice(play_games(seats, Lineup(policies)), games):
            assert parse_line(format_line(game.record)).actions == game.record.actions
            played.append(game)
    return played


def first_legal(observation):
    return int(observation["action_mask"].argmax())


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def assert_same_games(played, backend):
    for game, (moves, result) in zip(played, backend.games, strict=True):
        assert game.record.actions == tuple(action for _, action in moves)
        assert (game.record.start.to_move + 1, RESULTS[game.record.winner]) == (moves[0][0], result)


def test_a_rematch_is_opened_by_the_seat_that_the_second_state_names():
    class SlowSwap(Backend):
        async def finish(self, result):
            await super().finish(result)
            await asyncio.sleep(0.03)

    with quick_backend(SlowSwap) as backend:
        played = play(backend.url, "random", "random", games=4)
    assert [game.record.start.to_move for game in played] == [0, 0, 1, 0]
    assert_same_games(played, backend)
    assert not backend.ignored


def test_two_clients_agree_on_their_games(background):
    with quick_backend() as backend:
        other = background(play, backend.url, "random", games=3)
        ours, theirs = play(backend.url, "random", games=3), other.result()
    for one, two, (_, result) in zip(ours, theirs, backend.games, strict=True):
        assert one.record.score(one.player) + two.record.score(two.player) == 1
        assert RESULTS[one.record.winner] == result
    assert not backend.ignored


def test_the_hidden_last_move_is_recorded_only_when_nothing_else_gives_the_result():
    notes = set()
    for seed in range(40):
        states, actions = random_game(seed, "backend")
        tracker = GameTracker(Snapshot.of(states[0]), "backend")
        assert all(tracker.see(Snapshot.of(state)) for state in states[:-1])
        winner, last = states[-1].winner, states[-2]
        ends = [last.play(action) for action in last.legal_actions()]
        is_unique = sum(end.is_over and end.winner == winner for end in ends) == 1
        record = tracker.finished(winner, None)
        assert record.actions == tuple(actions if is_unique else actions[:-1])
        assert tracker.finished(winner, actions[-1]).actions == tuple(actions)
        notes.add(record.note)
    assert notes == {"", "the backend hid the last move"}


def test_a_line_of_drawn_boards_ends_the_game():
    policy = scripted(drawn_line_then_a_win())
    with quick_backend() as backend:
        (game,) = play(backend.url, policy, policy)
    assert (len(game.record.actions), game.record.start.rules) == (48, "backend")
    assert_same_games([game], backend)


def test_play_goes_on_where_the_later_backend_overlooks_a_drawn_line_and_then_a_win():
    policy = scripted(actions := drawn_line_then_a_win())
    with quick_backend(is_later_version=True) as backend:
        (game,) = play(backend.url, policy, policy)
    assert [action for _, action in backend.games[0][0]] == actions
    assert (game.record.winner, game.record.actions) == (None, tuple(actions[:-1]))
    assert game.record.note == "the backend departed from the rules after move 66"
    assert not backend.ignored


def test_valid_actions_are_played_where_no_rules_of_ours_go_on():
    class Blind(Backend):
        async def finish(self, result):
            if not self.valid_actions():
                await super().finish("Global Draw!")

    policy = scripted(actions := recorded_actions("a2")[:17])
    with quick_backend(Blind) as backend:
        (game,) = play(backend.url, policy, policy)
    assert len(backend.games[0][0]) > len(actions)
    assert (game.record.winner, game.record.actions) == (None, tuple(actions[:-1]))
    assert not backend.ignored


def test_a_seat_that_moves_twice_in_a_row_is_accepted(background):
    with quick_backend(scale=0.2) as backend, Peer(backend.url, "agent") as rival:
        ours = background(play, backend.url, "random", games=2)
        rival.play()
        until(lambda: backend.is_running)
        asyncio.run_coroutine_threadsafe(backend.play(backend.turn, 4, 4), backend.loop).result()
        rival.play()
        game = ours.result()[1]
    moves, result = backend.games[1]
    assert any(one[0] == two[0] for one, two in itertools.pairwise(moves))
    assert RESULTS[game.record.winner] == result
    assert "departed from the rules" in game.record.note


def test_a_move_for_a_game_that_has_been_replaced_is_never_sent(background):
    thinking, replaced = threading.Event(), threading.Event()

    def slow(observation):
        if not thinking.is_set():
            thinking.set()
            replaced.wait(WAIT)
        return first_legal(observation)

    with quick_backend() as backend:
        with Peer(backend.url, "agent") as rival:
            ours = background(play, backend.url, slow, games=2)
            rival.receive()
            rival.move(40)
            thinking.wait(WAIT)
        until(lambda: not backend.agents[1])
        with Peer(backend.url, "agent") as rival:
            rival.receive()
            time.sleep(0.1)
            replaced.set()
            time.sleep(0.1)
            rival.move(0)
            rival.play()
            abandoned, finished = (game.record for game in ours.result())
    assert (abandoned.ending, abandoned.actions, finished.ending) == ("abandoned", (40,), "normal")
    assert not backend.ignored


def test_a_repeated_state_gets_the_same_move_again(background):
    """The recording e7: the first state belongs to a round that is already dead."""
    choices = iter([40, 41])
    with quick_backend(scale=0.3) as backend:
        ours = background(play, backend.url, lambda seen: next(choices, None) or first_legal(seen))
        until(lambda: backend.agents[1])
        Peer(backend.url, "agent").socket.close()
        until(lambda: backend.ignored)
        choices = iter([])
        with Peer(backend.url, "agent") as rival:
            rival.play()
            (game,) = ours.result()
    assert backend.ignored == ['{"action": "move", "x": 4, "y": 4}']
    assert game.record.actions[0] == 40


@pytest.mark.parametrize("finisher", ["e2", "e3"])
@pytest.mark.parametrize("delay", [0, 0.5])
def test_a_run_can_start_while_the_last_one_still_holds_a_seat(finisher, delay):
    policy = scripted(recorded_actions(finisher))
    with quick_backend(scale=0.2) as backend:
        first = play(backend.url, policy, policy)
        time.sleep(delay)
        second = play(backend.url, "random", "random")
    assert_same_games(first + second, backend)


def test_a_long_think_does_not_miss_the_keepalive():
    def slow(observation):
        if not observation["observation"][..., :2].any():
            time.sleep(2.5)
        return first_legal(observation)

    with quick_backend(ping_interval=0.1, ping_timeout=1) as backend:
        (game,) = play(backend.url, slow, "random", timeout=2)
    assert game.record.ending == "normal"
    assert max(game.move_seconds) >= 2.5


def test_after_a_restart_the_client_reconnects_and_reads_its_new_seat(background):
    played = []
    with quick_backend() as backend, Peer(backend.url, "agent") as rival:
        ours = background(play, backend.url, "random", games=3, into=played)
        rival.play()
        until(lambda: played)
        rival.receive()
        rival.play(moves=3)
        port = int(backend.url.rpartition(":")[2])
    with quick_backend(port=port) as backend:
        until(lambda: backend.agents[1])
        with Peer(backend.url, "agent") as rival:
            rival.play()
            ours.result()
    assert [game.record.ending for game in played] == ["normal", "abandoned", "normal"]
    assert [game.player for game in played] == [1, 1, 0]


@pytest.mark.parametrize(
    ("policy", "ending", "note"),
    [
        (lambda seen: 40, "illegal", "'ee' is not legal"),
        (lambda seen: 4.0, "crash", "an action is an integer"),
        (lambda seen: 1 // 0, "crash", "ZeroDivisionError"),
    ],
)
def test_a_faulty_policy_forfeits_and_the_next_game_starts(policy, ending, note):
    with quick_backend() as backend:
        played = play(backend.url, policy, "random", games=2)
    for game in played:
        assert (game.record.ending, game.record.score(game.player)) == (ending, 0)
        assert note in game.record.note
    assert not backend.ignored


def test_an_empty_seat_is_named():
    with quick_backend() as backend, pytest.raises(Failure, match="other seat seems to be empty"):
        play(backend.url, "random", timeout=0.5)


def test_a_silent_opponent_is_named_and_the_game_is_kept(background):
    played = []
    with quick_backend() as backend, Peer(backend.url, "agent") as rival:
        ours = background(play, backend.url, "random", games=2, timeout=1, into=played)
        rival.play(moves=2)
        with pytest.raises(Failure, match="opponent made no move within the timeout of 1 s"):
            ours.result()
    assert [(game.record.ending, len(game.record.actions)) for game in played] == [("abandoned", 4)]


def test_a_move_that_is_never_confirmed_is_named():
    class Deaf(Backend):
        def accepted(self, seat, data):
            return None

    with quick_backend(Deaf) as backend, pytest.raises(Failure, match="'aa' was not confirmed"):
        play(backend.url, first_legal, first_legal, timeout=1)


def test_a_full_table_is_named():
    with quick_backend() as backend, Peer(backend.url, "agent"):
        with Peer(backend.url, "agent"), pytest.raises(Failure, match="both seats are taken"):
            play(backend.url, "random", timeout=0.5)
        with pytest.raises(Failure, match="needs both seats, but another agent has one"):
            play(backend.url, "random", "random", timeout=1)


@pytest.mark.parametrize(
    ("listens", "cause"), [(0, "nothing is listening"), (1, "does not answer")]
)
def test_a_missing_or_frozen_server_is_named(listens, cause):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        with pytest.raises(Failure, match=cause):
            play(f"127.0.0.1:{ours.getsockname()[1]}", "random", timeout=0.3)


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        (["hello"], "broke the protocol: 'hello'"),
        (['{"type": "chat"}'], "not a game backend"),
        (['{"type": "setup", "player_id": 3}'], "setup.player_id"),
        (['{"type": "setup", "player_id": 1}', '{"type": "state"}'], "state.current_turn"),
        (['{"type": "setup", "player_id": 1}'], "closed with code 1000"),
    ],
)
def test_a_server_that_talks_nonsense_or_keeps_closing_is_named(replies, cause):
    async def handler(connection):
        await connection.recv()
        for reply in replies:
            await connection.send(reply)

    with serving(handler) as (url, _), pytest.raises(Failure, match=cause):
        play(url, "random")


@pytest.mark.parametrize(
    "url", ["", "ftp://host", "ws://", "ws://host:port", "ws://[", "ws://a..b"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="is not an address like"):
        Seats(url, ["ours"])


def test_every_recorded_state_is_the_one_our_rules_give():
    for event in recording("a1") + recording("c"):
        if event["dir"] == "recv" and event["data"]["type"] == "state":
            snapshot = Snapshot.model_validate_json(json.dumps(event["data"]))
            assert Snapshot.of(snapshot.position("backend")) == snapshot
