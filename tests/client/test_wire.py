"""Retries never duplicate, and every failure is a FoldlineError that names its cause."""

import asyncio
import pickle

import pytest

from foldline import AsyncFoldline, Foldline, FoldlineError, NotFoundError, UnavailableError, _posting, _transport
from tests.client.talk import chat, stored, user
from tests.stack import free_port

BUSY = b'{"code": "rate_limited", "detail": "Wait."}'


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    async def pause(_, seconds):
        taken.append(seconds)

    taken = []
    monkeypatch.setattr(_transport.BlockingTransport, "_pause", pause)
    return taken


def test_a_post_whose_answer_is_lost_is_stored_once(relay, relayed, id, monkeypatch):
    monkeypatch.setattr(_posting, "BATCH_BYTES", 300)
    relay.faults = ["lose", None, "lose", "lose"]
    receipt = relayed.session(id).post(chat(3))
    assert [len(batch) for batch in relay.posted()] == [2] * 6
    assert (receipt.first_seq, receipt.last_seq, stored(relayed.session(id))) == (1, 6, chat(3))


def test_the_async_client_retries_too(relay, client, id):
    async def post():
        async with AsyncFoldline(relay.url, "") as waiting:
            return await waiting.session(id).post(chat(1))

    relay.faults = ["lose"]
    assert asyncio.run(post()).last_seq == 2
    assert (len(relay.requests), stored(client.session(id))) == (2, chat(1))


@pytest.mark.parametrize("lost", range(5))
def test_a_step_with_an_edit_survives_any_lost_answer(relay, relayed, id, lost):
    session, edited = relayed.session(id), [*chat(1), user("Edited.")]
    session.step(chat(3))
    relay.faults = [None] * lost + ["lose"]
    assert session.step(edited).messages == edited
    assert not relay.faults


def test_pins_survive_lost_answers(relay, relayed, id):
    session = relayed.session(id)
    relay.faults = ["lose"]
    pin = session.pin("Seat 14C.")
    assert session.pins() == [pin]
    relay.faults = ["lose"]
    session.unpin(pin.id)
    with pytest.raises(NotFoundError, match="pin_not_found"):
        session.unpin(pin.id)


def test_the_callers_key_makes_a_whole_call_repeatable(client, id):
    session = client.session(id)
    assert session.post(chat(1), idempotency_key="订单 1") == session.post(chat(1), idempotency_key="订单 1")
    assert stored(session) == chat(1)


def test_what_cannot_be_repeated_is_sent_again_only_after_a_refusal(relay, relayed, id, pauses):
    relayed.session(id).post(chat(1))
    relay.requests.clear()
    relay.faults = [(429, BUSY, {"Retry-After": "7"}), "lose"]
    with pytest.raises(UnavailableError, match="may have carried out") as caught:
        relayed.session(id).fork(f"{id}-copy")
    assert (caught.value.code, len(relay.requests), pauses) == ("no_answer", 2, [7])


@pytest.mark.parametrize(
    ("answer", "family", "code", "attempts"),
    [
        ((429, BUSY, {}), UnavailableError, "rate_limited", 3),
        ((502, b"<html>Bad gateway</html>", {}), UnavailableError, "bad_answer", 3),
        ((200, b"<html>Welcome</html>", {}), FoldlineError, "bad_answer", 1),
        ((200, b'{"id": 7}', {}), FoldlineError, "bad_answer", 1),
        ((404, b'{"detail": "Not Found"}', {}), FoldlineError, "bad_answer", 1),
    ],
)
def test_answers_that_are_no_result(relay, relayed, answer, family, code, attempts):
    relay.faults = [answer] * 3
    with pytest.raises(FoldlineError) as caught:
        relayed.session("any").info()
    assert (type(caught.value), caught.value.code, len(relay.requests)) == (family, code, attempts)


def test_a_refused_key_names_its_variable(relay, relayed):
    relay.faults = [(401, b'{"code": "key_missing", "detail": "Send a key."}', {})]
    with pytest.raises(FoldlineError, match=r"Send a key\. .*FOLDLINE_API_KEY"):
        relayed.sessions()


def test_a_server_that_is_down():
    client = Foldline(f"http://me:hunter2@127.0.0.1:{free_port()}")
    with pytest.raises(UnavailableError, match="foldline up") as caught:
        client.session("any").step(chat(1))
    assert (caught.value.code, client.ready()) == ("unreachable", False)
    assert "hunter2" not in f"{caught.value} {client!r}"


def test_a_problem_keeps_its_fields_across_processes(client, id):
    with pytest.raises(FoldlineError) as caught:
        client.session(id).step(chat(1), system="Be very brief. " * 50, budget=20)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.status) == ("budget_too_small", 422)
    assert client.session(id).context(budget=error.extra["min_budget"]).messages


def test_settings_come_from_the_environment_as_people_paste_them(relay, monkeypatch):
    monkeypatch.setenv("FOLDLINE_URL", f" {relay.url}/\r\n")
    monkeypatch.setenv("FOLDLINE_API_KEY", "secret\r\n")
    with Foldline() as client:
        assert client.ready()
    assert relay.requests[0].headers["authorization"] == "Bearer secret"
    for settings, code in (({"url": "localhost:8750"}, "bad_url"), ({"api_key": "a\nb"}, "bad_key")):
        with pytest.raises(FoldlineError, match=code):
            Foldline(**settings)


@pytest.mark.parametrize("name", ["..", "a b?c=1#d", "100%25", "会话 😀"])
def test_any_id_is_only_an_id(client, name):
    session = client.session(name)
    session.post([user("Half an emoji \ud83d, and \x00.")])
    assert (session.info().id, stored(session)) == (name, [user("Half an emoji \ufffd, and \x00.")])
    session.delete()


@pytest.mark.parametrize("name", ["", "other/turns"])
def test_an_id_that_would_name_another_route(client, name):
    with pytest.raises(FoldlineError, match="session id"):
        client.session(name)
