"""The turns as the strong tier reads them: what people said, and of the rest what the notes rest on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from foldline_core.language.sentences import ELLIPSIS, sentences
from foldline_core.language.terms import key_terms, terms
from foldline_core.messages.turns import Turn
from foldline_worker.llm.prompts import LINE_BREAK
from foldline_worker.summarizers.model.entries import Entry, turns_of, wording
from foldline_worker.summarizers.model.transcript import Line, Sizes, lines_of
from foldline_worker.summarizers.quoting.weights import is_question

GLIMPSE = Sizes(speech=50, output=30, arguments=30)
"""Of the turns that no entry rests on."""
SHORT_ANSWER_TOKENS = 12
"""A user's turn this short needs a glimpse of the reply before it."""
QUESTION_CHARS = 600
WHOLE_TOKENS = 40
WHOLE_REQUEST_TOKENS = 200
SENTENCES_PER_ENTRY = 4


def evidence_for(claims: Sequence[Entry], turns: Sequence[Turn], sizes: Sizes) -> Iterator[Line]:
    """A turn that no claim rests on is only glimpsed, and a mere question or a plain reply is left out."""
    for turn, following in zip(turns, [*turns[1:], None], strict=False):
        # A note on a call rests on its result too.
        seqs = {turn.seq, turn.seq - 1} if turn.kind == "output" else {turn.seq}
        resting = [key_terms(wording(claim)) for claim in claims if not seqs.isdisjoint(turns_of(claim))]
        is_answered = following and following.kind == "request" and following.tokens <= SHORT_ANSWER_TOKENS
        if resting:
            yield from _telling(lines_of([turn], sizes), resting)
        elif turn.kind == "request" and is_question(turn.message.text[:QUESTION_CHARS]):
            continue
        elif turn.kind != "reply" or is_answered or (following and not following.opens):
            yield from lines_of([turn], GLIMPSE)


def _telling(lines: Sequence[Line], claims: Sequence[frozenset[str]]) -> Iterator[Line]:
    """Of a long turn, the sentences that between them have the claims' words, and the last, which may conclude it."""
    most = WHOLE_REQUEST_TOKENS if any(line.by_principal for line in lines) else WHOLE_TOKENS
    if sum(line.tokens for line in lines) <= most:
        yield from lines
        return
    said = [[part.strip() for row in line.text.split(LINE_BREAK) for part in sentences(row)] for line in lines]
    words = {(at, place): set(terms(text)) for at, row in enumerate(said) for place, text in enumerate(row)}
    kept = {max(words)} if lines[-1].kind == "output" else set()
    for claim in claims:
        wanted = set(claim)
        for _ in range(SENTENCES_PER_ENTRY):
            best = max(words, key=lambda key: len(wanted & words[key]))
            if wanted & words[best]:
                kept.add(best)
                wanted -= words[best]
    for at, (line, row) in enumerate(zip(lines, said, strict=True)):
        shown = [text if (at, place) in kept else ELLIPSIS for place, text in enumerate(row)]
        shown = [text for place, text in enumerate(shown) if text != ELLIPSIS or shown[place - 1 : place] != [ELLIPSIS]]
        if shown != [ELLIPSIS] or at == 0:
            yield replace(line, text=" ".join(shown))
