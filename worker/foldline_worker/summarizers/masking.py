"""Prepares turns for the summarizers: cuts very long texts, and masks secrets wherever they appear."""

from collections.abc import Sequence

from msgspec.structs import replace

from foldline_core.digests.digest import Digest
from foldline_core.language.echoes import Fingerprint, fingerprint, fingerprints_in, mask_echoes, remember
from foldline_core.language.secrets import scrub, secrets_answering
from foldline_core.language.sentences import ends_of
from foldline_core.memory.snapshot import Memory
from foldline_core.messages.turns import Kind, Turn
from foldline_core.messages.view import Call, Part, Result, Text

READ_CHARS: dict[Kind, int] = {"request": 60_000, "system": 24_000, "reply": 24_000, "output": 400_000}
"""The most characters that are read of each kind of text, which bounds the work on one turn.

The middle of a longer text is skipped, though search still finds it. The limits were set by hand.
"""


def masked(turns: Sequence[Turn], memory: Memory, asked: str = "") -> tuple[list[Turn], tuple[Fingerprint, ...]]:
    """Return the masked turns, and the fingerprints of the secrets known so far.

    `asked` is the assistant's reply just before these turns. If it asked for a password, the answer is masked.
    """
    secrets = memory.secrets
    for turn in turns:
        for text in filter(None, (_text(part, turn) for part in turn.message.parts)):
            secrets = remember(secrets, fingerprints_in(text, is_spoken=turn.kind == "request"))
        if turn.kind == "request":
            secrets = remember(secrets, map(fingerprint, secrets_answering(asked, turn.message.text)))
        asked = turn.message.text if turn.kind == "reply" else ""
    return [_masked(turn, (*memory.forgotten, *secrets)) for turn in turns], secrets


def _text(part: Part, turn: Turn) -> str:
    """Return the part's text, cut to the size that is read."""
    if isinstance(part, Call):
        # Arguments get the largest limit, because JSON that has been cut no longer parses.
        return ends_of(part.arguments, READ_CHARS["output"])
    if isinstance(part, Text | Result):
        return ends_of(part.text, READ_CHARS["output" if isinstance(part, Result) else turn.kind])
    return ""


def _masked(turn: Turn, secrets: Sequence[Fingerprint]) -> Turn:
    def clean(text: str) -> str:
        return mask_echoes(scrub(text), secrets)

    def clean_part(part: Part) -> Part:
        if isinstance(part, Call):
            return Call(part.id, scrub(part.name), clean(_text(part, turn)))
        return replace(part, text=clean(_text(part, turn))) if isinstance(part, Text | Result) else part

    def clean_digest(digest: Digest) -> Digest:
        pieces = tuple(replace(piece, text=mask_echoes(piece.text, secrets)) for piece in digest.pieces)
        return replace(digest, headline=mask_echoes(digest.headline, secrets), pieces=pieces)

    message = replace(turn.message, parts=tuple(map(clean_part, turn.message.parts)), name=scrub(turn.message.name))
    digests = {index: clean_digest(digest) for index, digest in turn.digests.items()} if secrets else turn.digests
    return replace(turn, message=message, digests=digests)
