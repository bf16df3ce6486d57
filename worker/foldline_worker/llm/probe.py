"""The test call with which `foldline check` verifies a model's settings."""

from msgspec import Struct

from foldline_core.runtime.settings import Tier
from foldline_worker.llm.answers import parse, schema_of
from foldline_worker.llm.failures import ModelError
from foldline_worker.llm.gateway import complete
from foldline_worker.llm.prompts import build, instructions

PROBE_SECONDS = 30
ANSWER_TOKENS = 50


class _Answer(Struct):
    ok: bool


def probe(tier: Tier, timeout: float = PROBE_SECONDS) -> str | None:
    """Return None if the model answers in JSON as asked, or else a message with the problem and its remedy."""
    prompt = build("probe", instructions("probe"), schema_of(_Answer), ANSWER_TOKENS, check=["ping"])
    try:
        parse(complete(tier, prompt, timeout, spent=[]), _Answer)
    except ModelError as error:
        return f"The {tier.name} model {tier.model} {error}."
    return None
