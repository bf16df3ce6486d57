"""Names a topic with the phrase in which the user first said what it is about."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from operator import itemgetter

from foldline_core.language.cues import is_courtesy
from foldline_core.language.secrets import mask
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms, terms, word_count
from foldline_core.messages.turns import Turn
from foldline_worker.topics.cues import Cue, cues_in
from foldline_worker.topics.phrases import Phrase, phrases_of
from foldline_worker.topics.utterances import spoken

READ_TURNS = 24
READ_CHARS = 1_200
NAMING_TURNS = 3
"""A title comes from one of this many first requests."""
SENTENCES_A_TURN = 8
FULL_WORDS = 3
"""A phrase is no better for being longer than this."""
UNTITLED = "Untitled"

# These hand-set scores are added to a phrase's base score, which grows with how many of its terms other turns use.
WISH_SCORE = 1.0
INTRODUCED_SCORE = 1.0
"""For a phrase that follows a line like "Here is the bug report:"."""
EMPTY_SCORE = -4.5
LATER_TURN_SCORE = -2.0
LATER_PHRASE_SCORE = -0.6
REFERS_BACK_SCORE = -0.8
SMALL_TALK_SCORE = -2.0
"""For a question from one named speaker to another."""

_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# Tags, Markdown's marks, and a line that is only a path or an address.
_MARKUP = re.compile(r"</?[A-Za-z][\w-]*>|\*\*|`|^[ \t]*(?:#{1,6}|[-*>]|\d{1,2}[.)]) |^[\w.:~-]*/[!-~]*$", re.M | re.A)
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]")


def title(turns: Sequence[Turn]) -> str:
    """One short line in the conversation's language, with secrets masked, from the first turns of a topic."""
    said = list(islice((turn for turn in turns if spoken(turn)), READ_TURNS))
    # Mask secrets before the final cut, which could leave too little of one to recognize.
    texts = [mask(_UNPRINTABLE.sub("", turn.message.text[: 2 * READ_CHARS]))[:READ_CHARS] for turn in said]
    vocabularies = [key_terms(text) for text in texts]
    names = frozenset(terms(" ".join({turn.message.name[:READ_CHARS] for turn in said})))
    # A named speaker is a person or a character, who may bring up a subject as well as the user.
    people = [i for i, turn in enumerate(said) if turn.kind == "request" or turn.message.name]
    best = []
    for group in (people, range(len(said))):
        speakers = [i for i in group if not is_courtesy(texts[i])][:NAMING_TURNS]
        scored = []
        for rank, i in enumerate(speakers):
            elsewhere = frozenset[str]().union(*vocabularies[:i], *vocabularies[i + 1 :])
            is_named = bool(said[i].message.name)
            for score, phrase in _placed(texts[i]):
                score += LATER_TURN_SCORE * rank / (1 + is_named) + SMALL_TALK_SCORE * (is_named and phrase.is_question)
                scored.append((score + _worth(phrase, elsewhere, names), phrase.text))
        best += [max(scored, key=itemgetter(0))[1]] if scored else []
        if best and key_terms(best[-1]) - names:
            return best[-1]
    return best[0] if best else UNTITLED


def _placed(text: str) -> Iterator[tuple[float, Phrase]]:
    """Yield each phrase of the text after a score for its position."""
    # Markup may have hidden a secret's label.
    prose = mask(_MARKUP.sub("", _CODE_BLOCK.sub("\n", text)))
    said = filter(None, (" ".join(sentence.split()) for sentence in sentences(prose)))
    place = 0
    for previous, sentence in pairwise(chain([""], islice(said, SENTENCES_A_TURN))):
        introduced = previous.endswith((":", "："))
        for phrase in phrases_of(sentence):
            yield INTRODUCED_SCORE * introduced + LATER_PHRASE_SCORE * place, phrase
            place, introduced = place + 1, False


def _worth(phrase: Phrase, elsewhere: frozenset[str], names: frozenset[str]) -> float:
    own = key_terms(phrase.text) - names
    return (
        math.log1p(min(len(own & elsewhere), FULL_WORDS))
        + EMPTY_SCORE * (1 - min(word_count(own) / FULL_WORDS, 1)) ** 2
        + WISH_SCORE * (phrase.is_wish or phrase.is_question)
        + REFERS_BACK_SCORE * (Cue.REFERS_BACK in cues_in(phrase.text, is_request=True))
    )
