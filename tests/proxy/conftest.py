import uuid

import pytest

from tests.proxy.upstream import Upstream

BUDGET = 2_000
TOOLS = [{"type": "function", "function": {"name": "lookup", "parameters": {"type": "object"}}}]


class Proxy:
    """Sends chat requests through a stack's proxy, with an upstream key that no other test has."""

    def __init__(self, stack, upstream):
        self.stack, self.upstream, self.key = stack, upstream, f"sk-{uuid.uuid4().hex}"

    def send(self, messages, headers=None, *, tools=True, **fields):
        body = {"model": "m", "messages": messages, **({"tools": TOOLS} if tools else {}), **fields}
        headers = {"Authorization": f"Bearer {self.key}", **(headers or {})}
        response = self.stack.http.post("/proxy/openai/v1/chat/completions", json=body, headers=headers)
        assert response.status_code == 200, response.text
        return response

    def session(self, messages, headers=None, **options):
        """Send a request, and return the session that it was put in."""
        return self.stack.session(self.send(messages, headers, **options).headers["x-foldline-session"])

    def walk(self, history, headers=None, **options):
        """Send each request that led to this history, and return their one session."""
        ends = [end for end, message in enumerate(history, 1) if message["role"] in ("user", "tool")]
        (id,) = {self.session(history[:end], headers, **options).id for end in ends}
        return self.stack.session(id)

    @property
    def forwarded(self):
        return self.upstream.requests[-1]


def stored(session):
    return [turn["message"] for turn in session.get("/turns")["turns"]]


@pytest.fixture(scope="module")
def _proxied(start_module_foldline):
    with Upstream() as upstream:
        yield (
            start_module_foldline(**upstream.env, FOLDLINE_PROXY_BUDGET=BUDGET, FOLDLINE_PROXY_WAIT_SECONDS=60),
            upstream,
        )


@pytest.fixture
def proxy(_proxied):
    stack, upstream = _proxied
    upstream.reset()
    yield Proxy(stack, upstream)
    assert upstream.refused == []
