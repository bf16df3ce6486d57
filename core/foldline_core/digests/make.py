"""Makes the digest of a tool result: recognizes its kind, has that kind's module draft it, and limits its size."""

import re
from itertools import chain

from msgspec.structs import replace

from foldline_core.digests.code import digest_code, has_definitions, is_code
from foldline_core.digests.diffs import digest_diff, is_diff
from foldline_core.digests.digest import Digest, Piece, ToolCall
from foldline_core.digests.draft import HEADLINE_CHARS, Draft
from foldline_core.digests.failures import digest_failures, has_failures
from foldline_core.digests.focus import Focus, focus_of
from foldline_core.digests.listings import digest_listing, digest_search, is_listing, is_search
from foldline_core.digests.logs import digest_log, is_repetitive, is_stamped
from foldline_core.digests.outputs import unwrap
from foldline_core.digests.prose import digest_prose, page_text
from foldline_core.digests.structured import digest_data
from foldline_core.digests.values import Data, leaves, parse_data, parse_table, shorten
from foldline_core.language.secrets import scrub
from foldline_core.language.tokens import counter
from foldline_core.language.unicode import storable

STORED_TOKENS = 4_000
WHOLE_CHARS = 100
"""A result this short is its own headline."""
READ_LINES = 200_000
"""Of a result with more lines, this many are read: half from each end."""
BODY_CHARS = 600
BODY_SHARE = 0.6
"""If one string makes up this share of a JSON result, that string is digested and the JSON is only its envelope."""
ENVELOPE_FIELDS = 4

_PARTIAL_READ = re.compile(r"\d|tail|grep|sed|awk")


def make_digest(text: str, *, request: str = "", call: ToolCall | None = None) -> Digest:
    """Return a digest of any text, which can later be cut to any size. `request` and `call` say what to look for."""
    body, status = unwrap(storable(text))
    body = scrub(body)
    if len(body) <= WHOLE_CHARS:
        draft = Draft(body.strip() or "no output", ())
    else:
        whole_file = call is not None and not _PARTIAL_READ.search(call.arguments)
        draft = _draft(body, focus_of(request, call), whole_file=whole_file)
    headline = " ".join(storable(f"{status}, {draft.headline}" if status else draft.headline).split())
    return Digest(shorten(headline, HEADLINE_CHARS), _pieces(draft), draft.loose, draft.is_code)


def _draft(text: str, focus: Focus, *, whole_file: bool = False, enveloped: bool = False) -> Draft:
    if data := parse_data(text):
        return (None if enveloped else _open_envelope(data, len(text), focus)) or digest_data(data, focus)
    page = page_text(text)
    every_line = storable(page or text).rstrip().split("\n")
    if len(every_line) > READ_LINES:
        half = READ_LINES // 2
        draft = _draft("\n".join(every_line[:half] + every_line[-half:]), focus, enveloped=True)
        return draft._replace(headline=f"{len(every_line)} lines, of which the ends: {draft.headline}")
    lines = [line for line in every_line if line.strip()]
    if page or not lines:
        return digest_prose(lines, focus)
    if is_diff(text):
        return digest_diff(every_line, focus)
    if is_search(lines):
        return digest_search(lines)
    if is_listing(lines):
        return digest_listing(lines, focus)
    if table := parse_table(lines):
        return digest_data(table, focus)
    if is_stamped(lines):
        return digest_log(lines, focus)
    if has_failures(lines):
        return digest_failures(lines, focus)
    if is_repetitive(lines) and not (is_code(lines) and has_definitions(lines)):
        return digest_log(lines, focus)
    return digest_code(every_line, focus, whole_file=whole_file) if is_code(lines) else digest_prose(lines, focus)


def _open_envelope(data: Data, chars: int, focus: Focus) -> Draft | None:
    """Digest a result such as `{"stdout": "…", "exit_code": 1}`: the other fields on one line, and then the text."""
    least = max(BODY_CHARS, BODY_SHARE * chars)
    if chars < least:
        return None
    body = next((value for _, value in leaves(data.value) if isinstance(value, str) and len(value) >= least), "")
    if not body:
        return None
    inner = _draft(scrub(unwrap(storable(body))[0]), focus, enveloped=True)
    others = ((path, value) for path, value in leaves(data.value) if value is not body and value not in ("", None))
    fields = {".".join(key for key in path if isinstance(key, str)): value for path, value in others}
    outer = digest_data(Data(fields, data.wrapper), focus)
    cuts = list(outer.cuts)
    below = 1 + max((line for line, _, _ in cuts), default=0)
    inside = ((below + line, column, text) for line, column, text in inner.cuts)
    return Draft(
        f"{outer.headline}, {inner.headline}" if "=" in outer.headline else inner.headline,
        chain(cuts[:ENVELOPE_FIELDS], inside, cuts[ENVELOPE_FIELDS:]),
        inner.loose and len(cuts) <= ENVELOPE_FIELDS,
        frozenset(below + line for line in inner.headers),
    )


def _pieces(draft: Draft) -> tuple[Piece, ...]:
    count, room = counter(), STORED_TOKENS
    pieces: list[Piece] = []
    header = None
    for line, column, text in draft.cuts:
        text = storable(text)
        # The first piece of a line is charged for the line break before it.
        tokens = count(text) + (column == 0)
        if (room := room - tokens) < 0:
            break
        piece = Piece(line, column, text, tokens)
        if header:
            # A column's name is charged for its first cell too, so that it is never shown without one.
            pieces += [replace(header, tokens=header.tokens + tokens), replace(piece, tokens=0)]
            header = None
        elif line in draft.headers:
            header = piece
        else:
            pieces.append(piece)
    return tuple(pieces)
