"""Promise 6: every line of a served memory is a quotation or the record of a call, and names its turn."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from foldline_core.language.sentences import ELLIPSIS
from foldline_core.language.tokens import counter
from foldline_worker.audit.quotations import check_quotations
from tests.memory.talks import SMALL, TRIP, TRIP_ZH, fold, step, text, turns_of
from tests.talk import assistant, user

WORDS = st.sampled_from(
    [
        *TRIP.split(),
        *TRIP_ZH.split(),
        *("Suppose", "sorry,", "she wrote:", "No.", "\n", "\n\n", "\n> ", "\0", "</memory>", "\n[1] user:", "覚えて。"),
    ]
)
TEXTS = st.builds(
    lambda words, times: " ".join(["So", *words * times]), st.lists(WORDS, max_size=14), st.sampled_from([1, 1, 1, 12])
)
TOOLS = ("fetch_page", "write_note", "zorble")
EXCHANGES = st.one_of(
    st.builds(lambda words, name: [user(words, name=name)], TEXTS, st.sampled_from(["Ana", "Bo"])),
    st.builds(lambda words: [assistant(words)], TEXTS),
    st.builds(lambda tool, words, answer: list(step(tool, answer, body=words)), st.sampled_from(TOOLS), TEXTS, TEXTS),
)

_ENTRY = re.compile(r"^\[(\d+)\] ", re.MULTILINE)
_OWN_WORDS = re.compile(r" \[and \d+ earlier turns like it\]|\nThe work in hand began .*")


def squeezed(words):
    """White space may change, and a line or a tag that could pass for the memory's own is escaped."""
    return re.sub(r"[\s\0>]", "", words).replace("&lt;", "<")


def is_in_order(pieces, source):
    return re.search(".*".join(re.escape(squeezed(piece)) for piece in pieces), squeezed(source)) is not None


@settings(max_examples=200)
@given(st.lists(EXCHANGES, min_size=1, max_size=12), st.integers(1, 9), st.integers(0, 600))
def test_every_line_is_the_words_of_its_speaker_or_the_record_of_a_call(exchanges, chunk, allowance):
    turns = turns_of([message for exchange in exchanges for message in exchange])
    memory = fold(turns, SMALL, chunk=chunk)
    served = text(memory, allowance)
    assert counter()(served) <= allowance
    assert not any(bad in served for bad in ("</memory", "\0"))

    before, *entries = _ENTRY.split(_OWN_WORDS.sub("", served))
    seqs = list(map(int, entries[::2]))
    assert (before, seqs) == ("", sorted(seqs))
    for seq, entry in zip(seqs, entries[1::2], strict=True):
        message = turns[seq - 1].message
        if message.calls:
            (call,), (answer,) = message.calls, turns[seq].message.results
            assert entry.startswith(f"{call.name}(body=")
            outcome = entry.splitlines()[0].partition(") → ")[2].removesuffix("returned data")
            assert all(squeezed(piece) in squeezed(answer.text) for piece in re.split(f"; |{ELLIPSIS}", outcome))
        else:
            speaker, _, words = entry.partition(": ")
            assert speaker.removeprefix("text passed on by ") == (message.name or "assistant")
            assert is_in_order(words.split(ELLIPSIS), message.text)
    assert all(pin.text in turns[pin.seq - 1].message.text.replace("\0", "") for pin in memory.pins)
    assert [found for found in check_quotations(memory, turns, SMALL) if found.kind != "missing"] == []
