import os
import uuid

import pytest

from foldline import Foldline
from tests.client.agent_model import AgentModel
from tests.client.relay import Relay

NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
}
# The frameworks read these as they are imported.
os.environ.update(NO_TELEMETRY)


@pytest.fixture
def id():
    return f"client-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def client(foldline):
    with Foldline(foldline.url, "") as client:
        yield client


@pytest.fixture
def relay(foldline):
    with Relay(foldline.http) as relay:
        yield relay


@pytest.fixture
def relayed(relay):
    """A client whose requests pass the relay."""
    with Foldline(relay.url, "", retries=2) as client:
        yield client


@pytest.fixture
def model():
    with AgentModel() as model:
        yield model
