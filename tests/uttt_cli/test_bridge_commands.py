import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from tests.helpers import DATA, EXAMPLE, ROOT, python
from tests.players import PLAYERS, engine
from tests.uttt_env.bridge.tools import (
    WAIT,
    Peer,
    drawn_line_then_a_win,
    quick_server,
    until,
)
from uttt_env import State
from uttt_env.records import read_records

SAMPLE = DATA / "records" / "version1.jsonl"
NO_PAUSES = ("--port", 0, "--start-pause", 0, "--end-pause", 0)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def running(*arguments):
    command = [sys.executable, "-m", "uttt_cli", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        command, env=os.environ | {"PYTHONPATH": str(ROOT)}, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def saved_games(folder):
    path = folder / "games.jsonl"
    return list(read_records(path)) if path.exists() else []


def test_the_script_works_alone_and_saves_its_games(tmp_path):
    arguments = ROOT / "scripts" / "evaluate.py", "random", "--games", 2, "--json"
    done = python(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    result = json.loads(done.stdout)
    assert result["wins"] + result["draws"] + result["losses"] == 2
    assert len(list(read_records(tmp_path / result["games_file"]))) == 2


def test_a_users_policy_follows_the_seed_and_prints_nothing_among_the_results(
    uttt, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(PLAYERS)
    for out in "ab":
        arguments = "py:factory=own_policies.without_reset", "--games", 2, "--out", out, "--json"
        assert json.loads(uttt("evaluate", *arguments).out)["games_file"]
    first, second = ([game.actions for game in saved_games(tmp_path / out)] for out in "ab")
    assert first == second


def test_a_users_policy_that_exits_forfeits(uttt, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PLAYERS)
    quitter = "py:factory=own_policies.Faulty,fault=quit"
    done = uttt("evaluate", "random", "--opponent", quitter, "--games", 2, "--out", "out")
    assert done.status == 0
    assert [(game.ending, game.winner) for game in saved_games(tmp_path / "out")] == [
        ("crash", 0)
    ] * 2


def test_an_engine_is_refused_a_random_opening(uttt):
    done = uttt("evaluate", engine(), "--opening-plies", 4)
    assert (done.status, "cannot take a random opening" in done.err) == (2, True)


@pytest.mark.parametrize("victim", ["server", "opponent"])
def test_killing_the_server_or_the_opponent_loses_no_finished_game(victim, tmp_path):
    with contextlib.ExitStack() as stack:
        if victim == "server":
            other = stack.enter_context(running("serve", *NO_PAUSES, "--opponent", "random"))
            url = other.stdout.readline().split()[-1]
        else:
            url = stack.enter_context(quick_server()).url
            other = stack.enter_context(
                running("evaluate", "random", "--url", url, "--games", 9999)
            )
        viewer = stack.enter_context(Peer(url + "/viewer"))
        viewer.receive_until(lambda view: any(view["seats"]))
        options = "--url", url, "--games", 9999, "--timeout", 2, "--out", "ours", "--json"
        ours = stack.enter_context(running("evaluate", "random", *options))
        seen = viewer.receive_until(lambda view: view["game"] > 3 and view["first"] > 9)
        other.kill()
        out, err = ours.communicate(timeout=WAIT)
    finished = [game for game in saved_games(tmp_path / "ours") if game.ending == "normal"]
    assert json.loads(out)["games"] == len(finished) >= seen["game"] - 1
    assert ours.returncode == 1
    assert ("nothing is listening" if victim == "server" else "timeout of 2 s") in err
    assert "Traceback" not in err


def test_ctrl_c_stops_both_commands_and_keeps_their_games(tmp_path):
    options = "--opponent", "random", "--out", "served.jsonl"
    with running("serve", *NO_PAUSES, *options) as server:
        url = server.stdout.readline().split()[-1]
        with running("evaluate", "random", "--url", url, "--games", 9999, "--out", "ours") as ours:
            until(lambda: len(saved_games(tmp_path / "ours")) > 1)
            for process in ours, server:
                process.send_signal(signal.SIGINT)
            (out, err), (_, server_err) = (
                each.communicate(timeout=WAIT) for each in (ours, server)
            )
    assert (ours.returncode, server.returncode) == (130, 0)
    assert "score (95% interval)" in out
    assert "Traceback" not in err + server_err
    assert next(read_records("served.jsonl")).winner == saved_games(tmp_path / "ours")[0].winner


@pytest.mark.parametrize(("options", "home"), [((), "play"), (("--opponent", "random"), "table")])
def test_serve_has_both_pages_and_stops_in_the_middle_of_an_analysis(options, home):
    def page(name):
        with contextlib.closing(http.client.HTTPConnection(url[5:], timeout=WAIT)) as link:
            link.request("GET", f"/{name}")
            return link.getresponse().read()

    with running("serve", *NO_PAUSES, *options) as server:
        url = server.stdout.readline().split()[-1]
        with Peer(url + "/study") as visitor:
            visitor.send(id=1, ask="analysis", game="uttt")
            assert visitor.receive_until(lambda reply: reply["type"] == "answer")["lines"]
            assert page("") == page(home) and page("play") != page("table")
            server.send_signal(signal.SIGINT)
            _, err = server.communicate(timeout=WAIT)
    assert (server.returncode, "Traceback" in err) == (0, False)


def test_a_failed_evaluation_leaves_no_folder(uttt, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{unheard.getsockname()[1]}"
        result = uttt("evaluate", "random", "--url", url, "--timeout", 0.2, "--out", "new")
    assert (result.status, "nothing is listening" in result.err) == (1, True)
    assert not list(tmp_path.iterdir())


def test_replay_shows_records_until_one_has_a_custom_start(uttt):
    games = []
    with quick_server(on_game=games.append) as server:
        result = uttt("replay", SAMPLE, "--url", server.url, "--pace", 0)
    assert games == []  # a replay is not a new game
    assert "game 1: the backend agrees with all 48 moves" in result.out
    assert (result.status, "game 2: a game from a custom start" in result.err) == (2, True)


def test_replay_takes_typed_moves_and_reports_an_early_end(uttt, tmp_path):
    moves = " ".join(map(State.move_name, drawn_line_then_a_win()))
    (tmp_path / "moves.txt").write_text(f"{moves}\n{moves}\nee ea")
    with quick_server() as server:
        result = uttt(
            "replay", "moves.txt", "--url", server.url, "--pace", 0, "--first", 2, "--json"
        )
    report = json.loads(result.out)
    (remark,) = report["remarks"]
    assert (report["games"], remark["game"]) == (2, 2)
    assert "after move 48 'ae', the backend has a draw" in remark["remark"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate randon", "did you mean 'random'"),
        ("evaluate random --games 0", "games is a whole number from 1"),
        ("evaluate random --timeout nan", "the timeout is from"),
        ("evaluate random --url ftp://x", "is not an address"),
        ("evaluate random --out typo.txt", "typo.txt is a file, but a folder is needed"),
        ("serve --port 0 --opponent mcts:depht=1", "unknown option"),
        ("serve --port 0 --out typo.txt", "not a UTF-8 file of game records"),
        ("replay nothing.jsonl", "No such file"),
        ("replay typo.txt", "typo.txt, line 2: move 3 'ee' is not legal"),
        ("replay empty.txt", "holds no games"),
    ],
)
def test_a_mistake_gets_one_line(uttt, tmp_path, arguments, message):
    (tmp_path / "typo.txt").write_text("ee ea\nee")
    (tmp_path / "empty.txt").touch()
    result = uttt(*arguments.split())
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_the_overlay_studies_a_position_without_contempt(uttt, monkeypatch):
    def overlay(*arguments):
        def ask(server, *_):
            with Peer(server.url + "/viewer", origin="null") as viewer:
                viewer.send(action="analyze", position=EXAMPLE)
                answers.append(viewer.receive_until(lambda each: each["type"] == "analysis"))

        answers = []
        monkeypatch.setattr("uttt_env.bridge.Server.run", ask)
        assert uttt("serve", "--port", 0, "--allow-file-pages", *arguments).status == 0
        return answers[0]["moves"]

    plain, chosen = (overlay("--analyst", f"az:contempt={contempt}") for contempt in (0, 0.5))
    assert overlay("--opponent", "az") == plain != chosen


def test_evaluate_calls_policies_by_their_labels(uttt, tmp_path):
    arguments = "me=random", "--opponent", "you=random", "--games", 1, "--out", tmp_path
    assert uttt("evaluate", *arguments).status == 0
    assert set(next(read_records(tmp_path / "games.jsonl")).players) == {"me", "you"}
