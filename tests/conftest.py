"""Fixtures on real servers. Nothing starts until a test asks for it."""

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
    """One more than the cores, since many tests wait for a process. Tests that were named run in this one."""
    return 0 if config.option.file_or_dir else min((os.cpu_count() or 1) + 1, 6)


@pytest.hookimpl(tryfirst=True)  # `-m` selects tests in this same hook, so the marks must be set before it.
def pytest_collection_modifyitems(items):
    """Mark the tests that need no server as quick, and start the longest files first so that none runs alone last."""
    for item in items:
        if SERVER_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker("quick")
    items.sort(key=lambda item: item.path.stem not in LONGEST_FILES)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        report.sections += [tail for stack in _live_stacks for tail in stack.log_tails()]
    return report


@pytest.fixture(scope="session")
def servers():
    """The suite's one Postgres and one Redis. To break a server, use `start_foldline(own_servers=True)`."""
    from tests.stack import Servers

    with tempfile.TemporaryDirectory(prefix="foldline-test-") as folder, Servers(Path(folder)) as running:
        yield running


@pytest.fixture
def database_url(servers):
    """A fresh, migrated database."""
    url = servers.migrated_database()
    yield url
    servers.drop_database(url)


@pytest.fixture
def empty_database_url(servers):
    url = servers.empty_database()
    yield url
    servers.drop_database(url)


@contextmanager
def _starter(servers):
    from tests.stack import Stack

    def start(*, apis=1, workers=1, beats=1, own_servers=False, **env):
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="foldline-test-")))
        stack = cleanup.enter_context(Stack(folder, None if own_servers else servers, env))
        _live_stacks.append(stack)
        cleanup.callback(_live_stacks.remove, stack)
        stack.launch(apis, workers, beats)
        return stack

    with ExitStack() as cleanup:
        yield start


@pytest.fixture
def start_foldline(servers):
    """`start_foldline(workers=0, FOLDLINE_FAST_MODEL="m")` gives a `Stack` that lasts as long as the test."""
    with _starter(servers) as start:
        yield start


@pytest.fixture(scope="module")
def start_module_foldline(servers):
    """The same, for a stack that a module's tests share: starting one takes seconds."""
    with _starter(servers) as start:
        yield start


@pytest.fixture(scope="session")
def foldline(servers):
    """A stack on the local tier that all tests share, and none may break."""
    with _starter(servers) as start:
        yield start()


@pytest.fixture
def session(foldline):
    """A `Session` with a new id on the shared stack."""
    return foldline.session()
