"""What the operator sets, from `FOLDLINE_*` environment variables."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from foldline_core.errors import InvalidError

TierName = Literal["fast", "strong"]

LEAST_KEY_CHARS = 24
OPENAI_URL = "https://api.openai.com/v1"

Effort = Annotated[str, BeforeValidator(lambda word: str(word).strip().lower()), Field(pattern="^[a-z]{1,20}$")]


@dataclass(frozen=True)
class Tier:
    name: TierName
    model: str
    base_url: str | None
    api_key: str | None = field(repr=False)
    window: int
    reasoning_effort: str | None = None
    key_variable: str | None = None
    """The name of the variable that gave `api_key`."""
    has_own_url: bool = False

    @property
    def server(self) -> str:
        """Its URL without any password or query, so that it can be shown."""
        url = urlsplit(self.base_url or OPENAI_URL)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FOLDLINE_", env_ignore_empty=True, populate_by_name=True, hide_input_in_errors=True
    )

    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    profiles_dir: Path | None = None
    flower_url: str | None = None
    retention_days: float | None = Field(None, gt=0, le=36_500)

    api_host: str | None = None
    """Where the API listens, set by `foldline api`. Unset counts as the open network."""
    bootstrap_key: SecretStr | None = None
    rate_limit: float = Field(500, ge=0, allow_inf_nan=False)
    """Requests a second for each key, in each API process; 0 for no limit."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    openai_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")
    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    fast_model: str | None = None
    fast_base_url: str | None = None
    fast_api_key: SecretStr | None = None
    fast_window: int = Field(16_000, ge=2_000)
    fast_reasoning_effort: Effort | None = None
    strong_model: str | None = None
    strong_base_url: str | None = None
    strong_api_key: SecretStr | None = None
    strong_window: int = Field(32_000, ge=2_000)
    strong_reasoning_effort: Effort | None = None
    model_timeout_seconds: float = Field(60, gt=0)
    daily_token_cap: int | None = Field(None, ge=0)

    search_cache_mb: int = Field(256, ge=1)
    lease_seconds: float = Field(20, gt=0)
    sweep_seconds: float = Field(5, gt=0)

    @field_validator("bootstrap_key")
    @classmethod
    def _hard_to_guess(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        secret = key.get_secret_value().strip()
        if len(secret) < LEAST_KEY_CHARS or not re.fullmatch("[!-~]+", secret):
            raise ValueError(
                f"it needs {LEAST_KEY_CHARS} or more ASCII characters and no spaces; `openssl rand -hex 24` makes one"
            )
        return SecretStr(secret)

    def tier(self, name: TierName) -> Tier | None:
        """The model that does this tier's work, or None for the local tier. Strong falls back on fast."""
        if name == "strong" and self.strong_model:
            model, url, key, window = self.strong_model, self.strong_base_url, self.strong_api_key, self.strong_window
            effort, own_key = self.strong_reasoning_effort, "FOLDLINE_STRONG_API_KEY"
        elif self.fast_model:
            model, url, key, window = self.fast_model, self.fast_base_url, self.fast_api_key, self.fast_window
            effort, own_key = self.fast_reasoning_effort, "FOLDLINE_FAST_API_KEY"
            if name == "strong":
                effort = self.strong_reasoning_effort or effort
        else:
            return None
        variable = own_key if key else "OPENAI_API_KEY"
        key = key or self.openai_api_key
        secret = key.get_secret_value() if key else None
        return Tier(
            name, model, url or self.openai_base_url, secret, window, effort, variable if key else None, bool(url)
        )

    def require(self, name: Literal["database_url", "redis_url"]) -> str:
        url: SecretStr | None = getattr(self, name)
        if url is None:
            raise InvalidError("setting_missing", f"FOLDLINE_{name.upper()} is not set. Set it, or run `foldline up`.")
        return url.get_secret_value()
