"""Run by `test_ray.py`, inside a network namespace. Prints what it found as JSON."""

import functools
import json
import os
import signal
import sys
from pathlib import Path

import ray

from algorithms import make_policy
from tests.data.players.own_games import Nim
from tests.helpers import python
from tests.trainers.test_training import contents, train
from trainers import train_az
from trainers.evaluation.play import play_match
from trainers.evaluation.players import Player
from trainers.tournament import Plan, run_tournament
from trainers.workers import open_workers
from trainers.workers.threads import sharing
from uttt_env import InputError, State


def fragile(marker, task):
    """Kills its own worker the first time that it meets task 3."""
    if task == 3 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return make_policy("wrong") if task == "wrong" else task * task


def match(workers):
    entrants = Player.of("mcts:simulations=20"), Player.of("az:simulations=4")
    return str(play_match(*entrants, State(), 20, 0, workers))


class Shorter(Nim):
    """A game that only this script has."""

    max_moves = 6


def own_game(folder, on_ray, address):
    for name, settings in ("game-ray", on_ray), ("game-threads", []):
        train_az({"game": Shorter, "iterations": 2, "selfplay.games": 64}, folder / name, settings)
    bests = [
        (folder / name / "best.safetensors").read_bytes() for name in ("game-ray", "game-threads")
    ]
    (folder / "ann.py").write_text("def policy(obs): return obs['action_mask'].argmax()")
    field = ["mcts", "py:factory=tests.data.players.own_policies.first", folder / "ann.py"]
    plan = Plan(field, 6, game=Nim)
    with open_workers("ray", 2, address) as workers:
        scores = [str(run_tournament(plan, each).players[0].score) for each in (workers, None)]
    return [bests[0] == bests[1], scores[0] == scores[1]]


def main(folder):
    found, job = {}, sharing(functools.partial(fragile, folder / "killed"))
    # It wishes for a GPU, and must do without.
    with open_workers("ray", 2, gpus=0.25) as workers, open_workers("threads") as threads:
        found["squares"] = list(workers.map(job, range(12)))
        found["matches"] = [match(workers), match(threads)]
        try:
            list(workers.map(job, ["wrong"]))
        except InputError as error:
            found["error"] = str(error)

    address = ray.init("local", num_cpus=2, include_dashboard=False).address_info["gcs_address"]
    command = ["train-az", "--run-dir", folder / "ray", "--set", "iterations=2"]
    train(folder / "ray", "iterations=1")
    on_ray = ["workers.backend=ray", f"workers.address={address}"]
    command += [f"--set={setting}" for setting in on_ray]
    found["command"] = python("-m", "uttt_cli", *command).returncode
    found["same"] = contents(folder / "ray") == contents(
        train(folder / "threads", "iterations=2").folder
    )

    own = "tests.data.players.own_training"
    for name, settings in ("own-ray", on_ray), ("own-threads", []):
        settings = ["iterations=2", "selfplay.overlap=true", *settings]
        train(folder / name, *settings, module=f"{own}.Net", loss=f"{own}.loss")
    found["own_code"] = contents(folder / "own-ray") == contents(folder / "own-threads")
    found["own_game"] = own_game(folder, on_ray, address)
    ray.shutdown()
    print(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
