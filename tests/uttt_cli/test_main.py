"""What every command gets from the entry point."""

import importlib.metadata
import json
import os
import signal
import sys
import time

import llvmlite.binding.ffi
import pytest
import typer.main

from tests.helpers import EXAMPLE, ROOT, python
from trainers.core.folder import new_folder
from uttt_cli.main import build_app, interrupted_by_signals


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def showing(monkeypatch, effect):
    """The arguments of a command that meets `effect` halfway."""
    monkeypatch.setattr("uttt_cli.terminal.draw", lambda *drawn: effect())
    return "show", EXAMPLE


def test_no_arguments_list_every_command_under_its_job(uttt):
    listed = uttt().out
    for path in (ROOT / "uttt_cli" / "commands").glob("[a-z]*.py"):
        assert f" {path.stem}" in listed
    assert all(f" train-{name} " in listed for name in ("az", "ppo", "linear"))
    assert listed.index("Train") < listed.index("train-az") < listed.index("Measure")


def test_the_version_is_that_of_the_install(uttt):
    done = uttt("--version")
    assert (done.status, done.out) == (0, f"uttt-env {importlib.metadata.version('uttt-env')}\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trian-az", "trian-az"),
        ("show", "uttt show --help"),
        ("tournament random random --games many", "--games"),
        ("tournament random random --gmes 3", "--gmes"),
        ("play -x random -o random --out folder", "folder is not a file"),
        ("play -x random -o random --out file/games", "file is a file, but a folder"),
        ("analyze --write-metrics folder", "folder is a folder"),
        ("evaluate random --out file/new", "cannot write in file/new"),
        ("play -o mcts(simulations=5)", "write name:key=value"),
        ("play -o runs/mine/best.safetensors", "az:checkpoint="),
        ("evaluate randon", "did you mean"),
        ("interpret ~nobody-by-this-name/run", "not a run folder"),
        ("play -o linear:checkpoint=~nobody-by-this-name/run", "no such file"),
        ("play -o az:checkpoint=~nobody-by-this-name/run", "no such file"),
        ("replay ~nobody-by-this-name/games", "No such file"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(uttt, tmp_path, arguments, cause):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "runs").mkdir()
    result = uttt(*arguments.split())
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert cause in result.err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "folder", "runs"]


def test_a_tilde_that_the_shell_left_means_the_home_folder(uttt, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert uttt("show", EXAMPLE, "--png=~/board.png").status == 0
    assert list(tmp_path.glob("*/*")) == [tmp_path / "home" / "board.png"]


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_running_out_of_memory_gets_one_line(uttt, monkeypatch, library):
    result = uttt(*showing(monkeypatch, lambda: __import__(library).empty(2**58)))
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "out of memory" in result.err


def test_a_bug_keeps_its_traceback(uttt, monkeypatch):
    with pytest.raises(ZeroDivisionError):
        uttt(*showing(monkeypatch, lambda: 1 / 0))


def test_kill_stops_a_command_as_ctrl_c_does(uttt, monkeypatch):
    assert uttt(*showing(monkeypatch, lambda: signal.raise_signal(signal.SIGTERM))).status == 130
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_an_interruption_during_a_call_to_llvm_is_not_lost():
    signals = [signal.SIGTERM]

    def interrupt_once():
        if signals:
            os.kill(os.getpid(), signals.pop())

    callbacks = interrupt_once, lambda: None
    llvmlite.binding.ffi.register_lock_callback(*callbacks)
    try:
        with interrupted_by_signals(), pytest.raises(KeyboardInterrupt):
            answer = llvmlite.binding.get_process_triple()
            for _ in range(1000):
                time.sleep(0.01)
    finally:
        llvmlite.binding.ffi.unregister_lock_callback(*callbacks)
    assert answer


def test_jobs_that_start_together_get_a_folder_each_and_leave_no_empty_one(tmp_path):
    with new_folder("job") as first, new_folder("job") as second:
        (first / "result").touch()
        assert second.is_dir()
    assert list((tmp_path / "runs").iterdir()) == [tmp_path / first]


def test_a_failed_evaluation_keeps_a_folder_that_the_user_made(uttt, tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    monkeypatch.setattr("uttt_env.bridge.client.seats.Seats.join", lambda seats: os.close(-1))
    assert uttt("evaluate", "random", "--out", "mine").status == 1
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


@pytest.mark.parametrize(
    ("theirs", "arguments", "status"),
    [
        ("algorithms/__init__.py", "-m uttt_cli evaluate random", 2),
        ("trainers.py", "-m uttt_cli evaluate random", 2),
        ("algorithms.py", "script.py", 1),
    ],
)
def test_a_users_package_that_hides_ours_is_named(tmp_path, theirs, arguments, status):
    (tmp_path / theirs).parent.mkdir(exist_ok=True)
    (tmp_path / theirs).touch()
    (tmp_path / "script.py").write_text("import uttt_env, trainers")
    done = python(*arguments.split(), cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert (done.returncode, "Traceback" in done.stderr) == (status, status == 1)
    assert f"{tmp_path / theirs.partition('/')[0]} hides the package" in done.stderr


def test_a_machine_without_torch_gets_one_line(uttt, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = uttt(*showing(monkeypatch, lambda: __import__("torch")))
    assert (result.status, "this needs torch" in result.err) == (1, True)


def test_options_for_the_same_thing_share_a_name_and_times_share_a_spelling(uttt):
    commands = typer.main.get_command(build_app()).commands
    options = {name: [each.opts for each in commands[name].params] for name in commands}
    for name in ("play", "serve"):
        assert ["--out"] in options[name]
    assert ["--opening-plies"] in options["evaluate"]
    context = commands["serve"].make_context("serve", ["--move-timeout=1m30s", "--end-pause=0.5"])
    assert (context.params["move_limit"], context.params["end_pause"]) == (90, 0.5)
    wrong = uttt("replay", "ee", "--pace", "soon")
    assert (wrong.status, wrong.err.count("\n")) == (2, 1) and "--pace" in wrong.err


NOISY = """
import atexit, os, algorithms
print("on import")
atexit.register(print, "at exit")

class Net(algorithms.PatternNet):
    def __init__(self):
        super().__init__()
        os.system("echo from a subprocess")
"""


def test_json_is_alone_on_standard_output_whatever_a_users_code_prints(tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY)
    policy = "az:simulations=1,module=noisy.Net"
    arguments = "analyze", "--engine", policy, "--json"
    done = python("-m", "uttt_cli", *arguments, cwd=tmp_path)
    assert json.loads(done.stdout)["engine"] == policy
    assert all(text in done.stderr for text in ("on import", "from a subprocess", "at exit"))


def test_an_interrupted_review_prints_the_games_that_it_finished(uttt, monkeypatch):
    def interrupt(self, done, total):
        if done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("uttt_cli.output.ProgressBar.__call__", interrupt)
    result = uttt("review", "ee *\nea *\neb *", "--policy", "mcts", "--nodes", 0, "--json")
    printed = json.loads(result.out)
    assert (result.status, len(printed["games"]), printed["finished"]) == (130, 2, False)


def test_seeds_may_be_a_range_and_their_folder_asks_for_them(uttt, tmp_path):
    quick = "--set", "iterations=1", "--set", "selfplay.games=2", "--set", "eval.every=0"
    arguments = "train-linear", "--game", "tictactoe", *quick, "--run-dir", "seeds"
    assert uttt(*arguments, "--seeds", "0-2, 7").status == 0
    assert sorted(path.name[5:] for path in (tmp_path / "seeds").iterdir()) == list("0127")
    assert "--seeds 0,1,2,7" in uttt(*arguments).err
    for seeds, message in ("3-1", "goes upwards"), (f"0-{10**18}", "1 to 1,000 seeds"):
        assert message in uttt(*arguments, "--seeds", seeds).err
