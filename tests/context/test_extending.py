"""A context that is extended by new turns must be the one that would have been built from scratch."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldline_core.context.extending import extend
from foldline_core.context.plan import Fold, Kept, Prompt
from foldline_core.context.serve import Costed, Style, coverage, serve
from foldline_core.language.tokens import counter
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.intake import kind_of
from foldline_core.messages.turns import Turn
from tests import talk
from tests.formats.samples import read_all
from tests.strategies import FORMATS, histories


def walk(raws, format, style, sizes):
    """Add the turns in batches of these sizes, and count the batches that did and did not take the short way."""
    messages = read_all(raws, format)
    turns = {
        seq: Turn(seq, kind_of(message), message, message_tokens(message, style.count))
        for seq, message in enumerate(messages, 1)
    }
    fold, last, extended = Fold(1, (Kept(1, 1),), memory="<memory/>", memory_tokens=6), 1, Counter()
    context = serve(Prompt(), fold, turns, last, style)
    while last < len(turns):
        first, last = last + 1, min(len(turns), last + sizes[last % len(sizes)])
        new = [Costed(turns[seq].message, turns[seq].tokens) for seq in range(first, last + 1)]
        grown, whole = (
            extend(context, new, coverage(Prompt(), fold, last), style),
            serve(Prompt(), fold, turns, last, style),
        )
        extended[grown is not None] += 1
        if grown:
            for field in ("messages", "system", "tokens", "coverage", "pending", "call_ids"):
                assert getattr(grown.context, field) == getattr(whole, field), field
            assert whole.messages[: grown.kept] == context.messages[: grown.kept]
        context = grown.context if grown else whole
    return extended


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=40, phases=["generate"])
@given(data=st.data(), marks=st.booleans(), sizes=st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_extending_gives_what_serving_gives(format, data, marks, sizes):
    target = data.draw(st.sampled_from((format, format, *FORMATS)))
    walk(data.draw(histories(format)), format, Style(target, counter(), marks), sizes)


@pytest.mark.parametrize("target", FORMATS)
def test_an_ordinary_conversation_is_always_extended(target):
    history = [*talk.chat(3), talk.user("Look it up."), *talk.tool_steps(5), *talk.chat(2)]
    assert walk(history, "openai", Style(target, counter(), cache_marks=True), [1, 2])[False] == 0
