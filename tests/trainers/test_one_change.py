"""One change to an experiment changes nothing else."""

import shutil

import numpy as np
import pytest
import torch

import algorithms
import trainers
from algorithms import AZPolicy
from algorithms.networks.checkpoint import DEFAULT_HIDDEN, Network
from tests.helpers import ROOT, observations_of, random_game, small_network
from tests.trainers import zoo
from tests.trainers.runs import events
from tests.trainers.test_learning import az, ppo
from trainers.az.config import AZConfig
from trainers.core.config import read_layers
from trainers.core.folder import saved_config
from trainers.core.learner import IN_TORCH
from trainers.core.start import resolve_network
from uttt_env import InputError, State


def resolved(*overrides, module=None):
    return resolve_network(AZConfig.from_settings(*read_layers(None, overrides)), None, module)


def terms(folder):
    return {tag for tag in events(folder).Tags()["scalars"] if tag.endswith(("_loss", "/mine"))}


class Skips(zoo.WithHead):
    """It begins as its parent, and then learns a term of its own for the logits."""

    def __init__(self):
        super().__init__()
        self.extra = torch.nn.Parameter(torch.zeros(81))

    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs._replace(logits=outputs.logits + self.extra)


class Sharper(algorithms.PatternNet):
    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs._replace(logits=outputs.logits * 2)


@pytest.mark.parametrize(
    ("overrides", "module", "expected"),
    [
        ([], zoo.Plain, {"kind": "custom"}),
        ([], zoo.WithHead, {}),
        (["network.kind=resnet"], None, {"kind": "resnet"}),
        (["network.kind=Compact"], None, {"kind": "compact"}),
        (["start_from=packaged"], None, {}),
        (["start_from=packaged", "network.hidden=512"], None, {"hidden": 512}),
        (["start_from=packaged-v1"], None, {"kind": "compact", "hidden": 512}),
        (["game=isolation"], None, {"kind": "compact"}),
    ],
)
def test_only_the_network_follows_from_anything_else(overrides, module, expected):
    ours, default = resolved(*overrides, module=module).model_dump(), resolved().model_dump()
    assert ours.pop("network") == default.pop("network") | expected
    typed = {override.partition("=")[0] for override in overrides}
    assert {key for key in ours if ours[key] != default[key]} <= typed


def test_a_network_in_torch_gets_larger_batches_unless_they_are_set():
    def batch(*overrides, module=None):
        config = resolved(*overrides, module=module)
        return config.parallel_games(config.architecture)

    assert batch(module=zoo.Plain) == batch("network.kind=resnet") > 4 * batch(module=zoo.WithHead)
    assert batch("selfplay.parallel_games=8", module=zoo.Plain) == 8


def test_packaged_is_widened_and_plays_as_it_did(tmp_path):
    az(tmp_path, "iterations=1", "start_from=packaged", "network.hidden=512")
    wide = algorithms.load_module(tmp_path / "checkpoints" / "000000.safetensors")
    inputs = observations_of(random_game(0)[0][:20])
    assert (type(wide), wide.architecture.hidden) == (algorithms.PatternNet, 512)
    assert torch.allclose(wide(inputs)[0], algorithms.load_module()(inputs)[0], atol=1e-4)


@pytest.mark.parametrize("train", [az, ppo])
def test_a_head_that_no_loss_reads_leaves_the_run_as_it_was(tmp_path, train):
    plain = Network.load(train(tmp_path / "plain").best)
    headed = Network.load(train(tmp_path / "headed", module=zoo.WithHead).best)
    assert headed.architecture == plain.architecture
    assert all(np.array_equal(got, headed.tensors[name]) for name, got in plain.tensors.items())


@pytest.mark.parametrize("train", [az, ppo])
def test_a_loss_adds_its_term_to_all_the_default_ones(tmp_path, train):
    def loss(module, batch):
        outputs = module(batch.observations)
        return trainers.default_terms(outputs, batch) | {"mine": outputs.hidden.mean()}

    default = terms(train(tmp_path / "plain", "iterations=1").folder)
    assert terms(train(tmp_path / "mine", "iterations=1", loss=loss).folder) == {
        *default,
        "train/mine",
    }
    assert len(default) == 3


def test_a_head_that_no_loss_trained_is_never_read(tmp_path, caplog):
    def loss(module, batch):
        return trainers.az_loss(*module(batch.observations)[:2], batch)

    module = algorithms.load_module(az(tmp_path, loss=loss).best)
    assert not module(observations_of(random_game(0)[0][:20])).draw_logits.any()
    assert caplog.text.count("trains the draw head") == 1


@pytest.mark.parametrize(("module", "first_kind"), [(Skips, "pattern"), (Sharper, "custom")])
@pytest.mark.parametrize("train", [az, ppo])
def test_a_subclass_that_answers_otherwise_runs_in_torch_and_says_so(
    tmp_path, caplog, train, module, first_kind
):
    best = train(tmp_path, module=module).best
    assert caplog.text.count(IN_TORCH) == 1
    first = Network.load(tmp_path / "checkpoints" / "000000.safetensors")
    assert (first.architecture.kind, Network.load(best).architecture.kind) == (first_kind, "custom")
    with pytest.raises(InputError, match="module="):
        AZPolicy(0, checkpoint=best)(State())
    assert train(tmp_path, "iterations=4", module=module).iteration == 4


def test_a_subclass_keeps_the_width_that_its_code_gives(tmp_path):
    with pytest.raises(InputError, match=rf"the module has {DEFAULT_HIDDEN} units.*hidden=64"):
        az(tmp_path / "run", "network.hidden=64", module=zoo.WithHead)
    assert not (tmp_path / "run").exists()


def test_the_ownership_example_learns_its_term_and_plays_without_its_code(
    uttt, tmp_path, monkeypatch
):
    shutil.copy(ROOT / "docs" / "examples" / "ownership_head.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    code = "--module", "ownership_head.Net", "--loss", "ownership_head.loss"
    smoke = "--config", ROOT / "configs" / "smoke.yaml", "--set", "eval.every=0"
    assert uttt("train-az", *smoke, *code, "--run-dir", "run").status == 0
    first, *_, last = events(tmp_path / "run").Scalars("train/ownership")
    assert last.value < first.value
    assert saved_config(tmp_path / "run", AZConfig).network.kind == "pattern"
    assert uttt("tournament", "az:checkpoint=run,simulations=2", "random", "--games", 2).status == 0


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_packaged_name_means_our_network_whatever_lies_here(tmp_path, monkeypatch, is_folder):
    ours = Network.load("packaged-v1").architecture
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "packaged-v1" / ("best.safetensors" * is_folder)
    path.parent.mkdir(exist_ok=True)
    small_network("pattern").save(path)
    analyses = [
        algorithms.make_policy(f"az:checkpoint={name},simulations=0", 0).analyze(State()).value
        for name in ("packaged-v1", "./packaged-v1")
    ]
    assert Network.load("packaged-v1").architecture == ours and analyses[0] != analyses[1]


def test_a_head_is_cleared_only_if_what_it_reads_is_learning(tmp_path):
    def frozen_trunk():
        module = algorithms.load_module()
        for layer in module.encoder, module.boards, module.whole:
            layer.requires_grad_(False)
        return module

    def loss(module, batch):
        return {"value": (module(batch.observations).values - batch.values).square().mean()}

    tuned = algorithms.load_module(
        az(tmp_path, "iterations=1", module=frozen_trunk, loss=loss).best
    )
    assert not tuned.results.weight[1].any()
    assert torch.equal(tuned.policy.weight, frozen_trunk().policy.weight)


def test_a_size_that_is_given_counts_even_if_it_is_the_default(tmp_path):
    small_network("resnet").save(tmp_path / "start")
    with pytest.raises(InputError, match=r"needs network\.blocks=1"):
        az(tmp_path / "run", f"start_from={tmp_path / 'start'}", "network.blocks=6")


def test_a_diverged_module_is_not_saved_and_one_in_double_precision_is(tmp_path):
    algorithms.save_module(module := algorithms.PatternNet().double(), tmp_path / "tuned")
    module.policy.bias.data[0] = torch.nan
    with pytest.raises(InputError, match="not finite"):
        algorithms.save_module(module, tmp_path / "tuned")
    assert Network.load(tmp_path / "tuned").architecture.kind == "pattern"
