"""Interprets a model server's HTTP errors.

An error's body may echo the prompt or the API key, so it is only matched against patterns and never repeated.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime

from foldline_core.runtime.settings import Tier
from foldline_worker.llm.failures import ModelError, TooLongError, UnavailableError
from foldline_worker.llm.servers import Dialect

# These limits were set by hand.
SETUP_COOLDOWN_SECONDS = 30
"""How long the circuit breaker stays open after an error that the operator has to fix, such as a bad key."""
LONGEST_WAIT_SECONDS = 600
"""The cap on a server's Retry-After, so that one wrong header cannot disable a model for hours."""
MATCHED_CHARS = 2_000

_NO_QUOTA = re.compile(r"insufficient[_ ](quota|balance|credits)|exceeded your current quota|credit balance")
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|max_model_len|reduce the length|exceeds the maximum number of tokens"
    r"|(prompt|input) is too (long|large)|request too large|exceeds? context limit|`inputs` tokens \+ `max_new_tokens`"
)
_RETRY_IN = re.compile(r'retry in ([\d.]+)s|"retrydelay": ?"([\d.]+)s')
_BAD_KEY = re.compile(r"api key not valid|api_key_invalid|api key expired")
_MODERATED = re.compile(r"content[_ ]filter|content management policy|moderation|was flagged")
# The extra phrases count only if the server is not busy: a busy one uses them for rate limits and timeouts too.
_TOO_LONG = re.compile(rf"{_OVERFLOW.pattern}|too (long|large)|too many tokens")
_FORMAT = re.compile(r"response_format|schema|json_object|json mode|grammar|structured output")
_EFFORT = re.compile(r"reasoning[_ .]effort")
_SYSTEM_ROLE = re.compile(r"system role|'system'|developer instruction|roles must alternate")


def explain(status: int, body: str, headers: Mapping[str, str], tier: Tier) -> ModelError:
    """Return the error that an HTTP response stands for, with a message that names the remedy."""
    message = body[:MATCHED_CHARS].lower()
    prefix = f"FOLDLINE_{tier.name.upper()}"
    # Gemini words its limit for a minute as if the account's quota were spent.
    if status == 429 and (found := _RETRY_IN.search(message)) and "perday" not in message:
        wait = _retry_after({"retry-after": found[1] or found[2]})
        return UnavailableError("is rate limited (HTTP 429)", wait_seconds=wait, is_transient=True)
    if status in (400, 403) and _MODERATED.search(message):
        return ModelError(f"refused this prompt under its content policy (HTTP {status})")
    if status == 402 or _NO_QUOTA.search(message):
        return UnavailableError("has no quota left. Add credit to its account", wait_seconds=SETUP_COOLDOWN_SECONDS)
    if status in (401, 403) or _BAD_KEY.search(message):
        return UnavailableError(
            f"refused the key (HTTP {status}). Check {prefix}_API_KEY or OPENAI_API_KEY",
            wait_seconds=SETUP_COOLDOWN_SECONDS,
        )
    if status in (404, 405):
        return UnavailableError(
            f"was not found (HTTP {status}). Check {prefix}_MODEL, and the base URL, which usually ends in /v1",
            wait_seconds=SETUP_COOLDOWN_SECONDS,
        )
    if tier.reasoning_effort and status in (400, 422) and _EFFORT.search(message):
        return UnavailableError(
            f"refused the reasoning effort. Change or unset {prefix}_REASONING_EFFORT",
            wait_seconds=SETUP_COOLDOWN_SECONDS,
        )
    is_busy = status in (408, 409, 429) or status >= 500
    if status == 413 or (_OVERFLOW if is_busy else _TOO_LONG).search(message):
        return TooLongError(f"found the prompt too long. Set {prefix}_WINDOW to its context length")
    if is_busy:
        what = "is rate limited" if status == 429 else "failed"
        return UnavailableError(f"{what} (HTTP {status})", wait_seconds=_retry_after(headers), is_transient=True)
    return ModelError(f"refused the request (HTTP {status}). Its server's log says why")


def adapt(dialect: Dialect, status: int, body: str) -> Dialect | None:
    """Return a simpler dialect that may avoid this refusal, or None if there is none.

    No change is ever undone, so a loop of retries must end.
    """
    message = body[:MATCHED_CHARS].lower()
    if status not in (400, 422, 500, 501) or any(each.search(message) for each in (_EFFORT, _BAD_KEY, _MODERATED)):
        return None
    if (
        dialect.limit_field == "max_tokens"
        and "max_tokens" in message
        and re.search("max_completion_tokens|support", message)
    ):
        return (
            None if _TOO_LONG.search(message) else replace(dialect, limit_field="max_completion_tokens", reasons=True)
        )
    if dialect.temperature and "temperature" in message:
        return replace(dialect, temperature=False)
    if dialect.system_role and _SYSTEM_ROLE.search(message):
        return replace(dialect, system_role=False)
    # A refusal that gives no known reason is most often about `response_format`.
    unexplained = status < 500 and not (_TOO_LONG.search(message) or _NO_QUOTA.search(message))
    if dialect.json != "none" and (_FORMAT.search(message) or unexplained):
        return replace(dialect, json="json_object" if dialect.json == "json_schema" else "none")
    return None


def _retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that the server asks to wait, or 0 if it does not say."""
    asked = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1_000
        elif asked[:1].isalpha():
            seconds = parsedate_to_datetime(asked).timestamp() - time.time()
        else:
            seconds = float(asked)
    except ValueError:
        return 0
    return min(seconds, LONGEST_WAIT_SECONDS) if seconds > 0 else 0
