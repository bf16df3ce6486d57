"""Parses a search query into its terms, its embedding, and the speaker or role that it asks about."""

import re
from collections.abc import Iterable

from msgspec import Struct

from foldline_core.language.cues import cues_in
from foldline_core.language.lexicon import WORDS, any_pattern
from foldline_core.language.terms import terms
from foldline_core.messages.view import Role
from foldline_core.search.embedding import ENGLISH, Embedder, Vectors
from foldline_core.search.passages import ELLIPSIS, search_terms

MAX_QUERY_CHARS = 2_000
MAX_QUERY_TERMS = 128
# A speaker's name gets a low weight, because it occurs mostly in what others say to them. So does a single character.
# These weights were set by hand.
NAME_WEIGHT = 0.2
CHARACTER_WEIGHT = 0.4
# The built-in embedder knows little outside English, so a query in another script relies mostly on its terms.
FOREIGN_TRUST = 0.3
CHOSEN_TRUST = 1.5
"""Any other embedder reads whole sentences, and so deserves more weight than a mean of words does."""

_QUESTION_WORDS = re.compile(any_pattern(WORDS.query.question_words), re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
_ABOUT_USER = re.compile(any_pattern(WORDS.query.about_user), re.IGNORECASE)
_ABOUT_ASSISTANT = re.compile(any_pattern(WORDS.query.about_assistant), re.IGNORECASE)


class Query(Struct, frozen=True):
    text: str
    weights: dict[str, float]
    vector: Vectors | None
    trust: float
    """How much weight `vector` deserves. It is 1 for English with the built-in embedder."""
    speakers: frozenset[str]
    role: Role | None
    asks: bool


def read_query(text: str, speakers: Iterable[str], embedder: Embedder = ENGLISH) -> Query:
    """Parse a query. `speakers` are the names in the conversation. Only the two ends of a very long query are read."""
    text, weights = _ends(text), query_terms(text)
    named = {speaker: held for speaker in speakers if (held := weights.keys() & terms(speaker))}
    names = set().union(*named.values())
    weights.update(dict.fromkeys(names, NAME_WEIGHT))
    # Leave out words with digits. The embedder splits them into fragments, and would find all such codes alike.
    prose = _WORD.sub(lambda word: "" if any(map(str.isdigit, word[0])) else word[0], text)
    subject = " ".join(word for word in prose.split() if not names.issuperset(terms(word)))
    english = sum(map(str.isascii, subject)) / max(1, len(subject))
    return Query(
        text=text,
        weights=weights,
        vector=embedder.embed_query(subject if embedder is ENGLISH else text),
        trust=max(FOREIGN_TRUST, english) if embedder is ENGLISH else CHOSEN_TRUST,
        speakers=frozenset(named),
        role=_role_asked_about(text),
        asks="question" in cues_in(text),
    )


def query_terms(text: str) -> dict[str, float]:
    found = list(dict.fromkeys(search_terms(_QUESTION_WORDS.sub(" ", _ends(text)))))
    if len(found) > MAX_QUERY_TERMS:
        found = found[: MAX_QUERY_TERMS // 2] + found[-MAX_QUERY_TERMS // 2 :]
    return {term: CHARACTER_WEIGHT if len(term) == 1 else 1.0 for term in found}


def _ends(text: str) -> str:
    half = MAX_QUERY_CHARS // 2
    return text if len(text) <= MAX_QUERY_CHARS else text[:half] + ELLIPSIS + text[-half:]


def _role_asked_about(text: str) -> Role | None:
    if _ABOUT_ASSISTANT.search(text):
        return "assistant"
    return "user" if _ABOUT_USER.search(text) else None
