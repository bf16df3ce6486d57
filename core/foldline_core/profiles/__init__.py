"""Profiles: what matters in one kind of conversation. Each is a TOML file, shipped here or in the operator's folder."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foldline_core.errors import InvalidError


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    focus: str = Field(description="What a summarizing model should keep, in a sentence or two.")
    entity_kinds: tuple[str, ...] = ()
    example: Literal["general", "support", "coding", "travel"] = Field(
        "general", description="The worked example that a summarizing model is shown."
    )
    keywords: tuple[str, ...] = Field((), description="Words that make the local tier value a sentence more.")
    trigger_tokens: int = Field(4_000, ge=1)
    trigger_rounds: int = Field(5, ge=1)


@cache
def load_profiles(folder: Path | None = None) -> dict[str, Profile]:
    """By lower-case name. A file in `folder` replaces the shipped profile of its name."""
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
