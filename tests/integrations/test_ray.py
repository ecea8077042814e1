import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, offline_runner

pytestmark = pytest.mark.integration


def run_offline(name, folder):
    done = subprocess.run(
        [offline_runner(), sys.executable, Path(__file__).with_name(name), folder],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ray")
    return run_offline("ray_scenario.py", folder) | {"killed": (folder / "killed").exists()}


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    return run_offline("ray_losses.py", tmp_path_factory.mktemp("ray"))


def test_a_killed_worker_loses_nothing(found):
    assert found["killed"]
    assert found["squares"] == [n * n for n in range(12)]


def test_a_match_on_ray_equals_one_on_threads(found):
    assert found["matches"][0] == found["matches"][1]


def test_training_on_a_cluster_by_its_address_equals_training_on_threads(found):
    assert (found["command"], found["same"]) == (0, True)


def test_a_users_game_trains_and_plays_on_a_cluster_as_on_threads(found):
    assert found["own_game"] == [True, True]


def test_a_users_module_and_loss_train_on_a_cluster_as_on_threads(found):
    assert found["own_code"]


def test_a_mistake_on_a_worker_arrives_as_itself(found):
    assert found["error"].startswith("unknown policy 'wrong'")


def test_the_other_machines_finish_the_work_of_one_that_leaves(machines):
    assert machines["squares"] == [n * n for n in range(20)]


def test_losing_every_machine_is_one_line(machines):
    assert machines["deserted"] == "every Ray worker is lost, and none came back in 1 s"


def test_a_worker_gets_a_gpu_where_machines_have_one(machines):
    assert machines["gpus"] == [1]


def test_workers_on_the_drivers_machines_import_from_its_folder(machines):
    assert machines["doubles"] == [2, 4]


def test_machines_leave_the_environment_and_signals_as_they_were(machines):
    assert machines["restored"]


def test_a_connection_to_machines_says_why_it_cannot_be_pickled(machines):
    assert "only the process that opened them" in machines["pickled"]


def test_the_manuals_cluster_works_with_its_token_and_not_without(tmp_path):
    found = run_offline("ray_recipe.py", tmp_path)
    assert [status for status, _ in found["lines"]] == [0] * 4, found["lines"]
    for status, said in found["wrong_token"], found["no_token"]:
        assert status == 1 and "Traceback" not in said
        assert "~/.ray/auth_token" in said.splitlines()[-1]
