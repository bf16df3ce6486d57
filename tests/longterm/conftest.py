import uuid

import pytest

from foldline import Foldline


@pytest.fixture
def name():
    """A name for a user or a knowledge base that no other test has."""
    return f"n{uuid.uuid4().hex[:10]}"


@pytest.fixture
def client(foldline):
    with Foldline(foldline.url, "") as client:
        yield client
