import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from safetensors.numpy import load_file

from algorithms import AZPolicy, RandomPolicy, load_module
from algorithms.networks.checkpoint import Network
from algorithms.networks.packing import from_group, unpack
from algorithms.networks.torch_io import module_of, weights_of
from scripts.benchmarks.companions import lost_lines
from tests.helpers import DATA, ROOT, observations_of, play_game, random_game, small_network
from tests.trainers.runs import contents, events, steps
from trainers import train_az
from trainers.az.config import AZConfig
from trainers.az.evaluation import solved_endgames
from trainers.az.selfplay import run_search
from trainers.core.config import read_layers
from trainers.core.folder import saved_config, saved_settings
from trainers.core.formats import RUN, STATE
from trainers.core.learner import default_loss
from trainers.core.optimizer import Muon, scheduled_rate
from uttt_env import InputError, States
from uttt_env.companions.tictactoe import TicTacToe
from uttt_env.errors import Failure

SMOKE = ROOT / "configs" / "smoke.yaml"
QUICK = "device=cpu", "eval.every=0", "learner.samples_per_position=0.5"


def train(folder, *overrides, **options):
    return train_az(SMOKE, folder, (*QUICK, *overrides), **options)


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    return train(tmp_path_factory.mktemp("straight"), "iterations=6", "workers.count=2").folder


def test_the_command_trains_logs_and_says_what_to_do_next(uttt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = uttt("train-az", "--config", SMOKE)
    (folder,) = (tmp_path / "runs").iterdir()
    assert done.status == 0
    assert f"uttt tournament az:checkpoint=runs/{folder.name}/best.safetensors" in done.out
    logged = events(folder)
    tags = logged.Tags()
    assert {tag.partition("/")[0] for tag in tags["scalars"]} == {
        "selfplay",
        "train",
        "arena",
        "eval",
    }
    assert {"eval/elo_vs_heuristic", "eval/endgame_best_moves", "arena/score"} <= set(
        tags["scalars"]
    )
    assert tags["images"] == ["eval/opening_policy"]
    assert b"games: 32" in logged.Tensors("train/config/text_summary")[0].tensor_proto.string_val[0]
    assert "eval/sample_game/text_summary" in tags["tensors"]

    again = json.loads(uttt("train-az", "--config", SMOKE, "--set", "iterations=1", "--json").out)
    assert (again["iterations"], again["games"]) == (1, 32)
    assert len(list((tmp_path / "runs").iterdir())) == 2


def test_a_few_seconds_of_training_teach_the_value_and_the_policy(tmp_path):
    train(
        tmp_path,
        "iterations=6",
        "selfplay.games=256",
        "arena.every=100",
        "learner.batch_size=512",
        "learner.samples_per_position=3",
    )
    ours, rival = AZPolicy(1, checkpoint=tmp_path, seed=0), RandomPolicy(seed=0)
    assert sum(play_game(ours, rival)[1].winner == 0 for _ in range(100)) >= 80
    positions = solved_endgames()
    before, after = (
        sum(policy.analyze(state).probabilities[list(best)].sum() for state, best in positions)
        for policy in (
            AZPolicy(0, checkpoint=path, seed=0)
            for path in (tmp_path / "checkpoints" / "000000.safetensors", tmp_path)
        )
    )
    assert after > before + 0.01 * len(positions)


def test_resumed_run_equals_an_uninterrupted_one(straight, tmp_path):
    train(tmp_path, "iterations=2")
    assert train_az(run_dir=tmp_path, overrides=["iterations=6"]).games == 6 * 32
    assert contents(tmp_path) == contents(straight)
    assert steps(tmp_path) == [1, 2, 3, 4, 5, 6]
    assert train_az(run_dir=tmp_path).iteration == 6


def test_the_number_of_workers_changes_nothing_and_the_seed_does(straight, tmp_path):
    assert contents(train(tmp_path / "a", "iterations=6", "workers.count=1").folder) == contents(
        straight
    )
    assert contents(train(tmp_path / "b", "iterations=6", "seed=1").folder) != contents(straight)


@pytest.mark.parametrize("writes_that_succeed", [0, 1, 2, 3, 5, 6, 7])
def test_a_full_disk_loses_at_most_one_iteration(
    straight, tmp_path, monkeypatch, writes_that_succeed
):
    allowed = iter(range(writes_that_succeed))

    def fsync(descriptor):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fsync)
        train(tmp_path, "iterations=6")
    assert not list(tmp_path.rglob("*.partial"))
    assert contents(train(tmp_path, "iterations=6").folder) == contents(straight)
    assert steps(tmp_path) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_held_run_is_refused_and_a_stopped_one_goes_on(tmp_path, stop):
    folder = tmp_path / "stopped"
    command = [
        sys.executable,
        ROOT / "scripts" / "train_az.py",
        "--config",
        SMOKE,
        "--run-dir",
        folder,
    ]
    with subprocess.Popen(
        [*command, "--set", "iterations=9999", *(f"--set={each}" for each in QUICK)],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            while not (folder / "replay" / "000003.safetensors").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            with pytest.raises(InputError, match="in use"):
                train_az(run_dir=folder)
        finally:
            process.send_signal(stop)
        assert ("Go on with: uttt train-az --run-dir" in process.stderr.read()) == (
            stop == signal.SIGINT
        )
    goal = STATE.load(folder / "state.safetensors")[0]["iteration"] + 2
    train(folder, f"iterations={goal}")
    assert contents(folder) == contents(train(tmp_path / "straight", f"iterations={goal}").folder)
    assert steps(folder) == list(range(1, goal + 1))


def test_a_loss_that_is_not_finite_ends_the_run_and_keeps_the_last_good_state(straight, tmp_path):
    shutil.copytree(straight, tmp_path, dirs_exist_ok=True)
    with pytest.raises(Failure, match="stopped being finite in iteration 7"):
        train(tmp_path, "iterations=9", "learner.learning_rate=1e6", "learner.weight_decay=1")
    assert contents(tmp_path) == contents(straight)


@pytest.mark.parametrize(
    ("settings", "promotions"),
    [
        (("arena.promote_at=1", "arena.gating=true"), 0),
        (("arena.promote_at=1", "arena.gating=false"), 3),
        (("arena.promote_at=0", "arena.gating=true"), 3),
    ],
)
def test_the_arena_decides_which_network_is_best(tmp_path, settings, promotions):
    status = train(tmp_path, *settings)
    latest = Network.load(tmp_path / "checkpoints" / "000003.safetensors").tensors["boards.bias"]
    assert status.metrics["arena/promotions"] == promotions
    assert (Network.load(tmp_path).tensors["boards.bias"] == latest).all() == bool(promotions)


def test_a_run_that_a_time_limit_ends_is_still_tested_measured_and_saved(tmp_path):
    rare = ("arena.every=50", "eval.every=50", "checkpoint_every=50")
    status = train(tmp_path, "time_limit=1ms", *rare)
    assert status.iteration == status.metrics["eval/iteration"] == 1
    assert {"arena/score", "eval/score_vs_mcts"} <= status.metrics.keys()
    assert (tmp_path / "checkpoints" / "000001.safetensors").exists()


def test_the_last_iteration_meets_the_arena_and_resuming_still_changes_nothing(tmp_path):
    gated = ("arena.gating=true", "arena.every=2", "arena.promote_at=0")
    assert train(tmp_path / "a", *gated, "iterations=1").metrics["arena/promotions"] == 1
    latest = tmp_path / "a" / "checkpoints" / "000001.safetensors"
    assert (tmp_path / "a" / "best.safetensors").read_bytes() == latest.read_bytes()
    resumed, whole = (train(tmp_path / name, *gated, "iterations=4") for name in "ab")
    assert contents(resumed.folder) == contents(whole.folder)
    assert resumed.metrics["arena/promotions"] == 2


def test_the_progress_line_says_when_a_score_was_measured(uttt, tmp_path):
    arguments = "--config", SMOKE, "--run-dir", tmp_path, "--set", "eval.every=2"
    lines = uttt("train-az", *arguments, "--set", "iterations=4").err.splitlines()
    stale = [line for line in lines if "(in iteration 2)" in line]
    assert len(stale) == 1 and stale[0].startswith("Iteration 3 of 4")


def test_the_time_left_is_never_more_than_a_time_limit_leaves(uttt, tmp_path, monkeypatch):
    monkeypatch.setattr("rich.progress.Task.time_remaining", 7200)
    arguments = "--config", SMOKE, "--run-dir", tmp_path, "--set", "iterations=2"
    limited = uttt("train-az", *arguments, "--set", "time_limit=1ms").err
    assert "Iteration 1 of 2, 0 s left" in limited and "1/2 0:00:00" in limited
    assert "2 of 2, 120.0 min left" in uttt("train-az", *arguments, "--set", "time_limit=null").err


@pytest.mark.parametrize("setting", ["selfplay.exploration=50", "selfplay.search=gumbel"])
def test_the_arena_searches_with_the_runs_own_settings(setting):
    states, network = random_game(0)[0][:-1], Network.load("packaged")
    plain, changed = (
        run_search(network, AZConfig.from_settings(*read_layers(None, given)), 16)
        .as_policy()(States.of(states))
        .tolist()
        for given in ([], [setting])
    )
    assert plain != changed


def test_overlap_changes_only_which_network_plays(straight, tmp_path):
    in_turn = train(tmp_path, "iterations=6", "selfplay.overlap=false").folder
    assert contents(in_turn) != contents(straight)
    first = [
        train(tmp_path.with_name(f"{on}"), "iterations=1", f"selfplay.overlap={on}")
        for on in (0, 1)
    ]
    assert first[0].best.read_bytes() == first[1].best.read_bytes()


def test_mistakes_touch_nothing(uttt, straight, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    before = {path: path.read_bytes() for path in straight.rglob("*") if path.is_file()}
    for arguments, cause in [
        (("--run-dir", tmp_path), "holds other files"),
        (("--run-dir", tmp_path / "thesis.txt"), "is a file"),
        (("--run-dir", tmp_path / "new", "--set", "iterations"), "key=value"),
        (("--run-dir", tmp_path / "new", "--set", "device=cuda:64"), "was asked for"),
        (("--run-dir", tmp_path / "new", "--set", "network.kind=custom"), "module="),
        (("--run-dir", tmp_path / "new", "--set", "workers.address=head:6379"), "backend"),
        (("--run-dir", tmp_path / "new", "--config", tmp_path / "none.yaml"), "No such file"),
        (("--run-dir", straight, "--set", "network.hidden=32"), "cannot change"),
        (("--run-dir", straight, "--set", "start_from=packaged"), "cannot change"),
        (("--run-dir", tmp_path / "new", "--set", "start_from=none.safetensors"), "no such file"),
        (("--set", f"start_from={straight}", "--set", "network.hidden=9"), "network.hidden="),
        (("--set", "start_from=Packaged", "--set", "game=tictactoe"), "needs game=uttt"),
        (("--set", "start_from=packaged", "--set", "network.kind=resnet"), "kind=pattern"),
    ]:
        done = uttt("train-az", *arguments)
        assert (done.status, done.err.count("\n")) == (2, 1) and cause in done.err
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
    assert before == {path: path.read_bytes() for path in before}


def test_a_run_starts_from_another_and_then_does_without_it(tmp_path, straight):
    source = shutil.copy(straight / "best.safetensors", tmp_path / "source.safetensors")
    standstill = ("learner.learning_rate=1e-9", "learner.final_learning_rate=0", "seed=9")
    train(tmp_path / "run", f"start_from={source}", "iterations=1", *standstill)
    source.unlink()
    assert train_az(None, tmp_path / "run", ["iterations=2"]).iteration == 2
    learned = STATE.load(tmp_path / "run" / "state.safetensors")[1]
    for name, weights in Network.load(straight).tensors.items():
        assert learned[f"learner/{name}"] == pytest.approx(weights, abs=1e-5)
        assert learned[f"best/{name}"] == pytest.approx(weights, abs=1e-5)


@pytest.mark.parametrize("start", ["pattern", "compact"])
def test_a_start_with_fewer_units_is_widened_and_answers_as_before(tmp_path, start):
    (narrow := small_network(start)).save(tmp_path / "narrow.safetensors")
    train(
        tmp_path / "run",
        f"start_from={tmp_path}/narrow.safetensors",
        "iterations=1",
        "network.hidden=64",
    )
    first, last = (load_module(tmp_path / f"run/checkpoints/00000{n}.safetensors") for n in "01")
    seen = observations_of(random_game(0)[0][:-1])
    for wide, known in zip(first(seen)[:3], module_of(narrow)(seen)[:3], strict=True):
        assert wide.detach().numpy() == pytest.approx(known.detach().numpy(), abs=1e-5)
    assert last.policy.weight[:, narrow.architecture.hidden :].any()


PRESETS = [SMOKE, *sorted(ROOT.glob("configs/az*.yaml"))]


@pytest.mark.parametrize("preset", PRESETS, ids=lambda path: path.stem)
def test_every_preset_runs_a_shortened_iteration(preset, tmp_path):
    short = (
        "iterations=1 selfplay.games=2 selfplay.simulations=2 learner.batch_size=8 "
        "learner.samples_per_position=0.1 eval.every=0 arena.games=2 arena.simulations=1"
    )
    status = train_az(preset, tmp_path, short.split())
    assert status.iteration == 1 and Network.load(status.best).game == status.game


def test_the_tictactoe_preset_leaves_a_network_that_cannot_be_beaten(tmp_path):
    best = train_az(ROOT / "configs" / "az_tictactoe.yaml", tmp_path, ["eval.every=0"]).best
    networks = [AZPolicy(0, checkpoint=best, seed=seed) for seed in range(8)]
    assert not any(lost_lines(net, side, TicTacToe()) for net in networks for side in (0, 1))


def test_a_resnet_run_resumes_exactly(tmp_path):
    tiny = (
        "network.kind=resnet network.blocks=1 network.channels=8 selfplay.games=4 "
        "selfplay.simulations=2 arena.games=2 arena.simulations=2"
    )
    train(tmp_path / "a", *tiny.split(), "iterations=1")
    resumed, whole = (train(tmp_path / name, *tiny.split(), "iterations=2") for name in "ab")
    assert contents(resumed.folder) == contents(whole.folder)


def test_the_learning_rate_has_its_own_schedule():
    settings = {"learning_rate": 1, "final_learning_rate": 0.2, "decay_from": 2, "decay_until": 4}
    assert [
        scheduled_rate(AZConfig(learner=settings).learner, n) for n in range(1, 6)
    ] == pytest.approx([1, 1, 0.6, 0.2, 0.2])


@pytest.mark.parametrize(
    "sample", ["az-run-v1", "az-run-v2", "az-run-v3", "az-run-v4", "az-run-v5"]
)
def test_a_stored_run_goes_on_from_its_weights_and_its_optimisers_moments(tmp_path, sample):
    shutil.copytree(DATA / sample, tmp_path, dirs_exist_ok=True)
    assert AZPolicy(8, checkpoint=tmp_path / "checkpoints" / "000001.safetensors").game == "uttt"
    stored, seen, steps = load_file(tmp_path / "state.safetensors"), {}, []

    def loss(module, batch):
        seen.update(seen or {f"learner/{name}": got for name, got in weights_of(module).items()})
        steps.append(len(batch))
        return default_loss(module, batch)

    def holds(array, old):
        """An upgrade may have added columns."""
        return array.ndim == old.ndim and np.array_equal(array[tuple(map(slice, old.shape))], old)

    moments = unpack(from_group("optimiser", STATE.load(tmp_path / "state.safetensors")[1]))[1]
    restored = [got.numpy() for state in moments["state"].values() for got in state.values()]
    status = train_az(run_dir=tmp_path, overrides=["iterations=2"], loss=loss)
    assert (status.iteration, status.games) == (2, 4)
    for name, old in stored.items():
        if name.startswith("learner/"):
            assert holds(seen[name], old), name
        elif name.startswith("optimiser/") and old.dtype != np.uint8:
            assert any(holds(array, old) for array in restored), name
    later = unpack(from_group("optimiser", STATE.load(tmp_path / "state.safetensors")[1]))[1]
    before, after = (
        max(got["step"] for got in each["state"].values()) for each in (moments, later)
    )
    assert after == before + len(steps)


def test_a_stored_run_goes_on_with_the_settings_that_it_had(tmp_path):
    shutil.copytree(DATA / "az-run-v4", tmp_path, dirs_exist_ok=True)
    ((_, stored),) = read_layers(tmp_path / "config.yaml", ())
    train_az(run_dir=tmp_path, overrides=["iterations=2"])
    added = {"deep_simulations": None, "deep_from": "16", "deep_until": "39"}
    added = {f"selfplay.{key}": value for key, value in added.items()}
    assert saved_settings(tmp_path) == stored | added | {"iterations": "2"}


def test_keys_that_an_old_run_lacks_mean_what_its_release_did():
    config = saved_config(DATA / "az-run-v1", AZConfig)
    assert (config.learner.optimizer, config.learner.averaging) == ("adamw", False)
    RUN.upgrade(
        {"format": "uttt-run", "version": 1, "trainer": "az"}, "", old := {"network.kind": "custom"}
    )
    assert not AZConfig.from_settings(("stored", old)).overlaps


def test_an_old_runs_own_optimiser_keeps_its_rate_under_the_same_command(tmp_path):
    shutil.copytree(DATA / "az-run-v4", tmp_path, dirs_exist_ok=True)
    config = tmp_path / "config.yaml"
    config.write_text(config.read_text().replace("learning_rate: 0.01", "learning_rate: 0.002"))
    for iterations, setting, rate in (2, 0.002, 0.03), (3, 0.001, 0.015):
        overrides = [f"iterations={iterations}", f"learner.learning_rate={setting}"]
        status = train_az(None, tmp_path, overrides, optimizer=lambda weights: Muon(weights, 0.03))
        assert status.metrics["train/learning_rate"] == pytest.approx(rate)
