import json
import signal
import subprocess
import sys
import time

import pytest

from algorithms import solve
from algorithms.search import alphabeta
from tests.helpers import DATA, ROOT, reference
from tests.players import PLAYERS
from uttt_env import State

# O wins with hi. Its other moves let X win board h, and with it the middle column.
ENDGAME = (
    "O;XXOXXOO@.;OOX.X.X../.OXO.X..X/O..OOO.X./XXXO..X../..X..X..X/"
    "OXO..OXOO/XOO.OXO../XX.XO..../O..OOX.X."
)


def analyze(uttt, *arguments):
    done = uttt("analyze", *arguments, "--json")
    assert done.status == 0, done.err
    return json.loads(done.out)


@pytest.mark.parametrize("engine", ["pn", "DFPN", "pn_dfpn", "endgame", "minimax", "mcts"])
def test_every_engine_finds_the_only_winning_move(uttt, engine):
    found = analyze(uttt, ENDGAME, "--engine", engine)
    assert found["move"] == "hi"
    assert found["value"] == (pytest.approx(1, abs=0.2) if engine == "mcts" else 1)


def test_endgame_shows_the_positional_analysis(uttt):
    lines = uttt("analyze", ENDGAME, "--engine", "endgame").out.splitlines()
    assert [" ".join(line.split()) for line in lines[-8:-1]] == [
        "Boards that win for X: h i",
        "Boards that win for O: i",
        "Can still make a line: X O",
        "Moves that win at once: none",
        "Moves that lose at once: hc hf hg hh",
        "Value for O: win",
        "Move: hi",
    ]


def test_a_policy_prints_its_best_moves_value_and_line(uttt):
    out = uttt("analyze", ENDGAME, "--engine", "minimax:depth=5").out
    assert "Value for O:  +1.000\nMove:         hi\nBest moves:   hi 100%\nLine:         hi" in out


def test_a_plain_function_is_an_engine_too(uttt, tmp_path, monkeypatch):
    source = "def make(seed): return lambda seen: seen['action_mask'].argmax()"
    (tmp_path / "first_legal_move.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    found = analyze(uttt, ENDGAME, "--engine", "py:factory=first_legal_move.make")
    assert (found["value"], found["line"]) == (None, ["hc"])


def test_what_a_policy_prints_stays_out_of_the_result(uttt, monkeypatch):
    monkeypatch.chdir(PLAYERS)
    assert analyze(uttt, "--engine", "py:factory=own_policies.without_reset")["move"]


@pytest.mark.parametrize(("fault", "cause"), [("raise", "KeyError"), ("quit", "SystemExit")])
def test_a_policy_that_fails_is_named_in_one_line(uttt, monkeypatch, fault, cause):
    monkeypatch.chdir(PLAYERS)
    done = uttt("analyze", ENDGAME, "--engine", f"py:factory=own_policies.Faulty,fault={fault}")
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert f"fault={fault}: {cause}" in done.err


@pytest.mark.parametrize("moves", ["ee ea", "EE,ea", "1. ee ea", '["ee", "ea"]', "ee\r\nea\r\n"])
def test_a_variation_is_played_first(uttt, moves):
    found = analyze(uttt, "--variation", moves, "--engine", "random")
    assert found["position"] == State().play(40).play(30).notation()


def test_limits_reach_solvers_and_policies(uttt):
    out = uttt("analyze", "--limit", "20ms", "--table-mem", "1MiB").out
    assert "unknown (any result is possible)" in out
    assert out.endswith("Stopped at the time limit.\n")
    assert analyze(uttt, "--engine", "pn", "--max-mem", "100k")["limit"] == "memory"
    assert analyze(uttt, "--engine", "minimax:depth=81", "--limit", "20ms")["nodes"] > 0


def test_an_option_that_the_engine_lacks_is_pointed_out(uttt):
    assert "note: dfpn does not use --threads" in uttt("analyze", ENDGAME, "--threads", 2).err


def test_analyze_takes_the_flags_of_ultimattt(uttt, tmp_path):
    found = analyze(uttt, "--depth", 3, "--limit", "0s", "--write-metric", tmp_path / "metrics")
    spelled = analyze(uttt, "--engine", "mine=minimax:depth=3", "--limit", "1m30s")
    assert (found["engine"], spelled["engine"]) == ("minimax", "mine")
    assert found["nodes"] == spelled["nodes"]
    assert json.loads((tmp_path / "metrics").read_text()) == found
    assert analyze(uttt, ENDGAME, "--limit", "0s")["limit"] is None
    assert "dfpn does not use --depth" in uttt("analyze", ENDGAME, "--engine=dfpn", "--depth=2").err


def test_az_studies_a_position_without_contempt_unless_told(uttt):
    plain, none, some = (
        analyze(uttt, "--variation", "aa ae ee ec cc", "--engine", f"az:simulations=300{option}")[
            "value"
        ]
        for option in ("", ",contempt=0", ",contempt=0.8")
    )
    assert plain == none != some


def test_metrics_keep_the_form_of_the_saved_sample(uttt, tmp_path):
    path, sample = tmp_path / "m.json", json.loads((DATA / "analysis/version1.json").read_text())
    printed = analyze(uttt, ENDGAME, "--engine", "endgame", "--write-metrics", path)
    assert json.loads(path.read_text()) == printed
    assert printed | {"seconds": 0, "nodes": 0} == sample | {"seconds": 0, "nodes": 0}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["X"], "not a position"),
        (["--engine", "dfnp"], "the solvers are pn, dfpn"),
        (["--variation", "ee aa"], "move 2 'aa' is not legal"),
        (["--limit", "soon"], "--limit"),
        (["--limit", "1.2.3s"], "should be like 0.5, 10ms"),
        (["--engine", "dfpn:threads=2"], "dfpn takes flags"),
        (["--engine", "az:seconds=1", "--limit", "2"], "seconds= and --limit both set"),
        (["--engine", "minimax", "--max-mem", "8M", "--table-mem", "4M"], "both set minimax's"),
        (["--engine", "minimax", "--max-mem", "1T"], "more than this machine's memory"),
        (["--table-mem", "12 apples"], "--table-mem"),
        (["--engine", "pn-dfpn", "--threads", "0"], "threads"),
        (["--dump-interval", "5m"], "needs --dump-table"),
        (["--dump-table", "kept"], "already exists"),
        (["--write-metrics", "kept"], "already exists"),
        (["--write-metrics", "kept/inside"], "a folder is needed"),
        (["--write-metrics", "new", "--dump-table", "new"], "a file each"),
        (["--load-table", "missing"], "no such file"),
        (["--load-table", "kept"], "not a file of the format"),
        (["--engine", "mcts", "--dump-table", "new"], "mcts has no table"),
        ([ENDGAME, "--variation", "hh hc", "--engine", "mcts"], "the game is over"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_nothing(uttt, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept").write_text("results")
    done = uttt("analyze", *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "results"}


def test_ctrl_c_prints_what_is_known_and_dumps_the_table(tmp_path):
    solve(State.from_notation(ENDGAME), "pn-dfpn")  # so that the child finds its kernels compiled
    table = tmp_path / "table"
    options = "--engine pn-dfpn --threads 2 --table-mem 1M --dump-interval 0.1 --limit 60 --json"
    command = [sys.executable, "-m", "uttt_cli", "analyze", *options.split(), "--dump-table", table]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        while not table.exists() and process.poll() is None:
            time.sleep(0.02)
        table.unlink()
        process.send_signal(signal.SIGINT)
        found = json.loads(process.stdout.read())
    assert (process.returncode, found["limit"], found["bounds"]) == (130, "interrupted", [-1, 1])
    assert found["nodes"] > 0
    row = reference("endgames")[-1]
    assert solve(State.from_notation(row["position"]), load_table=table).value == int(row["value"])


def test_ctrl_c_keeps_the_best_move_of_minimax(uttt, monkeypatch):
    advance = alphabeta.advance

    def interrupted(state, scorer, nodes):
        if nodes > 10_000:
            signal.raise_signal(signal.SIGINT)
        return advance(state, scorer, nodes)

    monkeypatch.setattr(alphabeta, "advance", interrupted)
    done = uttt("analyze", "--engine", "minimax:depth=81", "--json")
    found = json.loads(done.out)
    assert (done.status, found["limit"]) == (130, "interrupted")
    assert len(found["line"]) > 1
