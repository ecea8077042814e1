import ast
from pathlib import Path

import numpy as np
import pytest
import torch

import algorithms
import trainers
import uttt_env
from algorithms.networks.modules import CompactNet
from tests.data.players.own_training import Net
from tests.helpers import ROOT, python
from trainers.core.dashboard import read_curves
from trainers.core.folder import numbered_files, saved_settings
from uttt_env import InputError, State

EXAMPLE = ROOT / "docs" / "examples" / "alphazero.py"


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_runs_of_ones_own_have_curves_and_checkpoints_and_are_compared(tmp_path):
    for name, share, seed in [("a", 0.5, 0), ("b", 0.5, 1), ("c", 0.75, 0)]:
        settings = {"seed": seed, "cheap_share": np.float32(share), "data": {"at": Path("x")}}
        with trainers.open_run(tmp_path / name, settings) as run:
            run.record(algorithms.PatternNet(), games=0)
            run.record(None, games=10, curves={"train/loss": torch.tensor(0.5)})
            run.record(algorithms.load_module(), games=640, curves={"train/loss": 0.25})
    assert read_curves(run.folder)["train/loss"] == {1: 0.5, 2: 0.25}
    assert list(numbered_files(run.folder)) == [0, 2]
    specs = f"az:checkpoint={run.folder}", "az"
    ours, packaged = (algorithms.make_policy(spec, 0).analyze(State()) for spec in specs)
    assert (ours.value, ours.line) == (packaged.value, packaged.line)

    first, second = trainers.compare(tmp_path, games=8, simulations=0)
    assert (first.name, len(first.runs), second.name) == ("cheap_share=0.5", 2, "cheap_share=0.75")
    assert [point.games for point in first.points] == [0, 640]
    assert first.points[0].elo + 500 < first.points[1].elo


def test_a_module_of_ones_own_and_another_game_are_noted(tmp_path):
    with trainers.open_run(tmp_path / "own") as run:
        run.record(Net(), games=5)
    with pytest.raises(InputError, match="give it again with --module"):
        trainers.compare(run.folder)
    modules = [f"{Net.__module__}.Net"]
    (group,) = trainers.compare(run.folder, games=2, simulations=0, modules=modules)
    assert [(point.iteration, point.games) for point in group.points] == [(1, 5)]
    with trainers.open_run(tmp_path / "small") as run:
        run.record(CompactNet("tictactoe"), games=0)
        with pytest.raises(InputError, match="plays uttt, not tictactoe"):
            run.record(algorithms.PatternNet(), games=1)
    assert saved_settings(run.folder) == {"game": "tictactoe"}


def test_the_untrained_module_is_not_taken_for_a_later_one(tmp_path):
    with trainers.open_run(tmp_path) as run:
        run.record(algorithms.PatternNet(), games=0)
        run.record(None, games=5000)
    with pytest.raises(InputError, match="recorded no module after any games"):
        trainers.compare(tmp_path)


def test_nothing_is_ever_overwritten(tmp_path):
    with trainers.open_run(tmp_path / "run") as run:
        run.record(algorithms.PatternNet(), games=1)
    (tmp_path / "notes.txt").write_text("mine")
    before = files_in(tmp_path)
    for folder, message in [
        ("run", "already holds a run"),
        ("", "other files"),
        ("notes.txt", "a file"),
    ]:
        with pytest.raises(InputError, match=message), trainers.open_run(tmp_path / folder):
            pass
    with pytest.raises(InputError, match="a run of your own loop, not of train-az"):
        trainers.train_az(None, run.folder)
    with pytest.raises(InputError, match="is closed"):
        run.record(algorithms.PatternNet(), games=2)
    assert files_in(tmp_path) == before


def test_a_script_that_fails_before_its_first_record_can_be_run_again(tmp_path):
    with pytest.raises(ZeroDivisionError), trainers.open_run(tmp_path, {"try": 1}):
        raise ZeroDivisionError
    with trainers.open_run(tmp_path, {"try": 2}):
        assert saved_settings(tmp_path) == {"try": "2"}


def test_a_record_that_is_refused_leaves_the_last_one(tmp_path):
    module, broken = algorithms.PatternNet(), algorithms.PatternNet()
    broken.policy.bias.data[0] = torch.nan
    with trainers.open_run(tmp_path) as run:
        run.record(module, games=10)
        before = files_in(tmp_path / "checkpoints"), (tmp_path / "best.safetensors").read_bytes()
        for arguments, message in [
            ((broken, 20), "not finite"),
            ((module, 5), "fell from 10 to 5"),
            (("packaged", 20), "expected a torch module"),
            ((module, 20, {"loss": [1, 2]}), "cannot log 'loss'"),
        ]:
            with pytest.raises(InputError, match=message):
                run.record(*arguments)
    assert (
        files_in(tmp_path / "checkpoints"),
        (tmp_path / "best.safetensors").read_bytes(),
    ) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([1], "settings are a dict"),
        ({"seed": "one"}, "'seed' should be"),
        ({"time_limit": "soon"}, "'time_limit' should be"),
        ({"game": "chess"}, "unknown game"),
        ({"lr": 1, "LR": 2}, "given twice"),
        ({"thing": object()}, "cannot be stored"),
        ({"text": "x" * 10**6}, "longer than the limit"),
    ],
)
def test_settings_that_could_not_be_read_back_leave_no_folder(tmp_path, settings, message):
    with pytest.raises(InputError, match=message), trainers.open_run(tmp_path / "run", settings):
        pass
    assert not list(tmp_path.iterdir())


def test_the_one_file_alphazero_is_short_and_uses_public_names_only():
    text, packages = (
        EXAMPLE.read_text(),
        {each.__name__: each for each in (algorithms, trainers, uttt_env)},
    )
    assert len(text.splitlines()) <= 120
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in packages:
            assert {alias.name for alias in node.names} <= set(packages[node.module].__all__)
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            if package := packages.get(getattr(node.value, "id", None)):
                assert node.attr in package.__all__


def test_the_one_file_alphazero_learns_in_one_iteration(tmp_path):
    done = python(EXAMPLE, "--run-dir", tmp_path, "--time-limit", 0.01, "--learning-rate", 0.5)
    assert done.returncode == 0, done.stderr
    (group,) = trainers.compare(tmp_path, games=200, simulations=0)
    assert group.points[0].high < group.points[1].low
