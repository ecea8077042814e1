import shutil

import pytest

from tests.uttt_env.bridge.tools import TIME_SCALE, WAIT
from uttt_env.bridge.client import seats


@pytest.fixture(autouse=True)
def quick_client(monkeypatch):
    """Shorten the client's waits to match the mock's pauses."""
    monkeypatch.setattr(seats, "REST", 2 * TIME_SCALE * seats.REST)
    monkeypatch.setattr(seats, "RETRY", 0.02)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a server's page. A script error, or a request to anywhere else, fails the test."""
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
