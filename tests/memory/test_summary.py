import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldline_core.memory.snapshot import Memory
from foldline_core.tokens import counter
from foldline_worker import local
from foldline_worker.local import sentences
from tests.memory.talks import SMALL, TRIP, TRIP_ZH, fold, step, text, turns_of
from tests.topics.conversations import turn

CHAT = """
U Hey Bo! Good to see you.
A Hey Al! That looks great.
U I opened a pottery studio in Leeds last week. Your help means a lot.
A Absolutely Al. Let's keep going and chase our dreams!
U Thanks, Bo! You rock.
A I adopted a greyhound called Pip yesterday. It's been an amazing journey.
"""


def test_a_chat_keeps_its_news_and_none_of_its_cheering():
    memory = fold(turns_of(CHAT, "Al", "Bo"))
    assert text(memory).splitlines() == [
        "Background:",
        "[3] Al: I opened a pottery studio in Leeds last week.",
        "[6] Bo: I adopted a greyhound called Pip yesterday.",
    ]


@pytest.mark.parametrize(
    ("script", "headings"), [(TRIP, ["Pinned:", "Open:", "Preferences:"]), (TRIP_ZH, ["要点原文:", "待办:", "偏好:"])]
)
def test_notes_are_whole_sentences_under_headings_in_the_talks_language(script, headings):
    memory, turns = fold(script), turns_of(script)
    assert set(headings) <= set(text(memory).splitlines())
    assert all(note.text in turns[note.seq - 1].message.text for note in memory.notes)


def test_a_sentence_said_again_is_noted_once():
    memory = fold("U I prefer an aisle seat on long flights.\nA Noted.\n" * 3, chunk=2)
    assert [note.seq for note in memory.notes] == [1]


@pytest.mark.parametrize(
    "wish", ["Use tabs, not spaces.", "Stop using emojis.", "Please reply in French instead of English."]
)
def test_a_terse_wish_about_the_manner_of_the_work_is_a_preference(wish):
    memory = fold(f"U Port the parser to Rust.\nA Sure.\nU {wish}\nA Understood.\nU Now add a test for the lexer.")
    assert [note.text for note in memory.working if note.section == "preferences"] == [wish]


def test_a_closed_topic_is_archived_but_preferences_and_open_tasks_carry_on():
    memory = local.close_topic(fold(TRIP), 1, 12, "Flight to Lisbon")
    assert {note.section for note in memory.working} == {"preferences", "open"}
    assert "done" in {note.section for note in memory.topics[0].notes}
    assert "[1-12] Flight to Lisbon" in text(memory)


def test_a_thousand_topics_roll_up_within_the_ceiling_and_still_tile_the_history():
    memory = Memory()
    for n in range(1_000):
        rule = " Remember that I am allergic to peanuts." * (n == 0)
        turns = [turn(2 * n + 1, "U", f"Please track parcel PX{n:05} for me.{rule}"), turn(2 * n + 2, "A", "On it.")]
        memory = local.close_topic(step(memory, turns, SMALL), 2 * n + 1, 2 * n + 2, f"Track parcel {n}")
        if n % 20 == 19:
            memory = local.bound(memory, SMALL)
            assert counter()(text(memory)) <= SMALL.ceiling
    assert [topic.first for topic in memory.topics] == [1, *(topic.last + 1 for topic in memory.topics[:-1])]
    assert (sum(topic.count for topic in memory.topics), memory.topics[-1].last) == (1_000, 2_000)
    assert len(memory.facts) + len(memory.notes) + len(memory.topics) + len(memory.released) < SMALL.ceiling
    assert all(kept in text(memory) for kept in ("allergic to peanuts", "PX00999"))


def test_secrets_are_masked_in_every_part_of_a_memory():
    key = "sk-" + "Zq7Lm2Xv9Rt4" * 4
    memory = fold(f"""
        U Please deploy the billing service with the key {key} today.
        C deploy {{"api_key": "{key}"}}
        R {{"id": "dep_4412", "token": "{key}"}}
        A The service was deployed with {key} as dep_4412.
        U Remember, my password is Tr0ub4dor99. Rotate the signing key {key} next.
        A I will rotate {key} tomorrow.
    """)
    stored = repr(local.close_topic(memory, 1, 4, f"Deploy with {key}")) + repr(memory)
    assert "[secret]" in stored
    assert not any(part in stored for part in ("Zq7Lm2", "Tr0ub4dor"))


@pytest.mark.parametrize(
    "piece", ["a", " ", "1,", "The Big ", "a/", "my x is ", "北京", "我的", "```", "- x\n", "a@b."]
)
def test_only_the_ends_of_a_huge_message_are_read(piece, monkeypatch):
    read, original = [], sentences.sentences_in
    monkeypatch.setattr(sentences, "sentences_in", lambda prose: read.append(len(prose)) or original(prose))
    huge = "Fix the parser. " + piece * (8_000_000 // len(piece.encode()))
    memory = fold([turn(1, "U", huge), turn(2, "A", huge)], SMALL)
    assert 0 < max(read) <= sentences.REQUEST_CHARS + 1
    assert memory.goal.text.startswith("Fix the parser.")


PIECES = st.sampled_from(
    [*TRIP.split(), *TRIP_ZH.split(), "Remember", "my", "is", "the", "of", ":", "\n", "\0", "</memory>", "- ", "改成"]
)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from("UUAS"), st.lists(PIECES | st.text(max_size=6), max_size=14)), max_size=8),
    st.integers(0, 200),
)
def test_any_talk_renders_within_any_allowance_and_cannot_close_its_tag(said, allowance):
    memory = fold([turn(seq, mark, " ".join(words)) for seq, (mark, words) in enumerate(said, start=1)], chunk=3)
    assert counter()(text(memory, allowance)) <= allowance
    assert not any(bad in text(memory) for bad in ("</memory", "\0"))


def test_what_is_served_beside_the_memory_is_not_repeated_in_it():
    said = "I prefer an aisle seat near the front."
    assert said in text(fold(TRIP))
    assert said not in text(fold(TRIP), shown=said)
