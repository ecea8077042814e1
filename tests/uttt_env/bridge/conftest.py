import pytest

from tests.uttt_env.bridge.tools import TIME_SCALE
from uttt_env.bridge.client import seats


@pytest.fixture(autouse=True)
def quick_client(monkeypatch):
    """Shorten the client's waits to match the mock's pauses."""
    monkeypatch.setattr(seats, "REST", 2 * TIME_SCALE * seats.REST)
    monkeypatch.setattr(seats, "RETRY", 0.02)
