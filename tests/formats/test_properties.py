import json
from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from foldline_core.errors import InvalidError
from foldline_core.language.secrets import ERASED
from foldline_core.language.tokens import FRAMING_TOKENS, counter
from foldline_core.messages.conversion import read_message, write_messages
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.editing import REASONING_LEFT_OUT, edit_message
from foldline_core.messages.erasure import placeholder
from foldline_core.messages.intake import kind_of
from foldline_core.messages.pairing import groups, pair
from foldline_core.messages.validation import validate_message
from foldline_core.messages.view import Call, Reasoning, Result, Text
from foldline_core.messages.wire.writing import ERASED_FIELD
from tests.formats import provider_rules
from tests.formats.rarities import RARITIES
from tests.formats.samples import read_all
from tests.formats.sdk_types import check_types
from tests.strategies import FORMATS, histories, texts

seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=25,
    phases=["generate"],
    suppress_health_check=list(HealthCheck),
)
each_format = pytest.mark.parametrize("format", FORMATS)


def check_written(messages, marks=(), targets=FORMATS):
    count = counter()
    charged = sum(message_tokens(message, count) for message in messages)
    for target in targets:
        written = write_messages(messages, target, cache_marks=marks)
        assert provider_rules.faults(target, written.messages, written.system) == []
        check_types(target, written.messages, written.system)
        extra = sum(count(text) + FRAMING_TOKENS for text in written.added)
        assert provider_rules.tokens(target, written.messages, written.system) <= charged + extra
        served = "\n".join(provider_rules.texts(target, written.messages, written.system))
        said = [part.text for message in messages for part in message.parts if isinstance(part, Text | Result)]
        assert [text for text in said if text.strip() and text not in served] == []


@each_format
@seeded
@given(data=st.data(), closed=st.booleans(), marks=st.lists(st.integers(0, 20), max_size=6))
def test_any_history_is_accepted_whole_and_within_its_charge_in_every_format(format, data, closed, marks):
    raws = data.draw(histories(format))
    posted = deepcopy(raws)
    messages = read_all(raws, format)
    paired = pair(messages, closed=closed).messages
    check_written(paired, marks)
    kept = "\n".join(part.text for message in paired for part in message.parts if isinstance(part, Text | Result))
    assert all(result.text in kept for message in messages for result in message.results)
    assert raws == posted


@each_format
@seeded
@given(data=st.data())
def test_a_history_stays_valid_whichever_messages_are_erased(format, data):
    messages = read_all(data.draw(histories(format)), format)
    erased = data.draw(st.sets(st.sampled_from(range(len(messages)))))
    for index in erased:
        old = messages[index]
        raw = placeholder(old)
        validate_message(raw, format, "placeholder")
        messages[index] = new = read_message(raw, format)
        assert (kind_of(new), len(new.calls), len(new.results)) == (kind_of(old), len(old.calls), len(old.results))
        assert {part.text for part in new.parts if not isinstance(part, Call)} <= {ERASED}
    check_written(pair(messages).messages)
    assert ERASED_FIELD not in json.dumps(write_messages(pair(messages).messages, format).messages)


@each_format
@seeded
@given(data=st.data())
def test_a_request_only_grows_at_its_end(format, data):
    messages = read_all(data.draw(histories(format, max_steps=6)), format)
    wholes = {target: write_messages(pair(messages).messages, target) for target in FORMATS}
    for span in groups(messages):
        start = pair(messages[: span.stop])
        for target, whole in wholes.items() if not start.pending else ():
            written = write_messages(start.messages, target)
            assert whole.messages[: len(written.messages)] == written.messages
            assert whole.system == written.system or not written.messages


@each_format
@seeded
@given(data=st.data())
def test_groups_tile_a_history_and_pair_alone_as_they_do_together(format, data):
    messages = read_all(data.draw(histories(format)), format)
    spans = groups(messages)
    assert [index for span in spans for index in span] == list(range(len(messages)))
    alone = [message for span in spans for message in pair(messages[span.start : span.stop], closed=True).messages]
    assert alone == pair(messages, closed=True).messages
    assert pair(alone, closed=True).messages == alone


@each_format
@seeded
@given(data=st.data())
def test_sessions_that_change_format_are_accepted(format, data):
    messages = read_all(data.draw(histories(format, max_steps=3)), format)
    other = data.draw(st.sampled_from(FORMATS))
    later = read_all(data.draw(histories(other, max_steps=3)), other)
    cut, start = data.draw(st.integers(0, len(messages))), data.draw(st.integers(0, len(later)))
    check_written(pair(messages[:cut] + later[start:], closed=True).messages)


@each_format
@seeded
@given(data=st.data(), text=texts.filter(str.strip))
def test_edits_show_in_the_raw_message_and_leave_it_acceptable(format, data, text):
    raws = data.draw(histories(format, max_steps=5))
    posted = deepcopy(raws)
    edited = []
    for message in read_all(raws, format):
        changes, expected = {}, []
        for index, part in enumerate(message.parts):
            new = {Text: text, Result: text, Call: '{"clipped":true}'}.get(type(part))
            choice = data.draw(st.sampled_from(("keep", "change", "drop")))
            if choice == "drop" or (choice == "change" and isinstance(part, Reasoning)):
                changes[index] = None
                if format == "openai" and isinstance(part, Reasoning) and len(message.parts) > 1:
                    expected.append(Reasoning(REASONING_LEFT_OUT))
            elif choice == "change" and new:
                changes[index] = new
                expected.append(
                    Call(part.id, part.name, new) if isinstance(part, Call)
                    else Result(part.call_id, new, part.is_error) if isinstance(part, Result)
                    else Text(new)
                )  # fmt: skip
            else:
                expected.append(part)
        result = edit_message(message, changes)
        assert list(result.parts) == (expected if len(changes) < len(message.parts) or any(changes.values()) else [])
        validate_message(result.raw, format, "edited")
        assert read_message(result.raw, format) == result
        edited.append(result)
    check_written(pair(edited, closed=True).messages)
    assert raws == posted


JUNK = (None, "", "x", 7, True, [], {}, [None], ["x"], [{}], [[]], {"type": []}, [{"type": "text"}], {"a": 1})


def damaged(value):
    """Every value that differs from this one in one place."""
    yield from JUNK
    if isinstance(value, dict):
        for key, child in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: other} for other in damaged(child))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from ([*value[:index], other, *value[index + 1 :]] for other in damaged(child))


@each_format
def test_a_damaged_message_is_refused_by_name_or_else_works_everywhere(format):
    raws, refusals, survivors = RARITIES[format], [], 0
    whole = read_all(raws, format)
    for index, raw in enumerate(raws):
        for bad in damaged(raw):
            try:
                validate_message(bad, format, "messages[3]")
            except InvalidError as error:
                refusals.append(error.detail)
                continue
            message = read_message(bad, format)
            worded = [i for i, part in enumerate(message.parts) if isinstance(part, Text | Call | Result)]
            drops = [edit_message(message, {i: None}) for i in range(len(message.parts))]
            for variant in (message, edit_message(message, dict.fromkeys(worded, "short")), *drops):
                assert message_tokens(variant, len) > 0
                paired = pair([*whole[max(0, index - 1) : index], variant, *whole[index + 1 : index + 2]], closed=True)
                for target in FORMATS:
                    write_messages(paired.messages, target, cache_marks=[0, 1])
            survivors += 1
    assert survivors > 100
    assert {detail[:11] for detail in refusals} == {"messages[3]"}


@each_format
def test_rare_messages_come_back_as_posted_and_cross_within_their_charge(format):
    messages = read_all(RARITIES[format], format)
    assert json.dumps(write_messages(pair(messages).messages, format).messages) == json.dumps(RARITIES[format])
    check_written(messages, targets=[target for target in FORMATS if target != format])
