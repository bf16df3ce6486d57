"""The strong tier's comparison of a memory with its own record. It answers in numbers only, so it can add nothing."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from foldline_core.memory.snapshot import Fact, Note
from foldline_worker.models.answers import parse, schema_of
from foldline_worker.models.failures import TooLongError
from foldline_worker.models.ladder import STRONG_ONLY, Models
from foldline_worker.prompts import as_data, build

DIFFERENCE_ANSWER_TOKENS = 25

Claim = Note | Fact
DifferenceKind = Literal["contradicted", "unsupported", "missing"]


class Difference(NamedTuple):
    kind: DifferenceKind
    claim: Claim | None
    """What the memory says, unless it is missing."""
    truth: Note | None
    """What the record says, unless the claim is unsupported."""


class _Difference(Struct):
    kind: DifferenceKind
    claim: int = 0
    record: int = 0


class _Answer(Struct):
    differences: list[_Difference]


def wording(claim: Claim) -> str:
    return claim.text if isinstance(claim, Note) else f"{claim.owner} {claim.label}: {claim.value}".strip()


def compare(
    models: Models, record: Sequence[Note], vital: Collection[Note], claims: Sequence[Claim], held: Sequence[str]
) -> list[Difference] | None:
    """`vital` are the notes of `record` that may be found missing. None if the model gave nothing usable."""
    prompt = build(
        "comparison",
        schema_of(_Answer),
        (len(claims) + len(vital) + 1) * DIFFERENCE_ANSWER_TOKENS,
        record=[_line(number, note, note in vital) for number, note in enumerate(record, 1)],
        claims=[_line(number, claim, False) for number, claim in enumerate(claims, 1)],
        held=[f"- {as_data(text)}" for text in held],
    )

    def accept(text: str, _: str) -> list[Difference]:
        found = []
        for said in parse(text, _Answer).differences:
            claim = claims[said.claim - 1] if 0 < said.claim <= len(claims) else None
            truth = record[said.record - 1] if 0 < said.record <= len(record) else None
            if said.kind == "missing":
                found += [Difference("missing", None, truth)] if truth in vital else []
            elif claim:
                proven = said.kind == "contradicted" and truth
                found.append(
                    Difference("contradicted", claim, truth) if proven else Difference("unsupported", claim, None)
                )
        return list(dict.fromkeys(found))

    try:
        return models.ask(STRONG_ONLY, prompt, accept)
    except TooLongError:
        return None


def _line(number: int, claim: Claim, vital: bool) -> str:
    sort = claim.section if isinstance(claim, Note) else claim.kind
    return f"{number}. {'!' * vital}{sort} #{claim.seq}: {as_data(wording(claim))}"
