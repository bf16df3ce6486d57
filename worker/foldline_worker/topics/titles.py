"""Names a topic with the phrase in which the user first said what it is about."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from foldline_core.secrets import mask
from foldline_core.speech import is_pleasantry
from foldline_core.terms import terms
from foldline_core.turns import Turn
from foldline_worker.topics.cues import Cue, cues_in
from foldline_worker.topics.phrases import Phrase, phrases_of
from foldline_worker.topics.utterances import spoken

READ_TURNS = 24
READ_CHARS = 1_200
NAMING_TURNS = 3
"""A title comes from one of this many first requests."""
PHRASES_A_TURN = 8
UNTITLED = "Untitled"

# What a phrase gains or loses, beside the logarithm of how many of its terms the other turns take up.
WISH_SCORE = 1.0
LATER_TURN_SCORE = -2.0
LATER_PHRASE_SCORE = -0.4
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
        scored = []
        for rank, i in enumerate(speakers[:NAMING_TURNS]):
            elsewhere = set[str]().union(*vocabularies[:i], *vocabularies[i + 1 :])
            for place, phrase in enumerate(_phrases(texts[i])):
                score = _worth(phrase, elsewhere) + LATER_TURN_SCORE * rank + LATER_PHRASE_SCORE * place
                scored.append((score, phrase.text))
        if scored:
            return max(scored, key=lambda pair: pair[0])[1]
    return UNTITLED


def _phrases(text: str) -> Iterator[Phrase]:
    prose = _MARKUP.sub("", _CODE_BLOCK.sub("\n", text))
    sentences = (" ".join(sentence.split()) for sentence in _SENTENCE_END.split(prose))
    return islice(chain.from_iterable(map(phrases_of, sentences)), PHRASES_A_TURN)


def _worth(phrase: Phrase, elsewhere: set[str]) -> float:
    own = set(terms(phrase.text))
    substance = math.log1p(len(own & elsewhere)) + math.log(min(len(own), 3) or 0.1)
    refers_back = Cue.REFERS_BACK in cues_in(phrase.text, is_request=True)
    return substance + WISH_SCORE * phrase.is_wish + REFERS_BACK_SCORE * refers_back
