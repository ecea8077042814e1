"""Training with a user's own module, loss, optimiser and watcher."""

import json
import shutil

import pytest
import torch

import algorithms
import trainers
from algorithms import AZPolicy
from algorithms.networks.checkpoint import Network
from tests.data.players import own_training as own
from tests.helpers import DATA, observations_of, play_game, random_game
from tests.trainers.test_training import SMOKE, contents, events, train
from uttt_env import InputError, State

OWN = "tests.data.players.own_training"
TINY = ("selfplay.games=4", "selfplay.simulations=2", "arena.games=2", "arena.simulations=2")


def curve(folder, tag):
    return {event.step: event.value for event in events(folder).Scalars(tag)}


@pytest.mark.parametrize("overlap", [False, True])
def test_an_unusual_module_trains_resumes_exactly_and_plays(tmp_path, overlap):
    settings = (*TINY, f"selfplay.overlap={overlap}", "learner.samples_per_position=1")
    train(tmp_path / "a", *settings, "iterations=1", module=own.Unusual)
    resumed, whole = (train(tmp_path / name, *settings, module=own.Unusual) for name in "ab")
    assert contents(resumed.folder) == contents(whole.folder)
    policy = AZPolicy(8, checkpoint=whole.best, module=own.Unusual, seed=0)
    assert policy.analyze(State()).value == policy.analyze(State()).value  # so, no dropout
    assert play_game(policy, policy)[1].is_over


def test_each_term_and_whatever_the_watcher_returns_gets_a_curve(tmp_path):
    def watcher(status):
        return {"mine/double": torch.tensor(2.0 * status.iteration)}

    for iterations in (2, 3):
        options = {"module": own.Net, "loss": own.loss, "watcher": watcher}
        status = train(tmp_path, *TINY, f"iterations={iterations}", **options)
    assert [(e.step, e.value) for e in events(tmp_path).Scalars("mine/double")] == [
        (1, 2),
        (2, 4),
        (3, 6),
    ]
    assert status.metrics["mine/double"] == 6
    assert curve(tmp_path, "selfplay/games") == {1: 4, 2: 8, 3: 12}
    for name in (
        "length",
        "policy_loss",
        "value_loss",
        "gradient_norm",
        "policy_kl",
        "outcome_error",
    ):
        points = curve(tmp_path, f"train/{name}")
        assert list(points) == [1, 2, 3] and min(points.values()) > 0


def test_the_sum_of_the_terms_is_what_the_given_optimiser_minimises(tmp_path):
    def loss(module, batch):
        return {"one": module.layer.bias[0], "two": 2 * module.layer.bias[0]}

    options = {"module": own.Net, "loss": loss, "optimizer": lambda p: torch.optim.SGD(p, lr=0.5)}
    one_step = (*TINY, "learner.samples_per_position=0.01", "arena.gating=false")
    before, after = (
        algorithms.load_module(
            train(tmp_path, *one_step, f"iterations={n}", **options).best, own.Net
        )
        for n in (1, 2)
    )
    assert (before.layer.bias - after.layer.bias).tolist() == pytest.approx([1.5] + [0] * 82)
    assert curve(tmp_path, "train/gradient_norm") == {1: 3, 2: 3}


@pytest.mark.parametrize(("averaging", "expected"), [(True, -2.5), (False, -4)])
def test_the_network_that_plays_is_the_mean_over_the_steps(tmp_path, averaging, expected):
    def loss(module, batch):
        return {"bias": module.layer.bias[0]}

    options = {"module": own.Net, "loss": loss, "optimizer": lambda p: torch.optim.SGD(p, lr=1)}
    settings = (*TINY, "iterations=1", f"learner.averaging={averaging}")
    positions = train(tmp_path / "a", *settings, **options).metrics["train/buffer_positions"]
    four_steps = f"learner.samples_per_position={4 * 128 / positions}"
    folder = train(tmp_path / "b", *settings, four_steps, **options).folder / "checkpoints"
    before, after = (
        algorithms.load_module(path, own.Net).layer.bias[0] for path in sorted(folder.iterdir())
    )
    assert (after - before).item() == pytest.approx(expected)


def test_the_command_takes_code_by_name_and_a_stored_name_is_only_a_label(uttt, tmp_path):
    run = "train-az", "--config", SMOKE, "--run-dir", tmp_path, *(f"--set={each}" for each in TINY)
    code = "--module", f"{OWN}.Net", "--loss", f"{OWN}.loss", "--optimizer", f"{OWN}.sgd"
    done = uttt(*run, "--set", "eval.every=0", *code)
    policy = f"az:checkpoint={tmp_path}/best.safetensors,module={OWN}.Net"
    assert f"uttt tournament {policy} " in done.out and " ".join(code) in done.out
    played = uttt(
        "tournament", f"{policy},simulations=2", "random", "--games", 2, "--out", tmp_path / "t"
    )
    assert played.status == 0, played.err

    before = (tmp_path / "config.yaml").read_bytes()
    for left_out in range(0, 6, 2):
        done = uttt(*run, "--set", "iterations=9", *code[:left_out], *code[left_out + 2 :])
        assert done.status == 2 and f"give it again with {code[left_out]}" in done.err
    assert (tmp_path / "config.yaml").read_bytes() == before
    done = uttt(
        *run, "--set", "iterations=4", "--set", "code.loss=null", *code[:2], *code[4:], "--json"
    )
    assert json.loads(done.out)["iterations"] == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"module": own.Net()}, r"write Net, not Net\(\)"),
        ({"module": own.WrongShape}, r"must return logits \[batch, 81\] and values"),
        ({"module": dict}, "must make a torch module"),
        ({"module": "nowhere.Net"}, "cannot import"),
        ({"loss": 3}, "wants a function"),
        ({"loss": lambda module, batch: batch.values.sum()}, "named terms"),
        ({"loss": lambda module, batch: {"each": batch.values}}, r"'each' has shape \[128\]"),
        ({"loss": lambda module, batch: {"fixed": batch.values.sum()}}, "depends on the module"),
        ({"optimizer": list}, "must make a torch optimiser"),
        ({"watcher": lambda status: {"mine": [1, 2]}}, "cannot log 'mine'"),
    ],
)
def test_a_mistake_in_the_code_is_named(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path / "run", *TINY, **options)
    assert "module" not in options or not (tmp_path / "run").exists()


def test_what_a_loss_raises_is_one_line_with_its_place(uttt, tmp_path):
    done = uttt(
        "train-az", "--config", SMOKE, "--run-dir", tmp_path, "--loss", f"{OWN}.broken_loss"
    )
    assert done.status == 2
    assert "AttributeError" in done.err and "own_training.py, line" in done.err.splitlines()[-1]


def test_earlier_samples_refuse_a_loss_that_needs_their_endings(tmp_path):
    shutil.copytree(DATA / "az-run-v3", tmp_path, dirs_exist_ok=True)
    with pytest.raises(InputError, match=r"batch\.outcomes.*earlier release"):
        trainers.train_az(None, tmp_path, ["iterations=2"], loss=own.outcome_loss)


def test_torchs_settings_are_left_as_they_were(tmp_path):
    threads, generator = torch.get_num_threads(), torch.get_rng_state()
    status = train(
        tmp_path, *TINY, "learner.threads=3", "eval.every=1", "iterations=1", module=own.Net
    )
    AZPolicy(2, checkpoint=status.best, module=own.Net)(State())
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), generator)


@pytest.mark.parametrize("name", ["packaged", "packaged-v1"])
def test_a_packaged_network_is_fine_tuned_and_played(tmp_path, name):
    module, states = algorithms.load_module(name), random_game(0)[0][:20]
    optimizer = torch.optim.Adam(module.parameters(), 1e-2)
    for _ in range(20):
        optimizer.zero_grad()
        (module(observations_of([states[0].transformed(0)]))[1] + 0.8).square().backward()
        optimizer.step()
    algorithms.save_module(module, tuned := tmp_path / "new" / "tuned.safetensors")
    assert Network.load(tuned).architecture == Network.load(name).architecture
    value = AZPolicy(0, checkpoint=tuned, contempt=0).analyze(State()).value
    assert value == pytest.approx(module(observations_of([State()]))[1].item(), abs=0.03)
    assert value < -0.4


def test_a_module_of_ones_own_is_saved_but_never_over_a_run(tmp_path):
    module, inputs = own.Net(), observations_of([State()])
    algorithms.save_module(module, path := tmp_path / "own.safetensors")
    assert torch.equal(algorithms.load_module(path, f"{OWN}.Net")(inputs)[0], module(inputs)[0])
    with pytest.raises(InputError, match="module="):
        algorithms.load_module(path)
    shutil.copytree(DATA / "az-run-v3", tmp_path / "run")
    with pytest.raises(InputError, match="already exists"):
        algorithms.save_module(module, tmp_path / "run" / "best.safetensors")
