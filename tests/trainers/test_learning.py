"""Any ordinary module and optimiser learns under both trainers, and resumes to the same bytes."""

import pytest
import torch

import algorithms
import trainers
from algorithms import AZPolicy
from tests.helpers import ROOT, observations_of, random_game
from tests.trainers import zoo
from tests.trainers.runs import contents, events
from trainers.core.learner import default_loss, log_policy
from trainers.core.optimizer import Muon
from trainers.ppo.loss import log_ratios
from uttt_env import InputError, State

SMALL = ["eval.every=0", "learner.batch_size=64", "checkpoint_every=1"]
AZ = ["selfplay.games=4", "selfplay.simulations=2", "arena.games=2", "arena.simulations=1"]


def az(folder, *overrides, **code):
    settings = [*SMALL, *AZ, "learner.samples_per_position=1", *overrides]
    return trainers.train_az(ROOT / "configs" / "smoke.yaml", folder, settings, **code)


def ppo(folder, *overrides, **code):
    settings = [*SMALL, "selfplay.parallel_games=8", *overrides]
    return trainers.train_ppo(ROOT / "configs" / "ppo_smoke.yaml", folder, settings, **code)


def rates(folder):
    return [event.value for event in events(folder).Scalars("train/learning_rate")]


@pytest.mark.parametrize("train", [az, ppo])
@pytest.mark.parametrize(
    "code",
    [{"module": module} for module in zoo.MODULES]
    + [{"module": zoo.Plain, "optimizer": optimizer} for optimizer in zoo.OPTIMIZERS],
    ids=lambda code: [*code.values()][-1].__name__,
)
def test_a_run_changes_the_network_and_resumes_to_the_same_bytes(tmp_path, train, code):
    train(tmp_path / "resumed", "iterations=2", **code)
    resumed, whole = (train(tmp_path / name, **code) for name in ("resumed", "whole"))
    assert contents(resumed.folder) == contents(whole.folder)
    first, last = (
        AZPolicy(0, checkpoint=path, module=code["module"], seed=0).analyze(State())
        for path in (whole.folder / "checkpoints" / "000000.safetensors", whole.best)
    )
    assert abs(first.probabilities - last.probabilities).max() > 0


@pytest.mark.parametrize("module", [zoo.batch_norm, zoo.dropout, zoo.Recurrent, None])
def test_ppos_ratio_is_1_until_a_step_is_taken(tmp_path, module):
    largest = []

    def loss(module, batch):
        logs = log_ratios(log_policy(module(batch.observations)[0], batch.masks), batch)
        largest.append(logs.abs().max().item())
        return default_loss(module, batch)

    resnet = ["network.kind=resnet", "network.blocks=1", "network.channels=8"] * (module is None)
    metrics = ppo(tmp_path, "learner.batch_size=999", *resnet, module=module, loss=loss).metrics
    assert len(largest) == 6 and max(largest) < 1e-4
    assert metrics["train/clip_fraction"] == 0
    assert metrics["train/approx_kl"] == pytest.approx(0, abs=1e-6)
    assert abs(metrics["train/explained_variance"]) < 10  # and so not NaN


def test_large_steps_show_in_ppos_curves(tmp_path):
    metrics = ppo(
        tmp_path, "learner.epochs=8", "learner.learning_rate=0.03", "iterations=1"
    ).metrics
    assert metrics["train/clip_fraction"] > 0.05 and metrics["train/approx_kl"] > 0.005


@pytest.mark.parametrize("train", [az, ppo])
@pytest.mark.parametrize("change", ["learner.optimizer=adamw", "network.hidden=256", "seed=-1"])
def test_a_refusal_changes_nothing(tmp_path, train, change):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.name != ".lock"}

    train(tmp_path, "iterations=1")
    before = files()
    with pytest.raises(InputError):
        train(tmp_path, change)
    assert files() == before
    assert train(tmp_path, "iterations=2").iteration == 2


def test_another_optimiser_cannot_take_over_a_run(tmp_path):
    az(tmp_path, "iterations=1", optimizer=torch.optim.SGD)
    with pytest.raises(InputError, match="learned with SGD, and cannot go on with Adam"):
        az(tmp_path, optimizer=torch.optim.Adam)


@pytest.mark.parametrize(
    ("setting", "own", "expected"),
    [
        (1e-2, 0.5, [0.5, 0.2525, 0.005]),
        (1e-6, 0.01, [1e-6] * 3),
        (1e-5, None, [1e-5] * 3),
    ],
)
def test_lowering_the_setting_lowers_the_rate_which_never_rises(tmp_path, setting, own, expected):
    schedule = "learner.decay_from=1", "learner.decay_until=3", f"learner.learning_rate={setting}"
    az(tmp_path, *schedule, optimizer=own and (lambda weights: torch.optim.SGD(weights, own)))
    assert rates(tmp_path) == pytest.approx(expected)


def test_a_closure_gives_the_gradient_where_the_weights_now_are(tmp_path):
    gradients = []

    class LooksAhead(torch.optim.SGD):
        def step(self, closure=None):
            bias = self.param_groups[0]["params"][-1]
            bias.data[:] = 3
            closure()
            gradients.append(bias.grad[0].item())

    def loss(module, batch):
        return {"square": module.head.bias.square().sum()}

    az(tmp_path, "iterations=1", module=zoo.Plain, loss=loss, optimizer=LooksAhead)
    assert set(gradients) == {6}


def test_muon_keeps_a_dead_units_fading_momentum_out_of_its_products():
    weights = torch.nn.Parameter(torch.zeros(8, 8))
    weights.grad = torch.eye(8) * torch.tensor([1e-20, *[1] * 7])
    Muon([weights], 1, weight_decay=0).step()
    assert weights.diag().ne(0).tolist() == [False, *[True] * 7]


def test_a_compiled_module_is_saved_and_loaded_with_or_without_its_wrapper(tmp_path):
    module, inputs = zoo.compiled(), observations_of(random_game(0)[0][:4])
    algorithms.save_module(module, tmp_path / "own")
    for factory in zoo.Plain, zoo.compiled:
        assert torch.equal(
            algorithms.load_module(tmp_path / "own", factory)(inputs)[0], module(inputs)[0]
        )
    algorithms.save_module(
        torch.compile(algorithms.PatternNet(), backend="eager"), tmp_path / "ours"
    )
    assert type(algorithms.load_module(tmp_path / "ours")) is algorithms.PatternNet


@pytest.mark.parametrize("train", [az, ppo])
def test_nan_from_the_start_is_not_blamed_on_the_learning_rate(tmp_path, train):
    def broken():
        module = zoo.Plain()
        module.head.bias.data[0] = torch.nan
        return module

    def loss(module, batch):
        return {"mine": module(batch.observations)[1].sum() * torch.nan}

    with pytest.raises(InputError, match="the module gives logits that are NaN"):
        train(tmp_path, module=broken)
    with pytest.raises(InputError, match="'mine' is nan before any step was taken"):
        train(tmp_path, loss=loss)


@pytest.mark.parametrize("train", [az, ppo])
@pytest.mark.parametrize("module", zoo.MODULES)
def test_every_module_learns_what_its_loss_asks(tmp_path, train, module):
    def loss(module, batch):
        return {"half": (module(batch.observations)[1] - 0.5).square().mean()}

    train(tmp_path, "learner.batch_size=16", "learner.learning_rate=3e-3", module=module, loss=loss)
    first, *_, last = events(tmp_path).Scalars("train/half")
    assert last.value < 0.7 * first.value
