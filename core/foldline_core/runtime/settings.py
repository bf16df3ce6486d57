"""The settings of a process, which the operator gives as `FOLDLINE_*` environment variables.

The manual's reference page is generated from the descriptions of the fields, so they are written for users.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from foldline_core.errors import InvalidError
from foldline_core.limits import MAX_BUDGET
from foldline_core.policy import Policy

TierName = Literal["fast", "strong"]

LEAST_KEY_CHARS = 24
"""The shortest bootstrap key that is accepted. A person chooses that key, and a short one could be guessed."""
OPENAI_URL = "https://api.openai.com/v1"
BUILT_IN_UPSTREAMS = {
    "openai": "https://api.openai.com",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}
OWN_CALL_HEADER = "X-Foldline-Own-Call"
"""Marks Foldline's own calls to a model. The proxy stores nothing of them, or each summary would need a summary."""

Effort = Annotated[str, BeforeValidator(lambda word: str(word).strip().lower()), Field(pattern="^[a-z]{1,20}$")]


@dataclass(frozen=True)
class Tier:
    """The model that does one tier's work, and how to reach it."""

    name: TierName
    model: str
    base_url: str | None
    api_key: str | None = field(repr=False)
    window: int
    reasoning_effort: str | None = None
    key_variable: str | None = None
    """The name of the environment variable that `api_key` came from."""
    has_own_url: bool = False
    """Whether `base_url` came from the tier's own setting rather than from `OPENAI_BASE_URL`."""

    @property
    def server(self) -> str:
        """The model server's URL without any credentials or query string, so that it is safe to print."""
        url = urlsplit(self.base_url or OPENAI_URL)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FOLDLINE_", env_ignore_empty=True, populate_by_name=True, hide_input_in_errors=True
    )

    database_url: SecretStr | None = Field(
        None,
        description="The URL of a Postgres database with pgvector, such as `postgresql://user:password@host/name`. "
        "If it is unset, `foldline up` starts an embedded Postgres.",
    )
    redis_url: SecretStr | None = Field(
        None,
        description="The URL of the Redis server that wakes the workers, such as `redis://:password@host/0`. "
        "If it is unset, `foldline up` starts an embedded Redis.",
    )
    profiles_dir: Path | None = Field(
        None,
        description="A folder of your own profiles, one TOML file each. Give it to both the API and the workers, "
        "and restart them after a change.",
    )
    flower_url: str | None = Field(
        None, description="The address of Flower, for the inspector's link. `foldline up` and Docker Compose set it."
    )
    retention_days: float | None = Field(
        None,
        gt=0,
        le=36_500,
        description="The workers delete a session after this many days without new turns or a rewind. "
        "Fractions are allowed. If it is unset, sessions are kept for ever.",
    )

    branch_days: float = Field(
        7,
        gt=0,
        le=36_500,
        description="For how many days the turns that `step` or the proxy takes back can be restored. "
        "Fractions are allowed. Give it to the API.",
    )
    api_host: str | None = Field(
        None,
        description="The address that the API listens on. `foldline api` sets it from `--host`, so set it yourself "
        "only under another ASGI server. Unless it is a loopback address, callers need an API key.",
    )
    bootstrap_key: SecretStr | None = Field(
        None,
        description="A first API key that you choose yourself, with read and write access to the tenant `default`. "
        f"It needs {LEAST_KEY_CHARS} or more ASCII characters and no spaces. A new value revokes the old key.",
    )
    rate_limit: float = Field(
        500,
        ge=0,
        allow_inf_nan=False,
        description="The requests per second that each API process allows for one key. 0 turns the limit off.",
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = Field(
        "info",
        description="How much is logged: `debug`, `info`, `warning` or `error`. "
        "At `debug`, logged errors may quote the text of a conversation.",
    )

    upstreams: dict[str, str] = Field(
        {},
        description="A JSON object of names and URLs for the proxy to forward to, such as "
        '`{"ollama": "http://127.0.0.1:11434"}`. It adds to `openai`, `anthropic` and `gemini`, or replaces them.',
    )
    proxy_budget: int = Field(
        60_000,
        ge=1,
        le=MAX_BUDGET,
        description="The most tokens of history that the proxy forwards, on top of the system prompt and the tools. "
        "The header `X-Foldline-Budget` overrides it.",
    )
    proxy_policy: Policy = Field(
        Policy(),
        description='A JSON object of policy fields for the proxy\'s sessions, such as `{"remember": true}`.',
    )
    proxy_wait_seconds: float = Field(
        3, gt=0, description="How long the proxy waits for a context before it forwards the request unchanged."
    )

    openai_base_url: str | None = Field(
        None,
        validation_alias="OPENAI_BASE_URL",
        description="The model server for both tiers: any server that speaks OpenAI's Chat Completions API. "
        "If it is unset, OpenAI is used.",
    )
    openai_api_key: SecretStr | None = Field(
        None,
        validation_alias="OPENAI_API_KEY",
        description="The model server's API key, for any tier that has no key of its own. "
        "Nothing is sent until you also name a model.",
    )
    fast_model: str | None = Field(
        None,
        description="The model that writes notes on new turns. "
        "If no model is named, Foldline builds the memory from quotations and sends nothing anywhere.",
    )
    fast_base_url: str | None = Field(None, description="The fast model's server, if it is not `OPENAI_BASE_URL`.")
    fast_api_key: SecretStr | None = Field(None, description="The fast model's API key, if it is not `OPENAI_API_KEY`.")
    fast_window: int = Field(
        16_000,
        ge=2_000,
        description="The most tokens that one call to the fast model may use. Set it to the model's context length; "
        "longer input is split over several calls.",
    )
    fast_reasoning_effort: Effort | None = Field(
        None,
        description="Sent to the fast model as `reasoning_effort`. Use a word that its server knows, such as `none`, "
        "`low` or `high`. A low effort keeps a reasoning model within the timeout.",
    )
    strong_model: str | None = Field(
        None,
        description="The model that audits the notes, names topics and takes over when the fast model fails. "
        "If it is unset, the fast model does this work, with the fast model's server, key and window.",
    )
    strong_base_url: str | None = Field(None, description="The strong model's server, if it is not `OPENAI_BASE_URL`.")
    strong_api_key: SecretStr | None = Field(
        None, description="The strong model's API key, if it is not `OPENAI_API_KEY`."
    )
    strong_window: int = Field(
        32_000,
        ge=2_000,
        description="The most tokens that one call to the strong model may use. Set it to the model's context length.",
    )
    strong_reasoning_effort: Effort | None = Field(
        None, description="Sent as `reasoning_effort` in the strong tier's calls, even if the fast model makes them."
    )
    model_timeout_seconds: float = Field(60, gt=0, description="How long a worker waits for one call to a model.")
    daily_token_cap: int | None = Field(
        None,
        ge=0,
        description="The most model tokens, input and output together, that one tenant may use in a UTC day. "
        "Beyond it, the memory is built without a model. If it is unset, there is no cap.",
    )

    embedder: Annotated[Literal["english", "multilingual"], BeforeValidator(str.lower)] = Field(
        "english",
        description="The local model by which search compares meanings. `multilingual` is downloaded from Hugging Face "
        "on first use. Give the same choice to the API and the workers; a change re-indexes in the background.",
    )
    embedder_dir: Path | None = Field(
        None,
        description="A folder with the multilingual model's `tokenizer.json` and `model.safetensors`, to use offline.",
    )
    embeddings_model: str | None = Field(
        None, description="A model of an OpenAI-compatible embeddings server, to use instead of a local embedder."
    )
    embeddings_base_url: str | None = Field(None, description="That server's URL. If it is unset, OpenAI is used.")
    embeddings_api_key: SecretStr | None = Field(None, description="That server's API key, if it needs one.")
    search_cache_mb: int = Field(
        256, ge=1, description="The megabytes that each API process may use to cache search indexes."
    )
    lease_seconds: float = Field(
        20, gt=0, description="How long the job of a dead or frozen worker waits before another worker may take it."
    )
    sweep_seconds: float = Field(
        5,
        gt=0,
        description="How often a worker looks for jobs that are due but not running, such as retries "
        "and jobs that were lost in an outage.",
    )

    @field_validator("bootstrap_key")
    @classmethod
    def _check_bootstrap_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        secret = key.get_secret_value().strip()
        if len(secret) < LEAST_KEY_CHARS or not re.fullmatch("[!-~]+", secret):
            raise ValueError(
                f"it needs {LEAST_KEY_CHARS} or more ASCII characters and no spaces; `openssl rand -hex 24` makes one"
            )
        return SecretStr(secret)

    @field_validator("upstreams")
    @classmethod
    def _check_upstreams(cls, upstreams: dict[str, str]) -> dict[str, str]:
        for name, url in upstreams.items():
            if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
                raise ValueError("a name may have only letters, digits, `_`, `.` and `-`")
            parts = urlsplit(url)
            is_plain = not (parts.query or parts.fragment or parts.username) and re.fullmatch("[!-~]+", url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not is_plain:
                raise ValueError(f"write the URL of {name} as https://HOST/PATH, with no login and no query")
            if re.match(rf"/proxy/({'|'.join(map(re.escape, BUILT_IN_UPSTREAMS | upstreams))})(/|$)", parts.path):
                raise ValueError(f"the URL of {name} leads back to a Foldline proxy. Give the provider's own URL")
        return {name: url.rstrip("/") for name, url in upstreams.items()}

    @property
    def upstream_urls(self) -> dict[str, str]:
        return BUILT_IN_UPSTREAMS | self.upstreams

    @property
    def calls_servers(self) -> bool:
        """Whether the jobs of the model queues mostly wait for servers, and so need many threads."""
        return bool(self.tier("strong") or self.embeddings_model)

    def tier(self, name: TierName) -> Tier | None:
        """The model for this tier, or None if there is none. Without a strong model, the fast one does both tiers."""
        if name == "strong" and self.strong_model:
            model, url, key, window = self.strong_model, self.strong_base_url, self.strong_api_key, self.strong_window
            effort, key_variable = self.strong_reasoning_effort, "FOLDLINE_STRONG_API_KEY"
        elif self.fast_model:
            model, url, key, window = self.fast_model, self.fast_base_url, self.fast_api_key, self.fast_window
            effort, key_variable = self.fast_reasoning_effort, "FOLDLINE_FAST_API_KEY"
            if name == "strong":
                effort = self.strong_reasoning_effort or effort
        else:
            return None
        if not key:
            key, key_variable = self.openai_api_key, "OPENAI_API_KEY"
        return Tier(
            name=name,
            model=model,
            base_url=url or self.openai_base_url,
            api_key=key.get_secret_value() if key else None,
            window=window,
            reasoning_effort=effort,
            key_variable=key_variable if key else None,
            has_own_url=bool(url),
        )

    def require(self, name: Literal["database_url", "redis_url"]) -> str:
        """The URL in this setting. Raises InvalidError, with advice for the operator, if it is unset."""
        url: SecretStr | None = getattr(self, name)
        if url is None:
            raise InvalidError("setting_missing", f"FOLDLINE_{name.upper()} is not set. Set it, or run `foldline up`.")
        return url.get_secret_value()
