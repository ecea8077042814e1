import os
import re
import shutil
import signal
from types import SimpleNamespace

import hypothesis
import pytest

from trainers.evaluation import rungs
from uttt_cli.main import main

os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # torch would spin on the other tests' core
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def ladders_apart_from_the_users(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rungs, "ladders_folder", lambda: tmp_path_factory.getbasetemp() / "ladders")
        yield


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


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        is_required = os.environ.get("CI", "").lower() == "true"
        (pytest.fail if is_required else pytest.skip)("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a server's page. A script error, or a request to anywhere else, fails the test."""
    from tests.uttt_env.bridge.tools import WAIT

    contexts, faults = [], []

    def open_page(server, path="", **options):
        address = server.url.replace("ws", "http")
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(1000 * WAIT)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.on("response", lambda reply: reply.ok or faults.append(reply.url))
        page.goto(f"{address}/{path}")
        page.locator("#board .cell").first.wait_for()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def pytest_collection_modifyitems(items):
    """The longest files start first, so that neither worker is left alone with one at the end."""
    longest = "test_architecture.py", "test_docs.py", "test_training.py", "test_own_games.py"
    items.sort(key=lambda item: item.path.name not in longest)


def pytest_configure(config):
    config.addinivalue_line("markers", "bounds: also run with Numba's bounds checks on")
