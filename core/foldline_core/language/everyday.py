"""The words that are too common to tell anything about a text.

A tokenizer's vocabulary is in order of frequency, so its first entries serve as a word list that needs no upkeep.
"""

from functools import cache
from itertools import islice

from foldline_core.language.terms import terms
from foldline_core.language.tokens import DEFAULT_TOKENIZER, vocabulary

COMMON_TOKENS = 12_000
"""How many of the vocabulary's first entries are read. Set by hand: with more, fewer words count as telling."""


@cache
def everyday_terms() -> frozenset[str]:
    """Return the terms of the commonest words. Names are not among them, since only words in lower case are taken."""
    tokens = (token for token, _ in islice(vocabulary(DEFAULT_TOKENIZER), COMMON_TOKENS))
    words = [token for token in tokens if token.startswith(b" ") and token[1:].isalpha() and token.islower()]
    return frozenset(terms(b"".join(words).decode()))
