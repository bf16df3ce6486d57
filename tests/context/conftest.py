import pytest


@pytest.fixture(scope="module")
def no_workers(start_module_foldline):
    return start_module_foldline(workers=0, beats=0)


@pytest.fixture
def lagging(no_workers):
    """A session that no worker ever gets to, so there is nothing to wait for."""
    session = no_workers.session()
    session.settle = session.get
    return session


@pytest.fixture(params=["session", "lagging"], ids=["workers up", "workers down"])
def either(request, servers):
    """A session with workers, and one without. It names `servers` so that its tests are not marked quick."""
    return request.getfixturevalue(request.param)
