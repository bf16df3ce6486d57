import socket
from types import SimpleNamespace

import pytest

from foldline_core.memory.snapshot import Memory
from foldline_core.runtime.settings import Tier
from foldline_worker.llm import gateway
from foldline_worker.llm.completions import was_cut
from foldline_worker.llm.escalation import Models
from foldline_worker.llm.failures import TooLongError, UnavailableError
from foldline_worker.llm.probe import probe
from foldline_worker.llm.refusals import explain
from foldline_worker.summarizers.model.writing import write_notes
from tests.models.talk import TRIP, brief_of, settings_of, turns_of, user


def summarize(fake, messages=TRIP, **settings):
    models = Models(settings_of(fake, **{"strong_model": None} | settings))
    return write_notes(models, Memory(), turns_of(messages), brief_of()), models


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(gateway, "time", SimpleNamespace(sleep=taken.append, monotonic=gateway.time.monotonic))
    return taken


def test_the_servers_own_usage_is_what_is_spent(fake):
    written, models = summarize(fake)
    (request,), (spend,) = fake.requests, models.spent
    assert (written.author, models.failure) == ("fast", None)
    assert (spend.input_tokens, spend.output_tokens, spend.failed) == (
        request.input_tokens,
        request.output_tokens,
        False,
    )


@pytest.mark.parametrize("mode", ["think", "reasoning", "local_reasoning", "no_schema", "no_json", "no_system_role"])
def test_a_servers_quirk_is_worked_around_and_remembered(fake, mode):
    expected, _ = summarize(fake)
    fake.set("fast", mode)
    assert summarize(fake)[0] == expected
    fake.requests.clear()
    assert summarize(fake)[0] == expected
    assert len(fake.requests) == 1


def test_a_server_with_no_key_gets_no_authorization(fake):
    assert summarize(fake, OPENAI_API_KEY=None)[0]
    assert summarize(fake)[0]
    assert [request.headers.get("authorization") for request in fake.requests] == [None, "Bearer sk-hush"]


@pytest.mark.parametrize(
    ("headers", "pause"),
    [({"retry-after": "2"}, 2), ({"retry-after-ms": "1500", "retry-after": "2"}, 1.5), ({"retry-after": "soon"}, 0.25)],
)
def test_a_short_retry_after_is_waited_out(fake, pauses, headers, pause):
    fake.set("fast", "429", headers=headers, times=1)
    written, models = summarize(fake)
    assert written
    assert pauses == [pause]
    assert [spend.failed for spend in models.spent] == [True, False]


def test_a_long_retry_after_rests_the_model_and_holds_no_worker(fake, pauses, clock):
    fake.set("fast", "429", headers={"retry-after": "90"}, times=1)
    assert summarize(fake)[0] is None
    clock.now = 89
    assert summarize(fake)[0] is None
    assert (pauses, len(fake.requests)) == ([], 1)
    clock.now = 90
    assert summarize(fake)[0]


@pytest.mark.parametrize(
    ("mode", "requests", "words"),
    [
        ("500", 2, "HTTP 500"),
        ("down", 2, "cannot be reached"),
        ("no_quota", 1, "no quota"),
        ("bad_key", 1, "FOLDLINE_FAST_API_KEY"),
        ("unknown_model", 1, "FOLDLINE_FAST_MODEL"),
        ("html", 1, "no chat completion"),
        ("hang", 1, "no answer in"),
        ("trickle", 1, "no answer in"),
    ],
)
def test_a_failing_server_is_named_left_alone_and_tried_again(fake, pauses, clock, mode, requests, words):
    fake.set("fast", mode)
    timeout = 0.5 if mode in ("hang", "trickle") else 60
    for _ in range(3):
        written, models = summarize(fake, model_timeout_seconds=timeout)
        assert (written, models.available) == (None, False)
        assert words in models.failure.text
        assert "sk-hush" not in models.failure.text
    assert len(fake.requests) == requests
    fake.set("fast")
    clock.now = 30
    assert summarize(fake)[0]


def test_rests_grow_while_a_server_stays_down(fake, pauses, clock):
    fake.set("fast", "500")
    tried = []
    for clock.now in range(100):
        before = len(fake.requests)
        summarize(fake)
        tried += [clock.now] * (len(fake.requests) - before)
    assert tried == [0, 0, 2, 6, 14, 30, 60, 90]


@pytest.mark.parametrize(("mode", "window"), [("faithful", 2_000), ("silent_cut", 2_048)])
def test_a_smaller_window_than_was_set_is_found_and_every_turn_is_still_read(fake, mode, window):
    messages = [
        user(f"Parcel {n} went to the depot by the old harbour road, and it weighs little.") for n in range(250)
    ]
    fake.set("fast", mode, window=window)
    written, models = summarize(fake, messages)
    read = "".join(r.prompt for r, spend in zip(fake.requests, models.spent, strict=True) if not spend.failed)
    assert written
    assert all(read.count(f"user: Parcel {n} ") == 1 for n in range(250))
    assert not any(spend.failed for spend in summarize(fake, messages)[1].spent)


@pytest.mark.parametrize(
    ("status", "body", "meaning"),
    [
        (429, "Too many tokens, please wait before trying again.", UnavailableError),
        (504, "The upstream server took too long to respond.", UnavailableError),
        (429, "Request too large for this model on tokens per min: Limit 6000, Requested 9000.", TooLongError),
        (500, "The request exceeds the available context size.", TooLongError),
        (400, "Too many tokens.", TooLongError),
    ],
)
def test_a_busy_server_is_not_taken_for_a_small_window(status, body, meaning):
    assert isinstance(explain(status, body, {}, Tier("fast", "m", None, None, 16_000)), meaning)


def test_another_tokenizer_is_not_taken_for_a_cut():
    assert not was_cut(read=4_000, sent=5_000)
    assert was_cut(read=4_096, sent=5_000)


def test_probe_says_what_is_wrong(fake, pauses):
    assert probe(settings_of(fake).tier("fast")) is None
    fake.set("fast", "garbage")
    assert "not the JSON" in probe(settings_of(fake).tier("fast"))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://user:hush@127.0.0.1:{unheard.getsockname()[1]}/v1"
        problem = probe(settings_of(fake, strong_base_url=url).tier("strong"))
    assert "FOLDLINE_STRONG_BASE_URL" in problem
    assert "hush" not in problem


def test_a_tiers_reasoning_effort_is_sent_with_room_to_reason(fake):
    summarize(fake)
    summarize(fake, fast_reasoning_effort=" Low")
    plain, reasoning = (request.body for request in fake.requests)
    assert (plain.get("reasoning_effort"), reasoning["reasoning_effort"]) == (None, "low")
    assert reasoning["max_tokens"] > plain["max_tokens"]


def test_a_refused_reasoning_effort_names_its_setting():
    tier, body = Tier("strong", "m", None, None, 8_000, "max"), "Unsupported value: 'reasoning_effort'."
    assert "FOLDLINE_STRONG_REASONING_EFFORT" in str(explain(400, body, {}, tier))
