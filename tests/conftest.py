"""The fixtures that run Foldline on real servers. Nothing starts until a test asks for it.

Use the first of these that fits your test, since each costs more than the one before:

1. No server fixture. The test is then marked `quick` automatically.
2. `session` or `foldline`: the stack that all tests share.
3. `start_module_foldline` or `start_foldline`: a stack of your own, for other settings, keys, a fake model or broken
   processes. Its processes are forked (see `fork_server.py`); pass `workers=0, beats=0` if only the API is needed.
4. `stack.cli` or `run_cli`: a new interpreter for each call. Typer's `CliRunner` needs none.

Wait with `session.settle()` or `eventually`, never for a fixed time: the suite must pass on a loaded machine.
"""

import os
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.stack")

settings.register_profile(
    "foldline", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("foldline")

LONGEST_FILES = {"test_live_audits", "test_outages", "test_up", "test_cache"}

# Every fixture that starts a server depends on one of these. `launch` runs `foldline up`.
SERVER_FIXTURES = {"servers", "launch", "browser"}

_live_stacks = []


def pytest_xdist_auto_num_workers(config):
    """Run named files in this process. Otherwise use one a core, and one more if tests will wait for servers."""
    if config.option.file_or_dir:
        return 0
    return min((os.cpu_count() or 1) + (config.option.markexpr != "quick"), 6)


@pytest.hookimpl(tryfirst=True)  # `-m` selects tests in this same hook, so the marks must be set before it.
def pytest_collection_modifyitems(items):
    """Mark the tests that need no server as quick, and start the longest files first so that none runs alone last."""
    for item in items:
        if SERVER_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker("quick")
    items.sort(key=lambda item: item.path.stem not in LONGEST_FILES)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Add the end of every running stack's logs to the report of a failed test."""
    report = yield
    if report.failed:
        report.sections += [tail for stack in _live_stacks for tail in stack.log_tails()]
    return report


@pytest.fixture(scope="session")
def fork_server():
    from tests.fork_server import ForkServer
    from tests.stack import clean_env

    with ForkServer(clean_env()) as server:
        yield server


@pytest.fixture(scope="session")
def servers():
    """The Postgres and Redis that the tests share. To break one, use `start_foldline(own_servers=True)`."""
    from tests.stack import Servers

    with tempfile.TemporaryDirectory(prefix="foldline-test-") as folder, Servers(Path(folder)) as running:
        yield running


@pytest.fixture
def database_url(servers):
    """The URL of a new database at the current schema."""
    url = servers.migrated_database()
    yield url
    servers.drop_database(url)


@pytest.fixture
def empty_database_url(servers):
    """The URL of a new database with no tables."""
    url = servers.empty_database()
    yield url
    servers.drop_database(url)


@contextmanager
def _stack_starter(servers, fork_server):
    """Yield a function that starts a `Stack`. Leaving the block stops every stack that it started."""
    from tests.stack import Stack

    def start(*, apis=1, workers=1, beats=1, own_servers=False, **env):
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="foldline-test-")))
        stack = cleanup.enter_context(Stack(folder, None if own_servers else servers, env, fork_server))
        _live_stacks.append(stack)
        cleanup.callback(_live_stacks.remove, stack)
        stack.launch(apis, workers, beats)
        return stack

    with ExitStack() as cleanup:
        yield start


@pytest.fixture
def start_foldline(fork_server, servers):
    """`start_foldline(workers=0, FOLDLINE_FAST_MODEL="m")` returns a `Stack` that lasts as long as the test."""
    with _stack_starter(servers, fork_server) as start:
        yield start


@pytest.fixture(scope="module")
def start_module_foldline(fork_server, servers):
    """Like `start_foldline`, but the stack lasts until the last test of the module."""
    with _stack_starter(servers, fork_server) as start:
        yield start


@pytest.fixture(scope="session")
def foldline(fork_server, servers):
    """The stack that the tests share, with workers and no model. A test must not stop it or create a key on it."""
    with _stack_starter(servers, fork_server) as start:
        yield start()


@pytest.fixture
def session(foldline):
    """A `Session` with a new id on the shared stack."""
    return foldline.session()


@pytest.fixture(scope="module")
def _live(start_module_foldline):
    from tests.fake_model import FakeModel
    from tests.models.live import Live

    with FakeModel() as running:
        yield Live(start_module_foldline(**running.env, FOLDLINE_DAILY_TOKEN_CAP=Live.CAP), running)


@pytest.fixture
def live(_live):
    """A stack whose workers call a fake model. Each test starts with a faithful model and leaves no session behind."""
    _live.fake.set()
    _live.fake.requests.clear()
    yield _live
    _live.delete_sessions()
