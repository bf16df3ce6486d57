"""What a query asks for: its terms, its meaning and whose words it is after."""

import re
from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foldline_core.language.terms import terms
from foldline_core.messages.view import Role
from foldline_core.search.embedding import embed
from foldline_core.search.passages import ELLIPSIS, search_terms

MAX_QUERY_CHARS = 2_000
MAX_QUERY_TERMS = 128
# A speaker's name turns up mostly in what the others say to them, and one character says less than two.
NAME_WEIGHT = 0.2
CHARACTER_WEIGHT = 0.4
# The embedder knows little outside English; terms carry other scripts.
FOREIGN_TRUST = 0.3

# Words that make a question a question. They would match other questions, and never the answer.
_ASKING = re.compile(r"为什么|什么|多少|怎么样?|哪[里儿个些]?|请问|\bhow (?:many|much)\b", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
_ABOUT_USER = re.compile(r"\b(?:i|my|me|mine)\b", re.IGNORECASE)
_ABOUT_ASSISTANT = re.compile(
    r"\byou(?:'ve| have| had)? (?:[a-z]+[a-df-z]ed|said|told|gave|wrote|made|found|sent)\b|\b(?:did you|your)\b"
    r"|你(?:之前|上次|刚才)?(?:说|推荐|提到|建议|告诉|给)",
    re.IGNORECASE,
)


class Query(Struct, frozen=True):
    text: str
    weights: dict[str, float]
    vector: NDArray[np.float32]
    trust: float
    """How far `vector` can be believed, up to 1."""
    speakers: frozenset[str]
    role: Role | None


def read_query(text: str, speakers: Iterable[str]) -> Query:
    """`speakers` are the names in the conversation. Of a very long query only the two ends count."""
    if len(text) > MAX_QUERY_CHARS:
        text = text[: MAX_QUERY_CHARS // 2] + ELLIPSIS + text[-MAX_QUERY_CHARS // 2 :]
    found = list(dict.fromkeys(search_terms(_ASKING.sub(" ", text))))
    if len(found) > MAX_QUERY_TERMS:
        found = found[: MAX_QUERY_TERMS // 2] + found[-MAX_QUERY_TERMS // 2 :]
    weights = {term: CHARACTER_WEIGHT if len(term) == 1 else 1.0 for term in found}
    named = {speaker: held for speaker in speakers if (held := weights.keys() & terms(speaker))}
    names = set().union(*named.values())
    weights.update(dict.fromkeys(names, NAME_WEIGHT))
    # The embedder cuts a code or a number into crumbs, and would find every other code alike.
    prose = _WORD.sub(lambda word: "" if any(map(str.isdigit, word[0])) else word[0], text)
    subject = " ".join(word for word in prose.split() if not names.issuperset(terms(word)))
    english = sum(map(str.isascii, subject)) / max(1, len(subject))
    role: Role | None = "assistant" if _ABOUT_ASSISTANT.search(text) else "user" if _ABOUT_USER.search(text) else None
    return Query(text, weights, embed([subject])[0], max(FOREIGN_TRUST, english), frozenset(named), role)
