"""Profiles, which say what is worth remembering in one kind of conversation, such as support or coding.

Each profile is a TOML file, either in this folder or in the operator's `FOLDLINE_PROFILES_DIR`. The triggers of the
shipped profiles were set by hand: lower ones keep the memory more up to date, and higher ones make fewer versions.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foldline_core.errors import InvalidError


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    focus: str = Field(description="A sentence or two that tell a summarizing model what to keep.")
    entity_kinds: tuple[str, ...] = Field(
        (), description="The kinds of thing that a summarizing model should collect facts about, such as `order`."
    )
    example: Literal["general", "support", "coding", "travel"] = Field(
        "general", description="Which of the built-in worked examples a summarizing model is shown."
    )
    keywords: tuple[str, ...] = Field(
        (), description="A sentence that holds one of these words is more likely to be quoted in the memory."
    )
    trigger_tokens: int = Field(
        4_000,
        ge=1,
        description="The default for the policy's `trigger_tokens`: summarize once this many tokens are waiting. "
        "A small budget lowers it.",
    )
    trigger_rounds: int = Field(
        5,
        ge=1,
        description="The default for the policy's `trigger_rounds`: summarize once this many rounds are waiting.",
    )


@cache
def load_profiles(folder: Path | None = None) -> dict[str, Profile]:
    """All profiles, keyed by lower-case name. A file in `folder` replaces the shipped profile with the same name."""
    if folder and not folder.is_dir():
        raise InvalidError("bad_profile", f"FOLDLINE_PROFILES_DIR is {folder}, which is not a folder.")
    paths = [*Path(__file__).parent.iterdir(), *(folder.iterdir() if folder else ())]
    return {path.stem.lower(): _read(path) for path in paths if path.suffix.lower() == ".toml"}


def find_profile(name: str, folder: Path | None = None) -> Profile:
    profiles = load_profiles(folder)
    if name.lower() not in profiles:
        raise InvalidError(
            "unknown_profile", f"profile: there is no {name!r}. Use one of {', '.join(sorted(profiles))}."
        )
    return profiles[name.lower()]


def _read(path: Path) -> Profile:
    try:
        return Profile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InvalidError("bad_profile", f"{path}: {faults}.") from None
    except (OSError, ValueError) as error:
        raise InvalidError("bad_profile", f"{path} is not readable as UTF-8 TOML: {error}.") from None
