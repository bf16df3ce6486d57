"""What a server's HTTP error means. Its body may echo the prompt or the key, so it is matched and never repeated."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime

from foldline_core.runtime.settings import Tier
from foldline_worker.llm.failures import ModelError, TooLongError, UnavailableError
from foldline_worker.llm.servers import Dialect

SETUP_REST_SECONDS = 30
LONGEST_WAIT_SECONDS = 600
MATCHED_CHARS = 2_000

_NO_QUOTA = re.compile(r"insufficient[_ ](quota|balance|credits)|exceeded your current quota|credit balance")
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|max_model_len|reduce the length|exceeds the maximum number of tokens"
    r"|(prompt|input) is too (long|large)|request too large"
)
# A busy server uses these words too, of its rate limit or of its own slowness.
_TOO_LONG = re.compile(rf"{_OVERFLOW.pattern}|too (long|large)|too many tokens")
_FORMAT = re.compile(r"response_format|schema|json_object|json mode|grammar|structured output")
_EFFORT = re.compile(r"reasoning[_ .]effort")
_SYSTEM_ROLE = re.compile(r"system role|'system'|developer instruction|roles must alternate")


def explain(status: int, body: str, headers: Mapping[str, str], tier: Tier) -> ModelError:
    said = body[:MATCHED_CHARS].lower()
    prefix = f"FOLDLINE_{tier.name.upper()}"
    if status == 402 or _NO_QUOTA.search(said):
        return UnavailableError("has no quota left. Add credit to its account", wait_seconds=SETUP_REST_SECONDS)
    if status in (401, 403):
        return UnavailableError(
            f"refused the key (HTTP {status}). Check {prefix}_API_KEY or OPENAI_API_KEY",
            wait_seconds=SETUP_REST_SECONDS,
        )
    if status in (404, 405):
        return UnavailableError(
            f"was not found (HTTP {status}). Check {prefix}_MODEL, and the base URL, which usually ends in /v1",
            wait_seconds=SETUP_REST_SECONDS,
        )
    if tier.reasoning_effort and status in (400, 422) and _EFFORT.search(said):
        return UnavailableError(
            f"refused the reasoning effort. Change or unset {prefix}_REASONING_EFFORT", wait_seconds=SETUP_REST_SECONDS
        )
    is_busy = status in (408, 409, 429) or status >= 500
    if status == 413 or (_OVERFLOW if is_busy else _TOO_LONG).search(said):
        return TooLongError(f"found the prompt too long. Set {prefix}_WINDOW to its context length")
    if is_busy:
        what = "is rate limited" if status == 429 else "failed"
        return UnavailableError(f"{what} (HTTP {status})", wait_seconds=_retry_after(headers), passing=True)
    return ModelError(f"refused the request (HTTP {status}). Its server's log says why")


def adapt(dialect: Dialect, status: int, body: str) -> Dialect | None:
    """A plainer request to try after a refusal, or None. Every change is one-way, so trying ends."""
    said = body[:MATCHED_CHARS].lower()
    if status not in (400, 422, 500, 501) or _EFFORT.search(said):
        return None
    if dialect.cap == "max_tokens" and "max_tokens" in said and re.search("max_completion_tokens|support", said):
        return None if _TOO_LONG.search(said) else replace(dialect, cap="max_completion_tokens", reasons=True)
    if dialect.temperature and "temperature" in said:
        return replace(dialect, temperature=False)
    if dialect.system_role and _SYSTEM_ROLE.search(said):
        return replace(dialect, system_role=False)
    # A refusal that names nothing is most often about the answer's format.
    unexplained = status < 500 and not (_TOO_LONG.search(said) or _NO_QUOTA.search(said))
    if dialect.json != "none" and (_FORMAT.search(said) or unexplained):
        return replace(dialect, json="json_object" if dialect.json == "json_schema" else "none")
    return None


def _retry_after(headers: Mapping[str, str]) -> float:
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
