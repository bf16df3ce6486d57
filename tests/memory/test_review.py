import pytest

from foldline_core.memory.diff import diff
from foldline_core.memory.snapshot import Memory, Note
from foldline_worker.audit.review import sensitive_changes
from foldline_worker.summarizers.archives import close_topic
from tests.memory.talks import TRIP, fold, turns_of


def noting(*texts):
    return Memory(2, working=tuple(Note(text, 1, "background") for text in texts))


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("The deposit is $1,500.", "The deposit is $1,050.", "Changed the amount $1,500 to $1,050"),
        ("Take 20 mg of lisinopril daily.", "Take 40 mg of lisinopril daily.", "Changed the dose 20 mg to 40 mg"),
        ("The hearing is on March 4th.", "There will be a hearing.", "Dropped the date March 4th"),
        ("The tenant shall pay for repairs.", "The tenant shall not pay for repairs.", "Changed the clause"),
        ("See section 4.2 of the lease.", "See the lease.", "Dropped the clause section 4.2"),
        ("每天服用阿司匹林100毫克。", "每天服用阿司匹林300毫克。", "Changed the dose 100毫克 to 300毫克"),
        ("乙方不得转租房屋。", "双方谈了房屋。", "Dropped the clause"),
    ],
)
def test_a_dropped_or_changed_amount_dose_date_or_clause_needs_review(old, new, change):
    (found,) = sensitive_changes(noting(old), noting(new))
    assert found.startswith(change)


@pytest.mark.parametrize(
    "new",
    [
        ["The deposit is $1,500.", "The rent is $900."],
        ["A deposit of $1500.00 is due."],
        ["The deposit is $1,500."],
    ],
)
def test_additions_rewordings_and_other_losses_need_none(new):
    assert sensitive_changes(noting("The deposit is $1,500.", "The flat has a balcony."), noting(*new)) == []


def test_a_changed_dose_needs_review_though_the_old_one_stands_elsewhere():
    other = "The pharmacy stocks 15 mg."
    old, new = (noting(f"Take {dose} of lisinopril daily.", other) for dose in ("15 mg", "5 mg"))
    assert [change[:31] for change in sensitive_changes(old, new)] == ["Changed the dose 15 mg to 5 mg "]


def test_moving_notes_to_an_archive_needs_none():
    memory = fold(TRIP)
    assert sensitive_changes(memory, close_topic(memory, 1, 12, "Lisbon")) == []


def test_words_that_may_change_a_value_need_review_and_show_in_the_diff():
    before, after = fold(turns_of(TRIP)[:10]), fold(TRIP)
    (change,) = sensitive_changes(before, after)
    assert change.startswith("Turn 11 may change the amount $900 of ")
    assert change.endswith("(turn 5) to $1,200.")
    assert diff(before, after).text.startswith("--- through turn 10\n+++ through turn 12\n")
    assert "Actually, my budget is $1,200." in [entry.text for entry in diff(before, after).added]
