"""Cuts the turns down to what an audit needs: the sentences behind each claim, and a little more."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from foldline_core.language.sentences import ELLIPSIS, sentences
from foldline_core.language.terms import key_terms, terms
from foldline_core.messages.turns import Turn
from foldline_worker.llm.prompts import LINE_BREAK
from foldline_worker.summarizers.model.entries import Entry, turns_of, wording
from foldline_worker.summarizers.model.transcript import Line, Sizes, lines_of
from foldline_worker.summarizers.quoting.weights import is_question

# These limits were set by hand. Higher ones make each audit cost more, and lower ones hide evidence from it.
GLIMPSE = Sizes(speech=50, output=30, arguments=30)
"""The tokens shown of a turn that no claim cites, from which the model can tell that something is missing."""
SHORT_ANSWER_TOKENS = 12
"""A user's turn this short cannot be understood without the reply before it."""
QUESTION_CHARS = 600
"""How much of a user's turn is read to decide whether it is only a question."""
# A cited turn up to this size is shown whole. People's words get the higher limit.
WHOLE_TOKENS = 40
WHOLE_REQUEST_TOKENS = 200
SENTENCES_PER_ENTRY = 4


def evidence_for(claims: Sequence[Entry], turns: Sequence[Turn], sizes: Sizes) -> Iterator[Line]:
    """Yield the transcript for an audit of these claims.

    Only a glimpse is given of a turn that no claim cites. It is left out if it is only a question, or a reply that is
    followed by neither a short answer nor a result.
    """
    for turn, following in zip(turns, [*turns[1:], None], strict=False):
        # A note that cites a call depends on the call's result too.
        seqs = {turn.seq, turn.seq - 1} if turn.kind == "output" else {turn.seq}
        claim_terms = [key_terms(wording(claim)) for claim in claims if not seqs.isdisjoint(turns_of(claim))]
        is_answered = following and following.kind == "request" and following.tokens <= SHORT_ANSWER_TOKENS
        if claim_terms:
            yield from _supporting_lines(lines_of([turn], sizes), claim_terms)
        elif turn.kind == "request" and is_question(turn.message.text[:QUESTION_CHARS]):
            continue
        elif turn.kind != "reply" or is_answered or (following and not following.opens):
            yield from lines_of([turn], GLIMPSE)


def _supporting_lines(lines: Sequence[Line], claims: Sequence[frozenset[str]]) -> Iterator[Line]:
    """Cut a long turn to the sentences that together have each claim's terms, with an ellipsis for each gap.

    A result also keeps its last sentence, which often says how the call ended.
    """
    most = WHOLE_REQUEST_TOKENS if any(line.by_principal for line in lines) else WHOLE_TOKENS
    if sum(line.tokens for line in lines) <= most:
        yield from lines
        return
    sentences_by_line = [
        [part.strip() for row in line.text.split(LINE_BREAK) for part in sentences(row)] for line in lines
    ]
    terms_by_sentence = {
        (index, place): set(terms(text))
        for index, row in enumerate(sentences_by_line)
        for place, text in enumerate(row)
    }
    kept = {max(terms_by_sentence)} if lines[-1].kind == "output" else set()
    for claim in claims:
        wanted = set(claim)
        for _ in range(SENTENCES_PER_ENTRY):
            best = max(terms_by_sentence, key=lambda key: len(wanted & terms_by_sentence[key]))
            if wanted & terms_by_sentence[best]:
                kept.add(best)
                wanted -= terms_by_sentence[best]
    for index, (line, row) in enumerate(zip(lines, sentences_by_line, strict=True)):
        shown = [text if (index, place) in kept else ELLIPSIS for place, text in enumerate(row)]
        shown = [text for place, text in enumerate(shown) if text != ELLIPSIS or shown[place - 1 : place] != [ELLIPSIS]]
        if shown != [ELLIPSIS] or index == 0:
            yield replace(line, text=" ".join(shown))
