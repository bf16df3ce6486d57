"""The limits on a request, and input that is odd within them."""

import asyncio
import codecs
import json
import select
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldline_api.gate import uploads
from foldline_api.gate.rates import Rates
from foldline_api.web import bodies
from foldline_core.errors import FoldlineError, RefusedError
from foldline_core.limits import JSON_VALUES, MESSAGE_BYTES, MESSAGES_PER_POST, NESTING, REQUEST_BYTES
from tests import talk
from tests.access.callers import JSON, begin_post, refusal, status

MB = 2**20
HELLO = talk.user("Hello.")


@pytest.fixture(scope="module")
def stack(start_module_foldline):
    return start_module_foldline(workers=0, beats=0)


@pytest.fixture
def session(stack):
    return stack.session()


def with_field(value):
    return b'{"messages": [{"role": "user", "content": "Hello.", "extra": %s}]}' % value


@pytest.mark.parametrize(
    ("length", "wanted"), [(REQUEST_BYTES, 100), (REQUEST_BYTES + 1, 413), (2**63, 413), (-1, 400), ("ten", 400)]
)
def test_a_length_is_judged_before_the_body_is_asked_for(stack, session, length, wanted):
    with begin_post(stack, session.path, length) as connection:
        assert status(connection) == wanted


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (lambda: b" " * (REQUEST_BYTES + 1), (413, "request_too_large")),
        (lambda: (b" " * MB for _ in range(33)), (413, "request_too_large")),
        (lambda: json.dumps({"messages": [HELLO] * (MESSAGES_PER_POST + 1)}), (413, "too_many_messages")),
        (lambda: with_field(b"[%s0]" % (b"{}," * JSON_VALUES)), (413, "too_many_values")),
        (lambda: with_field(b"[" * (NESTING - 2) + b"]" * (NESTING - 2)), (422, "too_deep")),
        (lambda: b"[" * 100_000, (422, "too_deep")),
        (lambda: b"]" * 3_000_000 + b"[" * 100_000, (422, "invalid_json")),
        (lambda: with_field(b"NaN"), (422, "invalid_json")),
        (lambda: with_field(b"1e999"), (422, "invalid_json")),
        (lambda: with_field(b"9" * 5_000), (422, "invalid_json")),
        (lambda: with_field(b'"\xff"'), (422, "invalid_json")),
        (lambda: b"", (422, "invalid_json")),
    ],
)
def test_a_body_beyond_a_limit_is_refused_and_stores_nothing(session, body, wanted):
    assert refusal(session.request("POST", "/turns", content=body(), headers=JSON)) == wanted
    assert session.request("GET").status_code == 404


@pytest.mark.parametrize(
    ("last", "wanted"), [(talk.user("x" * MESSAGE_BYTES), 413), ({"role": "nobody"}, 422)], ids=("big", "odd")
)
def test_a_batch_is_all_or_nothing_and_its_error_names_the_message(session, last, wanted):
    refused = session.request("POST", "/turns", json={"messages": [HELLO, HELLO, last]})
    assert refused.status_code == wanted
    assert "messages[2]" in refused.json()["detail"]
    assert session.request("GET").status_code == 404


@pytest.mark.parametrize(
    "body",
    [
        lambda: json.dumps({"messages": [HELLO] * MESSAGES_PER_POST}),
        lambda: with_field(b"[" * (NESTING - 3) + b"]" * (NESTING - 3)),
        lambda: with_field(b'"%s"' % (b"[{," * JSON_VALUES)),
        lambda: with_field(b"9" * 100),
        lambda: codecs.BOM_UTF8 + with_field(b"0") + b"\r\n",
        lambda: iter([with_field(b"0"), *[b" " * 100_000] * 20]),
    ],
)
def test_a_body_within_the_limits_is_stored(session, body):
    assert session.request("POST", "/turns", content=body(), headers=JSON).status_code == 202


def test_big_bodies_wait_for_room_while_others_go_on(stack, session):
    body = with_field(b'"%s"' % (b"x" * 2 * MB))
    with begin_post(stack, "/v1/sessions/import", REQUEST_BYTES) as first:
        assert status(first) == 100
        with begin_post(stack, session.path, len(body)) as second:
            assert session.post([talk.user("word " * 100_000)])["last_seq"] == 1
            assert not select.select([second], [], [], 0)[0]
            first.close()
            assert status(second) == 100
            second.sendall(body)
            assert status(second) == 202


def test_others_are_served_while_the_biggest_message_is_counted(stack, session):
    other = stack.session()
    other.post([HELLO])
    text = " ".join(f"w{number:x}" for number in range(MESSAGE_BYTES // 6))[: MESSAGE_BYTES - 100]
    body, served = json.dumps({"messages": [talk.user(text)]}).encode(), 0
    with begin_post(stack, session.path, len(body)) as big:
        assert status(big) == 100
        big.sendall(body)
        while not select.select([big], [], [], 0)[0]:
            served = other.post([HELLO])["last_seq"]
        assert status(big) == 202
    # Were the event loop held, only the few that came while it still read the body would get through.
    assert served > 10
    print("SERVED", served)


def test_one_tenant_cannot_take_all_the_room_and_all_together_are_bounded(monkeypatch):
    monkeypatch.setattr(uploads, "QUEUE_SECONDS", 0)

    async def attempts():
        lane = uploads.Lane(10, room=20)
        with ExitStack() as held:
            await lane.take("a", 10, held)
            with pytest.raises(RefusedError, match="too many"):
                await lane.take("a", 1, held)
            await lane.take("b", 10, held)
            with pytest.raises(RefusedError, match="too many"):
                await lane.take("c", 1, held)
        await lane.take("c", 10, ExitStack())

    asyncio.run(attempts())


def test_an_upload_that_stalls_is_cut_off(monkeypatch):
    monkeypatch.setattr(uploads, "UPLOAD_SECONDS", 0)
    with pytest.raises(RefusedError) as refused:
        asyncio.run(uploads.Uploads().read(asyncio.Event().wait, MB, "a", ExitStack()))
    assert refused.value.status == 408


def test_a_rate_allows_a_burst_and_then_its_pace():
    rates = Rates(per_second=5)

    def served(now):
        for count in range(100):
            try:
                rates.spend("key", now)
            except RefusedError:
                return count
        return None

    assert [served(now) for now in (0, 0, 1, 1.5, 1_000)] == [10, 0, 5, 2, 10]


TRICKY = st.text('[]{},"\\u:x', max_size=8)


@given(st.lists(st.tuples(st.booleans(), TRICKY), min_size=NESTING - 2, max_size=NESTING + 2))
def test_depth_is_that_of_the_value_whatever_its_strings_hold(layers):
    value = "[" * NESTING
    for is_object, text in layers:
        value = {text: value} if is_object else [text, value, text]
    if len(layers) <= NESTING:
        assert bodies.parse(json.dumps(value).encode()) == value
    else:
        with pytest.raises(FoldlineError, match="levels deep"):
            bodies.parse(json.dumps(value).encode())


@pytest.mark.parametrize("id", ["a b", "用户:7", "a?b#c&d", "100%", "%2F", "..", "a\\b", "'; --", "😀" * 200])
def test_an_odd_id_is_a_session_like_any_other(stack, id):
    session = stack.session(quote(id, safe="").replace(".", "%2E"))
    session.post([HELLO])
    assert session.get()["id"] == id
    assert session.context()["messages"] == [HELLO]


@pytest.mark.parametrize("id", ["a%00", "a%0A", "a%2Fturns", "a%2fb", "%FF", "%ED%A0%80", "x" * 201])
def test_an_id_that_cannot_be_kept_is_refused_by_name(stack, id):
    session = stack.session(id)
    for method, path in (("POST", "/turns"), ("GET", "/context"), ("PUT", ""), ("DELETE", "")):
        refused = session.request(method, path, json={"messages": [HELLO]} if path == "/turns" else None)
        assert refused.status_code == 422, (method, refused.text)
        assert refused.json()["detail"].startswith("id: ")
