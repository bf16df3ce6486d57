"""Sends one prompt to one OpenAI-compatible server. Only this module retries HTTP calls or imports the SDK."""

import asyncio
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import httpx2
import msgspec
import openai

from foldline_core.language.tokens import counter
from foldline_core.runtime.settings import OPENAI_URL, OWN_CALL_HEADER, Tier
from foldline_core.usage.spend import Spend
from foldline_worker.llm.completions import Completion, was_cut
from foldline_worker.llm.failures import ModelError, RejectedError, TooLongError, UnavailableError
from foldline_worker.llm.prompts import Prompt
from foldline_worker.llm.refusals import SETUP_COOLDOWN_SECONDS, adapt, explain
from foldline_worker.llm.servers import Dialect, Server, server_of

# These limits were set by hand.
CONNECT_SECONDS = 5
RETRY_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 5
"""The longest that a worker sleeps before a retry. A longer Retry-After opens the circuit breaker instead."""
HUNG_COOLDOWN_TIMEOUTS = 2
"""After a timeout the breaker stays open this many times as long, or a backlog would mostly wait on a hung model."""
REASONING_TOKENS = 8_000
"""The extra output that a reasoning model is allowed. With too little, it is cut off before it answers."""
TEMPERATURE = 0.1
LARGEST_BODY_BYTES = 2_000_000
WINDOW_SHRINK = 0.75
"""A "too long" error does not say how much would fit, so the window is taken to be this share of the request."""
CONVERSE_RETRIES = 4

_starting = threading.Lock()


class _StatusError(Exception):
    """An HTTP error response, before `refusals` has interpreted it."""

    def __init__(self, status: int, body: str, headers: Mapping[str, str]) -> None:
        self.status, self.body, self.headers = status, body, headers


class _Failure(msgspec.Struct):
    code: int


class _ErrorInSuccess(msgspec.Struct):
    """OpenRouter reports a provider's error under status 200, with the real status inside."""

    error: _Failure


def complete(tier: Tier, prompt: Prompt, timeout: float, spent: list[Spend]) -> str:
    """Return the text of the model's complete answer, or raise a ModelError.

    A transient failure is retried once. Every HTTP request that is made is appended to `spent`.
    """
    server = server_of(tier)
    if prompt.tokens + prompt.answer_tokens > server.window(tier.window):
        raise TooLongError(f"has too small a window. Check FOLDLINE_{tier.name.upper()}_WINDOW")
    breaker = server.breaker
    earlier_error = breaker.error
    if not breaker.admit(timeout):
        raise UnavailableError(str(breaker.error or earlier_error))
    is_trial = earlier_error is not None
    try:
        try:
            text = _negotiate(tier, server, prompt, timeout, spent)
        except UnavailableError as error:
            if is_trial or not error.is_transient or error.wait_seconds > LONGEST_PAUSE_SECONDS:
                raise
            time.sleep(error.wait_seconds or RETRY_PAUSE_SECONDS)
            text = _negotiate(tier, server, prompt, timeout, spent)
    except UnavailableError as error:
        breaker.note_failure(error, was_trial=is_trial)
        raise
    except ModelError:
        breaker.note_success()
        raise
    breaker.note_success()
    return text


def converse(
    tier: Tier, messages: Sequence[dict[str, Any]], tools: Sequence[dict[str, Any]], timeout: float
) -> Completion:
    """Send an agent's own messages and tools, for `foldline eval`, and return the completion.

    There is no other tier to fall back on, so this bypasses the circuit breaker and retries with backoff.
    """
    server, retries = server_of(tier), 0
    while True:
        request: dict[str, Any] = {"model": tier.model, "messages": messages, **({"tools": tools} if tools else {})}
        dialect = server.dialect
        try:
            return _post(tier, request | {"temperature": 0} if dialect.temperature else request, timeout)
        except _StatusError as refusal:
            simpler = adapt(dialect, refusal.status, refusal.body)
            if simpler and simpler.temperature != dialect.temperature:
                server.dialect = simpler
                continue
            error = explain(refusal.status, refusal.body, refusal.headers, tier)
        except UnavailableError as unavailable:
            error = unavailable
        except TimeoutError:
            error = UnavailableError(f"gave no answer in {timeout:g} s. Raise FOLDLINE_MODEL_TIMEOUT_SECONDS")
        if retries == CONVERSE_RETRIES or not (isinstance(error, UnavailableError) and error.is_transient):
            raise error
        time.sleep(min(timeout, error.wait_seconds or RETRY_PAUSE_SECONDS * 2**retries))
        retries += 1


def _negotiate(tier: Tier, server: Server, prompt: Prompt, timeout: float, spent: list[Spend]) -> str:
    """Send the prompt in ever simpler dialects until the server accepts one, and return the answer's text.

    Only a dialect that was accepted is remembered, so a stray refusal does not degrade later requests.
    """
    dialect = server.dialect
    while True:
        # The request counts as failed and free until more is known of it.
        spent.append(Spend(tier.name, tier.model, input_tokens=0, output_tokens=0, failed=True))
        try:
            completion = _post(tier, _request(tier, dialect, prompt, server.window(tier.window)), timeout)
        except _StatusError as refusal:
            if simpler := adapt(dialect, refusal.status, refusal.body):
                dialect = simpler
                continue
            error = explain(refusal.status, refusal.body, refusal.headers, tier)
            if isinstance(error, TooLongError):
                server.limit_window(int((prompt.tokens + prompt.answer_tokens) * WINDOW_SHRINK))
            raise error from None
        except TimeoutError:
            spent[-1] = Spend(tier.name, tier.model, input_tokens=prompt.tokens, output_tokens=0, failed=True)
            raise UnavailableError(
                f"gave no answer in {timeout:g} s. If it is only slow, raise FOLDLINE_MODEL_TIMEOUT_SECONDS",
                wait_seconds=timeout * HUNG_COOLDOWN_TIMEOUTS,
            ) from None

        server.dialect = dialect
        read = completion.input_tokens or prompt.tokens
        written = completion.output_tokens or counter()(completion.text)
        spent[-1] = Spend(tier.name, tier.model, read, written, failed=True)
        if was_cut(read, prompt.text_tokens):
            server.limit_window(read)
            raise TooLongError(f"read only {read} tokens of the prompt. Set FOLDLINE_{tier.name.upper()}_WINDOW")
        if completion.ran_out_reasoning and not dialect.reasons:
            dialect = replace(dialect, reasons=True)
            continue
        if completion.fault:
            raise RejectedError(completion.fault)
        spent[-1] = Spend(tier.name, tier.model, read, written)
        return completion.text


def _request(tier: Tier, dialect: Dialect, prompt: Prompt, window: int) -> dict[str, Any]:
    """Return the body of the request in this dialect."""
    messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]
    if not dialect.system_role:
        messages = [{"role": "user", "content": f"{prompt.system}\n\n{prompt.user}"}]
    reasons = dialect.reasons or tier.reasoning_effort not in (None, "none")
    output_limit = min(prompt.answer_tokens + (REASONING_TOKENS if reasons else 0), window - prompt.tokens)
    request: dict[str, Any] = {"model": tier.model, "messages": messages, dialect.limit_field: output_limit}
    if dialect.temperature:
        request["temperature"] = TEMPERATURE
    if tier.reasoning_effort:
        request["reasoning_effort"] = tier.reasoning_effort
    if dialect.json == "json_schema":
        schema = {"name": prompt.name, "strict": True, "schema": prompt.schema}
        request["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif dialect.json == "json_object":
        request["response_format"] = {"type": "json_object"}
    return request


def _post(tier: Tier, request: dict[str, Any], timeout: float) -> Completion:
    """Make one HTTP request. Raise _StatusError for an error status, and TimeoutError after `timeout` seconds."""
    url_setting = f"FOLDLINE_{tier.name.upper()}_BASE_URL or OPENAI_BASE_URL"
    if not (tier.api_key or tier.base_url):
        raise UnavailableError(
            f"has no key and no server. Set OPENAI_API_KEY, or {url_setting}", wait_seconds=SETUP_COOLDOWN_SECONDS
        )
    try:
        body = asyncio.run_coroutine_threadsafe(_exchange(tier, request, timeout), _event_loop()).result()
        with suppress(msgspec.ValidationError):
            raise _StatusError(msgspec.json.decode(body, type=_ErrorInSuccess).error.code, body.decode(), {})
        return msgspec.json.decode(body, type=Completion)
    except openai.APIStatusError as error:
        raise _StatusError(error.status_code, error.response.text, error.response.headers) from None
    except (openai.APIConnectionError, httpx2.RequestError, httpx2.InvalidURL, UnicodeEncodeError):
        raise UnavailableError(f"cannot be reached. Check its server, and {url_setting}", is_transient=True) from None
    except (ValueError, RecursionError):
        raise UnavailableError(f"answered with no chat completion. Check {url_setting}") from None


async def _exchange(tier: Tier, request: dict[str, Any], seconds: float) -> bytearray:
    """Return the answer's body. The SDK's own timeout is for each read, which a server that drips bytes never hits."""
    body = bytearray()
    async with (
        asyncio.timeout(seconds),
        _client(tier.base_url, tier.api_key).chat.completions.with_streaming_response.create(
            **request,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            extra_headers=None if tier.api_key else {"Authorization": openai.omit},
        ) as response,
    ):
        async for piece in response.iter_bytes():
            body += piece
            if len(body) > LARGEST_BODY_BYTES:
                raise RejectedError("it is far too long")
    return body


def _event_loop() -> asyncio.AbstractEventLoop:
    """Return the loop on which all threads make their requests, since only there can one be cut off."""
    with _starting:
        return _started_loop()


@cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model-calls", daemon=True).start()
    return loop


@cache
def _client(base_url: str | None, api_key: str | None) -> openai.AsyncOpenAI:
    # The SDK insists on a key even for a server that wants none; `_post` then leaves the header out.
    return openai.AsyncOpenAI(
        base_url=base_url or OPENAI_URL,
        api_key=api_key or "none",
        max_retries=0,
        default_headers={OWN_CALL_HEADER: "1"},
    )
