"""How the workers read the answers and the errors of particular model servers."""

import json
import socketserver
import threading
import time

import msgspec
import pytest

from foldline_core.runtime.settings import Tier
from foldline_worker.llm import gateway
from foldline_worker.llm.completions import Completion
from foldline_worker.llm.failures import ModelError, TooLongError, UnavailableError
from foldline_worker.llm.prompts import build
from foldline_worker.llm.refusals import adapt, explain
from foldline_worker.llm.servers import Dialect

TIER = Tier("fast", "m", None, None, 16_000)


def completion(finish, **usage):
    choice = {"message": {"content": '{"ok'}, "finish_reason": finish}
    return msgspec.convert({"choices": [choice], "usage": usage}, Completion)


def test_thinking_that_shows_only_in_the_total_is_paid_for_and_gets_room():
    thought = completion("length", prompt_tokens=100, completion_tokens=3, total_tokens=150)
    assert (thought.output_tokens, thought.ran_out_reasoning) == (50, True)
    assert not completion("length", prompt_tokens=100, completion_tokens=50, total_tokens=150).ran_out_reasoning


@pytest.mark.parametrize(("finish", "fault"), [("eos", None), ("eos_token", None), ("length", "it is cut off")])
def test_the_ways_to_say_that_an_answer_is_complete(finish, fault):
    assert completion(finish).fault == fault


def test_a_limit_for_a_minute_is_waited_out():
    error = explain(429, "You exceeded your current quota. Please retry in 3.98s.", {}, TIER)
    assert (error.is_transient, error.wait_seconds) == (True, 3.98)


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (400, "API key not valid. Please pass a valid API key.", UnavailableError, "FOLDLINE_FAST_API_KEY"),
        (400, "input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000", TooLongError, "too long"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096", TooLongError, "too long"),
        (400, '{"error": {"code": "content_filter"}}', ModelError, "content policy"),
        (403, "This model requires moderation, and your input was flagged", ModelError, "content policy"),
    ],
)
def test_an_error_is_understood_at_the_first_try(status, body, kind, words):
    error = explain(status, body, {}, TIER)
    assert (type(error), words in str(error), adapt(Dialect(), status, body)) == (kind, True, None)


def ask_server(first, repeated, seconds):
    """Ask a server that answers with `first`, and then sends `repeated` until the caller hangs up."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(2**16)
            self.request.sendall(first)
            while self.request.send(repeated):
                time.sleep(0.05)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.handle_error = True, lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        tier = Tier("fast", "m", f"http://127.0.0.1:{server.server_address[1]}/v1", None, 16_000)
        try:
            gateway.complete(tier, build("probe", "Answer.", {}, 50), seconds, [])
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("first", "repeated"),
    [(b"HTTP/1.1 500 Error\r\nContent-Length: 99999\r\n\r\n", b" "), (b"", b"HTTP/1.1 102 Processing\r\n\r\n")],
    ids=["a dripping error", "102s"],
)
def test_no_server_outlasts_the_timeout(first, repeated):
    with pytest.raises(UnavailableError, match="no answer in"):
        ask_server(first, repeated, 0.5)


def test_an_error_inside_a_200_is_read_as_that_error():
    body = json.dumps({"error": {"code": 402, "message": "Insufficient credits"}}).encode()
    with pytest.raises(UnavailableError, match="no quota"):
        ask_server(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body), b" ", 60)
