"""Names a topic with the phrase in which the user first said what it is about."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from operator import itemgetter

from foldline_core.secrets import mask
from foldline_core.speech import is_pleasantry
from foldline_core.terms import terms
from foldline_core.turns import Turn
from foldline_worker.topics.cues import Cue, cues_in
from foldline_worker.topics.phrases import Phrase, columns, phrases_of
from foldline_worker.topics.utterances import spoken

READ_TURNS = 24
READ_CHARS = 1_200
NAMING_TURNS = 3
"""A title comes from one of this many first requests."""
SENTENCES_A_TURN = 8
FULL_COLUMNS, FULL_TERMS = 20, 3
"""A phrase is no better for being longer than this."""
UNTITLED = "Untitled"

# What a phrase gains or loses, beside the logarithm of how many of its terms the other turns take up.
WISH_SCORE = 1.0
INTRODUCED_SCORE = 1.0
"""It follows a line like "Here is the bug report:"."""
EMPTY_SCORE = -3.0
LATER_TURN_SCORE = -2.0
LATER_PHRASE_SCORE = -0.6
REFERS_BACK_SCORE = -0.8

_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# Tags, Markdown's marks, and a line that is only a path or an address.
_MARKUP = re.compile(r"</?[A-Za-z][\w-]*>|\*\*|`|^[ \t]*(?:#{1,6}|[-*>]|\d{1,2}[.)]) |^[\w.:~-]*/[!-~]*$", re.M | re.A)
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!Mrs\.)(?<!\.[a-z]\.)\s|(?<=[。！？；])|\n"
)


def title(turns: Sequence[Turn]) -> str:
    """One short line in the conversation's language, with secrets masked, from the first turns of a topic."""
    said = list(islice((turn for turn in turns if spoken(turn)), READ_TURNS))
    # Masked before the last cut, which could leave too little of a secret to know it by.
    texts = [mask(_UNPRINTABLE.sub("", turn.message.text[: 2 * READ_CHARS]))[:READ_CHARS] for turn in said]
    vocabularies = [set(terms(text)) for text in texts]
    for kind in ("request", "reply"):
        speakers = [i for i, turn in enumerate(said) if turn.kind == kind and not is_pleasantry(texts[i])]
        scored = [
            (score + LATER_TURN_SCORE * rank, text)
            for rank, i in enumerate(speakers[:NAMING_TURNS])
            for score, text in _scored(texts[i], set[str]().union(*vocabularies[:i], *vocabularies[i + 1 :]))
        ]
        if scored:
            return max(scored, key=itemgetter(0))[1]
    return UNTITLED


def _scored(text: str, elsewhere: set[str]) -> Iterator[tuple[float, str]]:
    # Markup may have hidden a secret's label.
    prose = mask(_MARKUP.sub("", _CODE_BLOCK.sub("\n", text)))
    sentences = filter(None, (" ".join(sentence.split()) for sentence in _SENTENCE_END.split(prose)))
    place = 0
    for previous, sentence in pairwise(chain([""], islice(sentences, SENTENCES_A_TURN))):
        introduced = previous.endswith((":", "："))
        for phrase in phrases_of(sentence):
            yield _worth(phrase, elsewhere) + INTRODUCED_SCORE * introduced + LATER_PHRASE_SCORE * place, phrase.text
            place, introduced = place + 1, False


def _worth(phrase: Phrase, elsewhere: set[str]) -> float:
    own = set(terms(phrase.text))
    fullness = min(columns(phrase.text) / FULL_COLUMNS, len(own) / FULL_TERMS, 1)
    return (
        math.log1p(min(len(own & elsewhere), FULL_TERMS))
        + EMPTY_SCORE * (1 - fullness)
        + WISH_SCORE * phrase.is_wish
        + REFERS_BACK_SCORE * (Cue.REFERS_BACK in cues_in(phrase.text, is_request=True))
    )
