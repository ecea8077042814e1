import json
from dataclasses import replace

import numpy as np
import pytest

from algorithms.linear import LinearModel
from tests.helpers import DATA, ROOT
from trainers import train_linear
from trainers.core.config import read_layers
from trainers.linear.config import LinearConfig
from trainers.linear.selfplay import Experience, play_in_python, self_play
from trainers.linear.train import reinforce
from uttt_env.companions.tictactoe import TicTacToe

SHORT = ["selfplay.games=20", "arena.games=4", "eval.every=0"]


def test_the_preset_spells_out_the_built_in_defaults():
    layers = read_layers(ROOT / "configs" / "linear.yaml", ())
    assert layers[0][1].keys() == LinearConfig().settings().keys()
    assert LinearConfig.from_settings(*layers) == LinearConfig()


def test_self_play_in_the_kernel_matches_self_play_in_python():
    model = LinearModel.untrained("tictactoe")
    model = replace(model, weights=np.array([2, 0.5, 0, 1, -1, 1, 0.5]))

    def averages(play, games):
        gradients, states, neg_log_probs, results = play(model, TicTacToe(), games, 0)
        columns = gradients, gradients**2, gradients * results[:, None], states * results[:, None]
        return np.column_stack([*columns, states, neg_log_probs]).mean(axis=0)

    assert averages(self_play, 20_000) == pytest.approx(averages(play_in_python, 1500), abs=0.025)


def test_only_results_that_beat_the_baseline_move_the_weights():
    model, config = LinearModel.untrained("tictactoe"), LinearConfig()
    win = Experience(np.eye(7)[:1], np.eye(5)[:1], np.zeros(1), np.ones(1))
    stepped, _ = reinforce(model, win, config, 1)
    assert stepped.weights[0] > 0 and not stepped.weights[1:].any() and stepped.baseline[0] > 0
    expected, _ = reinforce(replace(model, baseline=np.eye(5)[0]), win, config, 1)
    assert not expected.weights.any()


@pytest.mark.parametrize(
    ("game", "liked"),
    [
        ("uttt", ["wins_game", "wins_board"]),
        ("tictactoe", ["wins", "blocks"]),
        ("isolation", ["territory_lead"]),
        ("aviary", ["play_best_points", "taken_points"]),
    ],
)
def test_a_short_run_learns_what_is_plainly_good(uttt, tmp_path, game, liked):
    settings = "iterations=4 selfplay.games=120 arena.games=10 eval.games=20"
    options = [f"--set={setting}" for setting in [*settings.split(), "eval.opponent_simulations=1"]]
    done = uttt("train-linear", "--game", game, "--run-dir", tmp_path, "--json", *options)
    metrics = json.loads(done.out)["metrics"]
    assert [name for name in liked if metrics[f"weights/{name}"] > 0] == liked
    assert metrics["eval/score_vs_random"] > 0.6


def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path):
    train_linear(None, tmp_path / "a", [*SHORT, "iterations=2"])
    for name in "ab":
        train_linear(None, tmp_path / name, [*SHORT, "iterations=4"])
    for name in ("best.safetensors", "checkpoints/000004.safetensors"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_the_saved_sample_run_resumes(tmp_path):
    for path in (DATA / "linear" / "run-v1").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    status = train_linear(None, tmp_path, ["iterations=2"])
    assert (status.iteration, status.games) == (2, 40)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train-linear", "--game", "aviary", "--rules", "backend"], "rules of aviary"),
        (["train-linear", "--set", "learner.learning_rat=1"], "did you mean"),
        (["train-linear", "--set", "selfplay.games=1e9"], "50000"),
        (["train-az", "--game", "aviary"], "nothing hidden"),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_no_run(uttt, tmp_path, arguments, cause):
    done = uttt(*arguments, "--run-dir", tmp_path / "run")
    assert done.status == 2 and cause in done.err and done.err.count("\n") == 1
    assert not (tmp_path / "run").exists()
