"""Never the old without the new, at any allowance."""

import pytest

from tests.memory.talks import SMALL, fold, said, small_talk, text

PAIRS = [
    ("Remember that his warfarin dose is 5 mg.", "The doctor lowered the warfarin to 2.5 mg today."),
    ("Remember, my budget is $3,000.", "Make the budget $3,500."),
    ("Important: the deploy window is Tuesday 14:00 UTC.", "The deploy window moved to Thursday."),
    ("Never call me on the phone, only email.", "You can call me on the phone after all."),
    ("Remember that my dentist appointment is on 12 March at 3pm.", "The dentist pushed me back a little."),
    ("记住，我的预算是2000元。", "把预算提高到3000元。"),
    ("会議は3月4日です。覚えておいてください。", "会議は3月9日に変更になりました。"),
    ("Recuerda que el alquiler es de 900 €.", "El alquiler ha subido a 950 €."),
]


def assert_never_alone(memory, old, new):
    shown = [text(memory, allowance) for allowance in range(0, 300, 5)]
    assert any(old in served for served in shown)
    assert all(served.find(new) > served.find(old) for served in shown if old in served)


@pytest.mark.parametrize("chunk", [2, 1_000])
@pytest.mark.parametrize(("old", "new"), PAIRS)
def test_a_much_later_correction_is_served_after_what_it_corrects(old, new, chunk):
    talk = [*said(old), *small_talk(25), *said(new), *small_talk(25)]
    assert_never_alone(fold(talk, SMALL, chunk=chunk), old, new)


@pytest.mark.parametrize("new", ["sorry, the 24th", "nein, am 24.", "不对，24号", "24, pardon"])
def test_the_very_next_turn_may_correct_without_naming_anything(new):
    old = "Remember that the movers come on 14 June."
    assert_never_alone(fold([*said(old, new), *small_talk(25)]), old, new)


def test_a_supposition_replaces_nothing():
    real, supposed = "My rent is $1,850.", "Suppose my rent is $2,400, could I still save?"
    served = text(fold(said(real, supposed)))
    assert 0 <= served.find(real) < served.find(supposed)


def test_talk_that_only_shares_a_word_does_not_weigh_a_rule_down():
    rule = "The grey server in the basement is off limits, since it runs the door locks for the whole building."
    chatter = [
        "The whole afternoon went on parking permits, and I could not face the council forms again afterwards.",
        "My neighbour never fills in forms, though she paints lovely watercolours of harbour boats every spring.",
        "I do not think that the harbour cafe deserves its queue, given stale scones and weak lukewarm tea.",
    ]
    assert [note for note in fold(said(rule, *chatter)).notes if note.revises or note.resembles] == []
