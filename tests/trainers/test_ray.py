import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT

OFFLINE = ROOT / "scripts" / "offline.sh"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    if subprocess.run([OFFLINE, "true"], capture_output=True).returncode:
        pytest.skip("Ray is tested only in a loopback-only network namespace; none can be made")
    folder, scenario = tmp_path_factory.mktemp("ray"), Path(__file__).with_name("ray_scenario.py")
    done = subprocess.run(
        [OFFLINE, sys.executable, scenario, folder],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1]) | {"killed": (folder / "killed").exists()}


def test_a_killed_worker_loses_nothing(found):
    assert found["killed"]
    assert found["squares"] == [n * n for n in range(12)]


def test_a_match_on_ray_equals_one_on_threads(found):
    assert found["matches"][0] == found["matches"][1]


def test_training_on_a_cluster_by_its_address_equals_training_on_threads(found):
    assert (found["command"], found["same"]) == (0, True)


def test_a_mistake_on_a_worker_arrives_as_itself(found):
    assert found["error"].startswith("unknown policy 'wrong'")
