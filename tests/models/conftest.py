import pytest

from foldline_worker.llm import servers
from tests.fake_model import FakeModel
from tests.models.live import Live


@pytest.fixture
def fake():
    with FakeModel() as running:
        yield running
    servers._servers.clear()  # A later fake may get the same port.


@pytest.fixture(scope="module")
def _live(start_module_foldline):
    with FakeModel() as running:
        yield Live(start_module_foldline(**running.env, FOLDLINE_DAILY_TOKEN_CAP=Live.CAP), running)


@pytest.fixture
def live(_live):
    """A stack whose workers call a fake model. Each test starts with a faithful model and leaves no session behind."""
    _live.fake.set()
    _live.fake.requests.clear()
    yield _live
    _live.delete_sessions()


@pytest.fixture
def clock(monkeypatch):
    """The time by which servers rest, moved by hand."""

    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(servers, "time", stopped := Clock())
    return stopped
