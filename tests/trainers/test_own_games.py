"""A game of one's own, in every search and command."""

import functools
import itertools
import json
import operator
import shutil

import numpy as np
import pytest
import torch

import algorithms
import trainers
from tests.data.players.own_games import Faulty, Nim, Wide
from tests.helpers import DATA, ROOT, python, unchecked
from trainers.evaluation import rungs
from trainers.tournament import Plan, run_tournament
from trainers.workers import Workers
from uttt_env import InputError, States
from uttt_env.games import state_class

NIM = "tests.data.players.own_games.Nim"


def is_won(state):
    return functools.reduce(operator.xor, state.board % 4) != 0


@pytest.fixture(scope="module")
def won():
    """Every position that the mover wins."""
    heaps = itertools.product(range(4), range(5), range(6))
    states = (state_class(Nim).from_notation("X;0;{},{},{}".format(*each)) for each in heaps)
    return States.of(filter(is_won, states))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {"game": Nim, "iterations": 12, "learner.batch_size": 256, "checkpoint_every": 12}
    return trainers.train_az(settings, tmp_path_factory.mktemp("nim") / "run").folder


def test_minimax_is_perfect_and_mcts_nearly(won):
    for spec, least in ("minimax", 1), ("mcts:simulations=3000", 0.9):
        policy = algorithms.make_policy(spec, 0, Nim)
        assert np.mean([not is_won(state.play(policy(state))) for state in won]) >= least
    with pytest.raises(InputError, match=r"env\.unwrapped\.position"):
        policy(won[0].observe())


def test_the_default_run_learns_it_with_a_network_that_searches_in_the_kernel(run, won):
    search, module = algorithms.BatchSearch(run, 100), algorithms.load_module(run)
    assert isinstance(module, algorithms.CompactNet)
    assert np.mean([not is_won(state) for state in won.play(search(won).actions)]) > 0.9
    in_torch = algorithms.BatchSearch(torch.nn.Sequential(module), 0)
    for ours, theirs in zip(search.evaluate(won), in_torch.evaluate(won), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.02)


def test_the_commands_take_its_dotted_name(uttt, run, tmp_path, monkeypatch):
    def command(*arguments):
        done = uttt(*arguments, "--game", NIM)
        assert done.status == 0, done.err
        return done.out

    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    az, first = (
        f"az:checkpoint={run},simulations=50",
        "py:factory=tests.data.players.own_policies.first",
    )
    assert "[3 4 5]" in command("play", "-x", "human", "-o", az)
    command("tournament", az, first, "random", "--games", 4, "--out", tmp_path / "results")
    assert "forfeit" not in command("show", tmp_path / "results" / "games.jsonl")
    for number, source in enumerate([az, "mcts:simulations=5", run]):
        command("dataset", source, "--games", 3, "--out", tmp_path / f"{number}.npz")
        assert np.load(tmp_path / f"{number}.npz")["observations"].shape[1:] == (3, 6, 1)
    assert "The scale is Nim@" in command(
        "compare", run, "--games", 20, "--out", tmp_path / "figure"
    )
    rated = json.loads(command("rate", az, "--games", 60, "--json"))
    assert rated["low"] > rated["rungs"]["mcts:simulations=4"] and rated["accuracy"] is None
    assert f"--game {NIM}" in command("train-az", "--run-dir", run)


@pytest.mark.parametrize("game", [Nim, "tictactoe"])
def test_ppo_learns_any_board_game_and_resumes_exactly(game, tmp_path):
    settings = {"game": game, "selfplay.parallel_games": 128, "learner.batch_size": 256}
    settings |= {"learner.threads": 1, "eval.opponent_simulations": 2, "selfplay.rollouts": 8}
    trainers.train_ppo(settings, tmp_path / "a", ["iterations=1", "eval.every=0"])
    resumed, whole = (
        trainers.train_ppo(settings, tmp_path / name, ["iterations=6", "eval.every=6"])
        for name in "ab"
    )
    assert resumed.best.read_bytes() == whole.best.read_bytes()
    assert whole.metrics["eval/score_vs_random"] > 0.7


def test_files_say_that_the_game_has_changed_and_never_import_it(run, tmp_path, caplog):
    done = python("-m", "uttt_cli", "compare", run, "--out", tmp_path / "out", cwd=ROOT)
    assert done.returncode == 2 and "give its class with --game FILE.Nim" in done.stderr
    copied = shutil.copytree(run, tmp_path / "run")
    for file in copied / "config.yaml", copied / "best.safetensors":
        file.write_bytes(file.read_bytes().replace(state_class(Nim).game.encode(), b"Nim@00000000"))
    with pytest.raises(InputError, match="Nim@00000000, which has changed to Nim@"):
        trainers.train_az({"game": Nim}, copied)
    with pytest.raises(InputError, match="which has changed"):
        trainers.write_dataset(copied, tmp_path / "a.npz")
    algorithms.AZPolicy(checkpoint=copied, game=Nim)
    assert "the game Nim has changed" in caplog.text


def test_255_actions_and_255_moves():
    start = state_class(Wide)()
    assert functools.reduce(lambda state, _: state.play(200), range(255), start).status() == "Draw"

    def favouring_the_last(observations):
        return np.tile(np.arange(255) / 50, (len(observations), 1)), np.zeros(len(observations))

    for policy in (
        algorithms.make_policy("mcts:simulations=3000", 0, Wide),
        algorithms.BatchSearch(favouring_the_last, 20).as_policy(),
    ):
        assert policy(start.play(3)) == 254


def test_a_mistake_in_the_rules_stops_a_search_a_tournament_and_training(tmp_path):
    game = unchecked(Faulty)
    for job in (
        lambda: algorithms.make_policy("mcts", 0, game)(state_class(game)()),
        lambda: run_tournament(Plan(["random", "random"], game=game)),
        lambda: trainers.train_az({"game": game}, tmp_path / "run"),
    ):
        with pytest.raises(InputError, match=r"Faulty\.\w+ \(own_games.py, line"):
            job()
    assert not list(tmp_path.iterdir())


def test_a_stored_ladder_is_read_and_is_what_a_fit_gives(tmp_path, monkeypatch, caplog):
    start, stored = state_class("tictactoe")(), DATA / "ladder-v1" / "tictactoe.json"
    with Workers() as workers:
        monkeypatch.setattr(rungs, "ladders_folder", lambda: stored.parent)
        elos = rungs.rungs_for(start, workers)
        assert elos == json.loads(stored.read_text())["rungs"] and not caplog.text
        monkeypatch.setattr(rungs, "ladders_folder", lambda: tmp_path)
        assert rungs.rungs_for(start, workers) == pytest.approx(elos, abs=30)
    assert elos["random"] == 0 < elos["mcts:simulations=16"] < elos["mcts:simulations=1024"]
    assert (tmp_path / "tictactoe.json").exists()
