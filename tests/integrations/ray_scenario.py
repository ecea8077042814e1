"""Run by `test_ray.py`, inside a network namespace. Prints what it found as JSON."""

import functools
import json
import os
import signal
import sys
from pathlib import Path

import ray

from algorithms import make_policy
from tests.helpers import python
from tests.trainers.test_training import contents, train
from trainers.evaluation.play import play_match
from trainers.evaluation.players import Player
from trainers.workers import open_workers
from uttt_env import InputError, State


class Fragile:
    """Kills its own worker the first time that it meets task 3."""

    def __init__(self, marker):
        self.marker = marker

    def run(self, task):
        if task == 3 and not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return make_policy("wrong") if task == "wrong" else task * task

    def close(self):
        pass


def match(workers):
    entrants = Player.of("mcts:simulations=20"), Player.of("az:simulations=4")
    return str(play_match(*entrants, State(), 20, 0, workers))


def main(folder):
    found, job = {}, functools.partial(Fragile, folder / "killed")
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
    ray.shutdown()
    print(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
