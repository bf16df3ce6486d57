"""What a memory keeps of a chat, and how it reads."""

import pytest

from foldline_core.language.sentences import ELLIPSIS
from foldline_core.language.tokens import counter
from foldline_core.memory.render import Renderer
from foldline_core.memory.snapshot import Memory
from foldline_worker.summarizers.archives import bound, close_topic
from foldline_worker.summarizers.masking import READ_CHARS
from foldline_worker.summarizers.quoting import dialogue, quote
from tests.memory.talks import SMALL, TRIP, fold, said, small_talk, text
from tests.talk import assistant, user
from tests.topics.conversations import turn

MONDAY, TUESDAY = "2031-03-03T09:00:00Z", "2031-03-04T18:30:00Z"

# A rule with no word of stress, an offer, and its refusal.
TALKS = {
    "en": ("I work nights, so no calls before noon.", "Shall I take the suite at $410?", "Ok, that is too dear."),
    "es": ("Trabajo de noche, así que no me llames temprano.", "¿Reservo la suite de 410 €?", "Vale, es muy cara."),
    "zh": ("我上夜班，中午之前别给我打电话。", "要订410元的套房吗？", "好，这个太贵了。"),
    "ja": (
        "夜勤なので、午前中は電話しないでください。",
        "41000円のスイートを予約しますか？",
        "はい、それは高すぎます。",
    ),
    "de": ("Ich arbeite nachts, also keine Anrufe vor 12 Uhr.", "Soll ich die Suite für 410 € buchen?", "Zu teuer."),
}


@pytest.mark.parametrize("language", TALKS)
def test_a_rule_and_a_refusal_with_its_offer_outlast_small_talk_in_any_language(language):
    rule, offer, refusal = TALKS[language]
    talk = [*small_talk(3), user(rule), assistant(offer), user(refusal), *small_talk(60)]
    memory = fold(talk, SMALL, chunk=8)
    assert f"[7] user: {rule}\n[8] assistant: {offer}\n[9] user: {refusal}" in text(memory, 200)
    assert not any(refusal in pin.text for pin in memory.pins)


def test_each_line_has_its_speaker_and_the_day_is_given_where_it_changes_or_matters():
    talk = [
        user("I hired a van for the move.", name="Noor", created_at=MONDAY),
        user("My back is bad, so I only carry lamps.", name="Piet", created_at=MONDAY),
        user("The keys arrive tomorrow.", name="Noor", created_at=MONDAY),
        user("I bought forty boxes.", name="Piet", created_at=TUESDAY),
    ]
    assert text(fold(talk)).splitlines() == [
        "[1, Mon 2031-03-03] Noor: I hired a van for the move.",
        "[2] Piet: My back is bad, so I only carry lamps.",
        "[3, Mon 2031-03-03] Noor: The keys arrive tomorrow.",
        "[4, Tue 2031-03-04] Piet: I bought forty boxes.",
    ]


def test_a_sentence_of_a_long_turn_comes_with_what_introduces_it():
    letter = "The garden was lovely this year and the roses did well. " * 12 + "My pension is $2,300 a month."
    memory = fold([*said("Help me sort the mail."), *said(f"My aunt wrote this to me:\n\n{letter}"), *small_talk(20)])
    shown = [text(memory, allowance) for allowance in range(20, 400, 10)]
    assert any("$2,300" in served for served in shown)
    assert all("My aunt wrote this to me:" in served for served in shown if "$2,300" in served)


def test_a_line_of_a_role_play_comes_with_the_words_that_began_it():
    memory = fold(said("Help me with interviews.", "Let's pretend that I am a pilot.", "My salary is $190,000."))
    shown = [text(memory, allowance) for allowance in range(5, 90)]
    assert any("$190,000" in served for served in shown)
    assert all("pretend" in served for served in shown if "$190,000" in served)


def test_an_ellipsis_marks_what_was_left_out_of_a_turn():
    advice = "Packing well takes some thought, as most travellers find. " * 5
    memory = fold([user("Reserve a cabin."), assistant(f"{advice}The cabin is held as KB44170. {advice}")])
    assert f"assistant: {ELLIPSIS} The cabin is held as KB44170. {ELLIPSIS}" in text(memory)


def test_a_routine_message_is_counted_and_does_not_crowd_out_the_user():
    routine = said(*["Scheduled check: look through the inbox and report anything urgent."] * 200)
    served = text(fold([*said("My landlord is Mrs Okonedo."), *routine], SMALL, chunk=10))
    assert "Mrs Okonedo" in served
    assert served.count("Scheduled check") <= 4
    assert "earlier turns like it" in served


def test_a_closed_topic_keeps_its_quotations_under_its_title():
    memory = close_topic(fold(TRIP), 1, 12, "Getting to Portugal")
    assert (memory.working, memory.topics[0].notes) == ((), fold(TRIP).working)
    assert text(memory).startswith("[1] Topic: Getting to Portugal\n")


def test_a_thousand_topics_roll_up_within_the_ceiling_and_still_tile_the_history():
    memory = Memory()
    for n in range(1_000):
        rule = " Remember that I am allergic to peanuts." * (n == 0)
        turns = [turn(2 * n + 1, "U", f"Please track parcel PX{n:05} for me.{rule}"), turn(2 * n + 2, "A", "On it.")]
        memory = close_topic(quote(memory, turns, SMALL)[0], 2 * n + 1, 2 * n + 2, f"Track parcel {n}")
        if n % 20 == 19:
            memory = bound(memory, SMALL)
            assert counter()(text(memory)) <= SMALL.ceiling
    assert [topic.first for topic in memory.topics] == [1, *(topic.last + 1 for topic in memory.topics[:-1])]
    assert (sum(topic.count for topic in memory.topics), memory.topics[-1].last) == (1_000, 2_000)
    assert len(memory.facts) + len(memory.notes) + len(memory.topics) + len(memory.released) < SMALL.ceiling
    assert all(kept in text(memory) for kept in ("allergic to peanuts", "PX00999"))


@pytest.mark.parametrize(
    "piece", ["a", " ", "1,", "The Big ", "a/", "my x is ", "北京", "我的", "```", "- x\n", "a@b."]
)
def test_only_the_ends_of_a_huge_message_are_read(piece, monkeypatch):
    read, original = [], dialogue.excerpts_of
    monkeypatch.setattr(dialogue, "excerpts_of", lambda words, **how: read.append(len(words)) or original(words, **how))
    huge = "Fix the parser. " + piece * (8_000_000 // len(piece.encode()))
    memory = fold([turn(1, "U", huge), turn(2, "A", huge)], SMALL)
    assert 0 < max(read) <= READ_CHARS["request"]
    assert memory.goal.text.startswith("Fix the parser.")


def test_a_fold_adds_to_the_end_of_the_last_ones_log_until_that_has_to_be_thinned():
    earlier = small_talk(30)
    first = Renderer(fold(earlier), counter()).render(150)
    later = Renderer(fold([*earlier, *said("My landlord is Mrs Okonedo.")]), counter())
    assert not later.render(150).text.startswith(first.text)
    assert later.extend(first.marks, 150, 200).text.startswith(f"{first.text}\n")
    assert later.extend(first.marks, 150, 150) is None


@pytest.mark.parametrize(
    "entry",
    [
        "At 0{0}:00 the nurse gave the patient a morphine dose of {0}5 mg.",
        "Supplier invoice INV-770{0} arrived, awaiting approval.",
    ],
)
def test_entries_that_differ_in_a_value_are_no_repeats(entry):
    entries = [entry.format(n) for n in range(1, 8)]
    assert [note.text for note in fold(said(*entries)).notes if note.kind == "words"] == entries


def test_a_bare_answer_in_a_group_comes_with_the_assistants_question():
    talk = [
        assistant("Shall I book the Hotel Sol for everyone?"),
        user("Is there a pool?", name="Di"),
        user("No.", name="Ana"),
    ]
    shown = [text(fold(talk), allowance) for allowance in range(5, 60)]
    assert {"Hotel Sol" in served for served in shown if "Ana: No." in served} == {True}
