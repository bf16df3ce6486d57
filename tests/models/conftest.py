import pytest

from foldline_worker.llm import servers
from tests.fake_model import FakeModel


@pytest.fixture
def fake():
    with FakeModel() as running:
        yield running
    servers._servers.clear()  # A later fake may get the same port.


@pytest.fixture
def clock(monkeypatch):
    """The time by which servers rest, moved by hand."""

    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(servers, "time", stopped := Clock())
    return stopped
