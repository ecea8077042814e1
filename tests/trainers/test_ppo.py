import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import algorithms
import trainers
from algorithms import PPOPolicy, RandomPolicy, make_policy
from algorithms.networks.torch_io import weights_of
from tests.helpers import DATA, ROOT, observations_of, play_game, random_game
from tests.trainers.runs import contents, events, steps
from trainers.core.config import read_layers
from trainers.core.formats import STATE
from trainers.ppo.config import PPOConfig
from trainers.ppo.loss import Batch
from trainers.ppo.rollout import Rollout, SelfPlayGames, advantages_of, sample
from uttt_env import InputError, State
from uttt_env.errors import Failure

SMOKE = ROOT / "configs" / "ppo_smoke.yaml"


def train(folder, *overrides, **options):
    return trainers.train_ppo(SMOKE, folder, ("device=cpu", "eval.every=0", *overrides), **options)


@pytest.fixture(scope="module")
def straight(tmp_path_factory):
    return train(tmp_path_factory.mktemp("straight"), "iterations=6").folder


class Fixed(torch.nn.Module):
    """It all but always plays the lowest legal action, or with a `slope` above 0 the highest."""

    def __init__(self, slope=-50):
        super().__init__()
        self.logits = torch.nn.Parameter(slope * torch.arange(81.0))

    def forward(self, observations):
        return self.logits.expand(len(observations), 81), torch.zeros(len(observations))


def test_the_default_preset_spells_out_the_built_in_defaults():
    layers = read_layers(ROOT / "configs" / "ppo.yaml", ())
    assert layers[0][1].keys() == PPOConfig().settings().keys()
    assert PPOConfig.from_settings(*layers) == PPOConfig()


def test_the_command_trains_logs_and_its_checkpoint_plays_with_and_without_search(uttt, tmp_path):
    done = uttt("train-ppo", "--config", SMOKE, "--run-dir", tmp_path)
    assert done.status == 0
    assert "uttt tournament ppo:checkpoint=" in done.out
    assert {"train/policy_loss", "selfplay/moves_per_second", "eval/score_vs_mcts"} <= set(
        events(tmp_path).Tags()["scalars"]
    )
    assert len(list(tmp_path.glob("checkpoints/*"))) == 4
    players = (make_policy(f"{name}:checkpoint={tmp_path}") for name in ("ppo", "az"))
    assert play_game(*players)[1].is_over
    assert uttt("interpret", tmp_path, "--mode", "curves").status == 0


def test_seeds_of_ppo_form_a_group_whose_curve_starts_untrained(uttt, tmp_path):
    quick = "--config", SMOKE, "--set", "iterations=2", "--set", "eval.every=0"
    assert uttt("train-ppo", *quick, "--seeds", "0,1", "--run-dir", tmp_path / "r").status == 0
    done = uttt("compare", tmp_path / "r", "--out", tmp_path / "c", "--games", 10, "--json")
    (group,) = json.loads(done.out)["groups"]
    assert [point["iteration"] for point in group["points"]] == [0, 1, 2]
    assert (len(group["runs"]), group["simulations"]) == (2, 0)


def test_a_few_seconds_of_training_beat_random(tmp_path):
    larger = "selfplay.parallel_games=256", "selfplay.rollouts=8", "learner.batch_size=1024"
    status = train(tmp_path, "iterations=6", "learner.learning_rate=1e-2", *larger)
    ours, opponent = PPOPolicy(status.best, seed=0), RandomPolicy(seed=0)
    assert sum(play_game(opponent, ours)[1].winner == 1 for _ in range(100)) >= 65


def test_resumed_run_equals_an_uninterrupted_one_and_another_seed_does_not(straight, tmp_path):
    train(tmp_path / "resumed", "iterations=3")
    trainers.train_ppo(run_dir=tmp_path / "resumed", overrides=["iterations=6"])
    assert contents(tmp_path / "resumed") == contents(straight)
    assert contents(train(tmp_path / "other", "iterations=6", "seed=1").folder) != contents(
        straight
    )


def test_a_killed_run_goes_on_as_if_it_had_not_been(tmp_path):
    folder, endless = tmp_path / "killed", ("iterations=9999", "eval.every=0", "device=cpu")
    command = [
        sys.executable,
        "-m",
        "uttt_cli",
        "train-ppo",
        "--config",
        SMOKE,
        "--run-dir",
        folder,
    ]
    command += [f"--set={setting}" for setting in endless]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}) as process:
        try:
            while not (folder / "checkpoints" / "000004.safetensors").exists():
                assert process.poll() is None
                time.sleep(0.01)
        finally:
            process.send_signal(signal.SIGKILL)
    goal = STATE.load(folder / "state.safetensors")[0]["iteration"] + 2
    train(folder, f"iterations={goal}")
    assert contents(folder) == contents(train(tmp_path / "straight", f"iterations={goal}").folder)
    assert steps(folder) == list(range(1, goal + 1))


@pytest.mark.parametrize("games", [8, 64])
def test_a_run_may_go_on_with_another_number_of_games(tmp_path, games):
    train(tmp_path, "iterations=1")
    train(tmp_path, "iterations=2", f"selfplay.parallel_games={games}")
    assert len(STATE.load(tmp_path / "state.safetensors")[1]["plies"]) == games


def test_the_pool_holds_the_newest_copies(straight):
    stored = STATE.load(straight / "state.safetensors")[1]
    for place, iteration in enumerate((5, 6)):
        module = algorithms.load_module(straight / "checkpoints" / f"{iteration:06}.safetensors")
        assert (stored[f"pool/{place}/policy.bias"] == module.policy.bias.detach().numpy()).all()
    assert "pool/2/policy.bias" not in stored


def test_an_opponent_plays_one_side_of_its_share_and_the_last_mover_gets_the_reward():
    settings = "selfplay.parallel_games=4", "selfplay.moves=200", "pool.share=0.5"
    games = SelfPlayGames(
        PPOConfig.from_settings(*read_layers(None, settings)), torch.device("cpu")
    )
    rollout, _ = games.play(Fixed(), Fixed(slope=50))
    for game, opponent_seat in enumerate((0, 1, None, None)):
        state = State()
        for _, _, action, _, _, reward, ended, is_own, plies in zip(
            *(column[:, game] for column in rollout), strict=True
        ):
            mover = state.to_move
            assert is_own == (mover != opponent_seat)
            assert action == (min if is_own else max)(state.legal_actions())
            state = state.play(int(action))
            assert (ended, plies) == (state.is_over, (state.grid() >= 0).sum())
            assert reward == (state.winner == mover) - (state.winner == 1 - mover)
            state = State() if ended else state
    assert rollout.ended.sum() >= 8


@pytest.mark.parametrize(("gamma", "gae_lambda"), [(1, 1), (1, 0), (0.9, 0.7)])
def test_advantages_are_those_of_the_definition_as_x_sees_them(gamma, gae_lambda):
    values, rewards = torch.tensor([0.1, -0.3, 0.5, 0.2, -0.4]), torch.tensor([0, 0, 1.0, 0, 0])
    rollout = Rollout(
        *[None] * 4, values[:, None], rewards[:, None], rewards[:, None] != 0, None, None
    )
    found = advantages_of(rollout, torch.tensor([0.6]), gamma, gae_lambda)[:, 0]
    for first, last, after in ((0, 3, 0), (3, 5, 0.6)):  # a whole game, and the start of the next
        signs = (-1) ** np.arange(last - first + 1)
        for_x = np.append(values[first:last], after) * signs
        errors = rewards[first:last].numpy() * signs[:-1] + gamma * for_x[1:] - for_x[:-1]
        for ply in range(last - first):
            expected = sum(errors[ply:] * (gamma * gae_lambda) ** np.arange(len(errors) - ply))
            assert found[first + ply] == pytest.approx(signs[ply] * expected, abs=1e-6)


def test_the_loss_stops_pushing_a_move_whose_chance_has_changed_enough():
    logits, masks = torch.zeros(4, 81, requires_grad=True), (torch.arange(81) < 2).expand(4, 81)
    before, advantages = torch.tensor([0.3, 0.3, 0.9, 0.9]), torch.tensor([1.0, -1, 1, -1])
    zeros = torch.zeros(4)
    batch = Batch(None, masks, zeros.long(), before.log(), advantages, zeros + 0.5, PPOConfig())
    terms = trainers.ppo_loss(logits, zeros, batch)
    terms["policy_loss"].backward()
    assert logits.grad[:, 0].sign().tolist() == [0, 1, -1, 0]
    assert not logits.grad[:, 2:].any()
    assert terms["value_loss"].item() == pytest.approx(0.25 * batch.config.learner.value_weight)
    assert terms["entropy_loss"].item() == pytest.approx(
        -np.log(2) * batch.config.learner.entropy_weight
    )


def test_own_module_loss_optimizer_and_watcher_work_as_for_az(tmp_path):
    class Net(torch.nn.Linear):
        def __init__(self):
            super().__init__(810, 82)

        def forward(self, observations):
            out = super().forward(observations.flatten(1))
            return out[:, :81], out[:, 81].tanh()

    def loss(module, batch):
        terms = trainers.ppo_loss(*module(batch.observations), batch)
        return terms | {"size": module.weight.square().mean()}

    own = {"module": Net, "loss": loss, "optimizer": lambda weights: torch.optim.SGD(weights, 0.1)}
    status = train(tmp_path, "eval.every=3", **own, watcher=lambda status: {"mine/one": 1})
    assert {"train/size", "mine/one", "eval/score_vs_random"} <= status.metrics.keys()
    assert PPOPolicy(tmp_path, module=Net)(State()) in range(81)
    with pytest.raises(InputError, match="give it again"):
        train(tmp_path, "iterations=4")


def test_a_run_that_diverges_says_so_and_keeps_its_last_good_state(tmp_path):
    before = contents(train(tmp_path).folder)
    with pytest.raises(Failure, match="stopped being finite in iteration 4"):
        train(tmp_path, "iterations=5", "learner.learning_rate=1e6", "selfplay.rollouts=8")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("game=aviary", "nothing hidden"),
        ("rules=standard,backend", "one rule set"),
        ("selfplay.simulations=8", "unknown key"),
        ("selfplay.moves=1e7", "too much for memory"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(uttt, tmp_path, setting, cause):
    done = uttt("train-ppo", "--run-dir", tmp_path / "run", "--set", setting)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert cause in done.err
    assert not (tmp_path / "run").exists()


def test_the_policy_plays_the_modules_favourite_or_draws_by_its_temperature(straight):
    module, state = algorithms.load_module(straight), random_game(3)[0][5]
    policy = PPOPolicy(straight, temperature=0.1, seed=0)
    chances = policy.analyze(state).probabilities
    expected = []
    for symmetry, moved in enumerate(State.action_symmetries):  # its seed picks one
        logits = module(observations_of([state.transformed(symmetry)]))[0][0, moved.tolist()]
        expected.append((logits[state.legal_actions()] / 0.1).softmax(0).detach().numpy())
    assert any(np.allclose(chances[state.legal_actions()], each, atol=0.01) for each in expected)
    drawn = np.bincount([policy(state) for _ in range(1000)], minlength=81) / 1000
    assert drawn == pytest.approx(chances, abs=0.05)
    assert PPOPolicy(straight, seed=0)(state) == chances.argmax()
    with pytest.raises(InputError, match="train-ppo"):
        make_policy("ppo")


def test_a_stored_run_of_version_2_goes_on(tmp_path):
    shutil.copytree(DATA / "ppo-run-v2", tmp_path, dirs_exist_ok=True)
    stored, seen = STATE.load(tmp_path / "state.safetensors")[1], []

    def loss(module, batch):
        seen.append(weights_of(module))
        return batch.default_terms(module(batch.observations))

    assert trainers.train_ppo(None, tmp_path, ["iterations=2"], loss=loss).iteration == 2
    assert all(np.array_equal(got, stored[f"learner/{name}"]) for name, got in seen[0].items())


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_it_trains_on_a_gpu(tmp_path, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"no {device} device")
    train(tmp_path, f"device={device}")
    assert train(tmp_path, f"device={device}", "iterations=4").iteration == 4


def test_the_game_length_is_that_of_the_games_that_ended(tmp_path):
    train(
        tmp_path,
        "iterations=12",
        "seed=1",
        "selfplay.rollouts=1",
        module=Fixed,
        loss=lambda module, batch: {"none": 0 * module(batch.observations)[0].sum()},
    )
    lengths = {event.value for event in events(tmp_path).Scalars("selfplay/game_length")}
    assert lengths == {len(play_game(*[lambda state: min(state.legal_actions())] * 2)[0])}


def test_no_illegal_move_is_drawn_even_if_a_running_sum_creeps_over_zeros(monkeypatch):
    cumsum, masks = torch.Tensor.cumsum, torch.arange(81).expand(2000, 81) % 9 == 4
    creep = torch.arange(81) * 0.01
    monkeypatch.setattr(torch.Tensor, "cumsum", lambda self, dim: cumsum(self, dim) + creep)
    assert set(sample(torch.zeros(2000, 81), masks).tolist()) == set(range(4, 81, 9))
