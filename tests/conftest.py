import os
import re
from types import SimpleNamespace

import hypothesis
import pytest

from uttt_cli.main import main

os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # torch would spin on the other tests' core

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def uttt(capsys):
    """Run the command in this process. Returns its `status`, `out` and `err`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        err = re.sub(r"Compiling kernels.*\n", "", err)  # whichever test is first gets this
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


def pytest_configure(config):
    config.addinivalue_line("markers", "bounds: also run with Numba's bounds checks on")
