"""What of a model's late work goes into a memory that has moved on: the record, archives and redone folds."""

import json

from foldline_core.memory.snapshot import Fact, Memory, Note, Topic
from foldline_core.passages import Passage
from foldline_worker.jobs.archive import _archived
from foldline_worker.jobs.redo import _redone
from foldline_worker.models.ladder import Models
from foldline_worker.models.reading import read_passages
from foldline_worker.models.summary import Written
from tests.models.fake_answers import INVENTED
from tests.models.talk import TRIP, brief_of, settings_of, turns_of

BOOKED = Note("The train is booked.", 7, "done", author="strong")


def archived(memory, *notes, title="Trains", stale=()):
    (topic,) = _archived(memory, {(1, 8): [Passage(1, 8, title, (BOOKED, *notes))]}, stale).memory.topics
    return topic


def test_the_record_takes_no_note_that_the_turns_belie(fake):
    said = [(7, "The train is booked as QX48213."), (7, INVENTED["en"]), (5, "Train NB6021 leaves at 09:40.")]
    notes = [{"section": "done", "turn": seq, "text": text} for seq, text in said]
    fake.set("strong", text=json.dumps({"parts": [{"part": 1, "notes": notes}]}))
    (passage,) = read_passages(Models(settings_of(fake)), turns_of(TRIP), [1], (), Memory(), brief_of())
    assert [(note.seq, note.text) for note in passage.notes] == said[:1]


def test_an_archive_brings_back_no_finished_task_and_no_lifted_rule():
    lifted, kept, finished, waiting = (
        Note(text, seq, section, author="strong")
        for text, seq, section in (
            ("No night trains.", 1, "preferences"),
            ("Prefers a window seat.", 3, "preferences"),
            ("The receipt is still to be sent.", 4, "open"),
            ("Lunch is still to be ordered.", 6, "open"),
        )
    )
    later = (Note("The receipt was sent.", 12, "done"), Note("Night trains are fine now.", 13, "preferences"))
    memory = Memory(14, topics=(Topic(1, 8, "", (Note("I will order lunch.", 6, "open"),)),), working=later)
    assert archived(memory, lifted, kept, finished, waiting).notes == (kept, waiting, BOOKED)


def test_an_archives_title_gives_no_value_that_was_corrected():
    stale = [(Fact("budget", "$900", 2, "amount"), Fact("budget", "$1,200", 11, "amount"))]
    topic = archived(Memory(14, topics=(Topic(1, 8, ""),)), title="Trains for $900 or less", stale=stale)
    assert topic.title == "Trains for … or less"


def test_a_redo_keeps_the_rules_and_tasks_of_a_topic_that_was_archived_first():
    stopgap = (Note("Never book night trains.", 1, "preferences"), Note("I will send the receipt.", 6, "open"))
    memory = Memory(14, topics=(Topic(1, 8, "Trains", (BOOKED,), "strong"),), working=stopgap)
    standing = tuple(Note(f"Again: {note.text}", note.seq, note.section, author="fast") for note in stopgap)
    written = Written((*standing, Note("Booked it.", 7, "done", author="fast")), (), None, "fast")
    assert _redone(memory, Memory(), written, range(1, 9), []).memory.notes == (BOOKED, *standing)
