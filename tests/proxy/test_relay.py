"""What passes through the proxy untouched, and what it does when something fails."""

import asyncio
import gzip
import json
import threading

import httpx
import psycopg
import pytest
from aiohttp import web
from pydantic import ValidationError

from foldline_core.runtime.settings import Settings
from foldline_core.store.tables import metadata
from tests.fake_model import FakeModel
from tests.proxy.conftest import Proxy
from tests.proxy.upstream import Upstream
from tests.stack import PATIENCE_SECONDS, eventually, free_port
from tests.talk import chat, user

CHAT = "/proxy/openai/v1/chat/completions"
LONG = chat(60)[:-1]


def answering(proxy, **response):
    async def handler(_):
        return web.Response(**response)

    proxy.upstream.handler = handler


def test_a_request_that_fits_goes_on_byte_for_byte_with_all_but_foldlines_headers(proxy):
    body = b'{ "n": 1.10, "messages": [ {"content": "caf\\u00e9 \\ud83d", "role": "user"} ] }'
    sent = {"authorization": "Bearer sk-1", "content-type": "application/json", "anthropic-beta": "a,b"}
    own = {
        "X-Foldline-Session": "café".encode(),
        "X-Foldline-Budget": "50",
        "X-Foldline-User": "ana",
        "X-Foldline-Key": "k",
    }
    request = httpx.Request("POST", f"{proxy.stack.url}{CHAT}?beta=true&q=a%2Fb+c", content=body, headers=sent | own)
    response = proxy.stack.http.send(request)
    assert (proxy.forwarded.data, proxy.forwarded.url) == (body, "/v1/chat/completions?beta=true&q=a%2Fb+c")
    assert proxy.forwarded.headers == sent | {
        "host": f"127.0.0.1:{proxy.upstream.port}",
        "content-length": str(len(body)),
    }
    assert (response.headers["x-foldline-session"], response.headers["x-foldline-outcome"]) == ("café", "fits")


def test_a_folded_request_keeps_the_bytes_of_its_other_fields(proxy):
    body = b'{"seed":123456789012345678901234567890,"x":{"a": 1.10},"messages":%s}' % json.dumps(LONG).encode()
    response = proxy.stack.http.post(CHAT, content=body)
    assert proxy.forwarded.data.startswith(body[: body.index(b"[")])
    assert int(response.headers["x-foldline-tokens"]) <= 2_000 < int(response.headers["x-foldline-full-tokens"])


@pytest.mark.parametrize("status", [307, 429, 500])
def test_an_answer_comes_back_as_it_came_and_no_redirect_is_followed(proxy, status):
    headers = {"Location": "/elsewhere", "Retry-After": "7", "X-Request-Id": "req_1", "Content-Encoding": "gzip"}
    answering(proxy, status=status, body=gzip.compress(b'{"error": "slow down"}'), headers=headers)
    response = proxy.stack.http.post(CHAT, json={"messages": LONG})
    assert (response.status_code, response.text, len(proxy.upstream.requests)) == (status, '{"error": "slow down"}', 1)
    assert {name: response.headers[name] for name in headers} == headers


@pytest.mark.parametrize("method", ["GET", "HEAD", "DELETE", "POST"])
def test_other_routes_pass_through(proxy, method):
    answering(proxy, text="files")
    upload = {"content": iter([b"a" * 70_000, b"b"])} if method == "POST" else {}
    assert proxy.stack.http.request(method, "/proxy/gemini/v1/files/a%2Fb?key=1", **upload).status_code == 200
    assert proxy.forwarded[:2] == (method, "/v1/files/a%2Fb?key=1")
    assert len(proxy.forwarded.data) == 70_001 * (method == "POST")


def test_a_stream_is_not_buffered_and_a_hang_up_ends_it(proxy):
    ended = threading.Event()

    async def handler(http):
        response = web.StreamResponse()
        await response.prepare(http)
        await response.write(b": ping\n\n")
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    proxy.upstream.handler = handler
    with proxy.stack.http.stream("POST", CHAT, json={"messages": LONG}) as response:
        pieces = response.iter_raw()
        assert next(pieces) == b": ping\n\n"
        assert not ended.is_set()
    assert ended.wait(PATIENCE_SECONDS)


def test_a_stream_that_breaks_off_does_not_look_complete(proxy):
    async def handler(http):
        response = web.StreamResponse()
        await response.prepare(http)
        await response.write(b"data: 1\n\n")
        http.transport.close()
        return response

    proxy.upstream.handler = handler
    with pytest.raises(httpx.RemoteProtocolError):
        proxy.stack.http.post(CHAT, json={"messages": LONG})


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/proxy/example.com/v1/models", {}, 404),
        ("/proxy/openai@example.com/v1", {}, 404),
        ("/proxy/openai/v1/%2e%2e/admin", {}, 422),
        ("/proxy/openai/v1/responses", {"Connection": "Upgrade", "Upgrade": "websocket"}, 426),
        ("/proxy/openai/v1/models", {"Origin": "https://example.com"}, 403),
        ("/proxy/openai/v1/models", {"X-Foldline-Budget": "8k"}, 422),
        ("/proxy/openai/v1/models", {"X-Foldline-Session": "a/b"}, 422),
    ],
)
def test_a_request_that_is_refused_reaches_no_upstream(proxy, path, headers, status):
    assert (proxy.stack.http.get(path, headers=headers).status_code, proxy.upstream.requests) == (status, [])


@pytest.mark.parametrize(
    ("body", "budget", "reason"),
    [
        (b"not JSON", 99, "unreadable"),
        (b'{"messages": [{"role": "narrator", "content": "Hi"}]}', 99, "unreadable"),
        (b'{"messages": [%s]}' % (b"[" * 5_000 + b"]" * 5_000), 99, "unreadable"),
        (json.dumps({"messages": LONG}).encode(), 3, "no_room"),
    ],
    ids=["no JSON", "no message", "too deep", "no room"],
)
def test_a_history_that_cannot_be_folded_goes_on_with_a_header_and_a_metric(proxy, body, budget, reason):
    def counted():
        series = f'foldline_proxy_requests_total{{outcome="{reason}"}} '
        return float(proxy.stack.http.get("/metrics").text.partition(series)[2].split()[0])

    answering(proxy, text="ok")
    before, response = counted(), proxy.stack.http.post(CHAT, content=body, headers={"X-Foldline-Budget": str(budget)})
    assert (response.headers["x-foldline-bypass"], proxy.forwarded.data, counted()) == (reason, body, before + 1)


def test_a_history_that_the_provider_keeps_is_left_alone(proxy):
    body = {"previous_response_id": "resp_1", "input": LONG}
    assert proxy.stack.http.post("/proxy/openai/v1/responses", json=body).headers["x-foldline-outcome"] == "side"
    assert proxy.forwarded.body == body


def test_the_upstreams_key_is_in_no_table_and_no_log(proxy):
    proxy.session(LONG).settle()
    proxy.stack.http.post(f"/proxy/gemini/v1beta/models/m:generateContent?key={proxy.key}", content=b"{")
    with psycopg.connect(proxy.stack.database_url) as connection:
        rows = [connection.execute(f"SELECT t::text FROM {name} t").fetchall() for name in metadata.tables]
    everything = str(rows) + proxy.stack.api.log()
    assert proxy.key not in everything
    assert proxy.key.encode().hex() not in everything


def test_without_postgres_requests_go_on_and_keys_are_still_checked(start_foldline):
    key, dead = "a-bootstrap-key-for-the-proxy", f"http://127.0.0.1:{free_port()}"
    with Upstream() as upstream:
        upstreams = json.dumps({"openai": upstream.url, "dead": dead})
        env = {"FOLDLINE_UPSTREAMS": upstreams, "FOLDLINE_BOOTSTRAP_KEY": key, "FOLDLINE_PROXY_WAIT_SECONDS": 1}
        stack = start_foldline(workers=0, beats=0, own_servers=True, **env)
        proxy, headers = Proxy(stack, upstream), {"X-Foldline-Key": key, "X-Foldline-Budget": "500"}
        assert stack.http.get("/proxy/dead/v1/models", headers=headers).json()["code"] == "upstream_unreachable"
        for fail, recover in (
            (stack.postgres.freeze, stack.postgres.thaw),
            (stack.postgres.stop, stack.postgres.start),
        ):
            fail()
            assert proxy.send(LONG, headers).headers["x-foldline-bypass"] in ("database", "timeout")
            assert proxy.forwarded.history == LONG
            for wrong in ({"Authorization": f"Bearer {key}"}, {"X-Foldline-Key": "wrong"}):
                assert stack.http.post(CHAT, json={"messages": [user("Hi")]}, headers=wrong).status_code == 401
            recover()
            eventually(lambda: proxy.send(LONG, headers).headers["x-foldline-outcome"] == "folded")


def test_the_workers_calls_through_the_proxy_make_no_session(start_foldline):
    with FakeModel() as fake:
        upstreams = json.dumps({"openai": fake.env["OPENAI_BASE_URL"].removesuffix("/v1")})
        front = start_foldline(workers=0, beats=0, FOLDLINE_UPSTREAMS=upstreams)
        session = start_foldline(**fake.env | {"OPENAI_BASE_URL": f"{front.url}/proxy/openai/v1"}).session()
        session.post(chat(20))
        session.compact()
        assert fake.requests
        assert front.http.get("/v1/sessions").json()["total"] == 0


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:8750/proxy/openai/v1", "example.com", "https://me:secret@example.com", "http://a/?key=1"]
)
def test_an_upstream_that_would_loop_or_is_no_plain_url_is_refused(url):
    with pytest.raises(ValidationError, match="the URL of mine"):
        Settings(upstreams={"mine": url})
