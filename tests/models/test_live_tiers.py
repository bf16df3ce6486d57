"""The tiers on real workers: who does the work, what they are sent, and what a failing model costs."""

import pytest

from tests.models.errands import errands
from tests.models.fake_answers import PLANTED_ID
from tests.models.live import EAGER, audits, latest, notes, spent, talk, versions
from tests.models.talk import assistant, user
from tests.stack import eventually


def test_the_fast_model_folds_the_strong_one_audits_at_once_and_each_token_is_on_record(live):
    session = live.session(**EAGER)
    state = talk(session, errands(8))
    made = versions(session)
    assert [(v["kind"], v["author"], v["through_seq"]) for v in made] == [
        ("incremental", "fast", n) for n in (6, 10, 14)
    ]
    assert [(audit["author"], audit["through_seq"]) for audit in audits(session)] == [
        ("strong", n) for n in (6, 10, 14)
    ]
    for record, tier in ((made, "fast"), (audits(session), "strong")):
        paid = [(call.input_tokens, call.output_tokens) for call in live.fake.calls(tier)]
        assert [(each["input_tokens"], each["output_tokens"]) for each in record] == paid
    assert (spent(session), state["last_error"]) == (sum(call.input_tokens for call in live.fake.calls()), None)


@pytest.mark.parametrize("mode", ["garbage", "empty", "cut_off", "only_think", "plants"])
def test_a_bad_answer_escalates_and_is_never_stored(live, mode):
    session, messages = live.session(**EAGER), errands(8)
    live.fake.set("fast", mode)
    assert talk(session, messages[:8])["last_error"].startswith("The fast model fast gave an answer that was rejected")
    live.fake.set("*", mode)
    assert "The strong model strong gave an answer" in talk(session, messages[8:12])["last_error"]
    live.fake.set()
    assert talk(session, messages[12:])["last_error"] is None
    made = versions(session)
    assert [version["author"] for version in made] == ["strong", "local", "fast"]
    assert not any(text in version["text"] for version in made for text in ("GARBAGE", PLANTED_ID))
    # One for the first span, two for the second, and two for the audit of the earlier notes against the second.
    # The fake plants nothing in an audit, so in that mode the audit succeeds.
    assert spent(session, "failures") == (3 if mode == "plants" else 5)


def test_requests_go_on_while_a_model_is_still_answering(live):
    session, messages = live.session(**EAGER, budget=400), errands(16)
    live.fake.set("*", "slow")
    session.post(messages[:8])
    eventually(lambda: live.fake.in_flight)
    for message in messages[8:]:
        session.post([message])
        context = session.context()
        assert context["tokens"] <= 400
    assert (context["version"], context["last_seq"], len(live.fake.requests)) == (0, 32, 1)
    live.fake.set()
    session.settle()
    assert {version["author"] for version in versions(session, "incremental")} == {"fast"}


def test_every_summarizer_is_told_the_anchors_and_instructions_and_no_secret(live):
    key = "sk-proj-" + "Zq7Lm2Xc9Rt4" * 4
    session = live.session(anchors={"customer": "C-20417"}, instructions="Keep every measurement.", profile="support")
    messages = errands(30)
    messages[4:4] = [user(f"Log in to the shop for me. The API key is {key} for now."), assistant("I am logged in.")]
    session.post(messages)
    session.compact()
    for task in ("summary", "audit"):
        prompts = [call.prompt for call in live.fake.calls(task=task)]
        assert any("Log in to the shop" in prompt for prompt in prompts)
        for told in ("customer: C-20417", "Keep every measurement.", "the customer's problem"):
            assert all(told in prompt for prompt in prompts)
    assert not any(key[8:] in text for text in (*(c.prompt for c in live.fake.calls()), str(latest(session))))
    assert key in str(session.get("/turns"))


def test_a_short_chat_costs_no_call_and_the_work_is_done_by_the_deadline(live):
    first_folded_at = {}
    for urgency in ("interactive", "normal", "critical"):
        session, messages = live.session(budget=4_000, urgency=urgency), errands(90)
        session.post(messages[:76])
        for at in range(76, len(messages), 2):
            state = talk(session, messages[at : at + 2])
            if spent(session, "calls"):
                break
        first_folded_at[urgency] = state["tokens"] / 4_000
    assert first_folded_at == pytest.approx({"interactive": 0.64, "normal": 0.84, "critical": 0.94}, abs=0.041)


@pytest.mark.parametrize("reason", ["compact", "free model", "small reads"])
def test_what_makes_a_model_work_on_a_short_chat(live, reason):
    session, messages = live.session(), errands(56)
    talk(session, messages[:100], 100)
    assert ({version["author"] for version in versions(session)}, spent(session)) == ({"local"}, 0)
    if reason == "compact":
        session.compact()
    elif reason == "free model":
        session.put(prices={"fast_input": 0, "fast_output": 0})
    else:
        session.context(budget=600)
    talk(session, messages[100:], 100)
    assert min(note["seq"] for note in notes(session) if note.get("author") == "fast") < 10


@pytest.mark.parametrize("budget", [2_000, 400])
def test_models_read_at_most_two_and_a_half_times_what_was_posted(live, budget):
    session = live.session(budget=budget)
    state = talk(session, errands(200), 10)
    assert live.fake.calls("fast", "summary")
    assert live.fake.calls("strong", "audit")
    assert spent(session) <= 2.5 * state["tokens"]
    assert latest(session)["through_seq"] >= state["last_seq"] - 60


def test_the_daily_cap_hands_the_work_to_the_local_tier(live):
    session, messages = live.session(**EAGER), errands(8)
    talk(session, messages[:8])
    live.sql("UPDATE tenant_spend SET input_tokens = input_tokens + %s WHERE tier = 'fast'", live.CAP)
    try:
        assert "FOLDLINE_DAILY_TOKEN_CAP" in talk(session, messages[8:12])["last_error"]
        assert len(live.fake.calls("fast")) == 1
    finally:
        live.sql("UPDATE tenant_spend SET day = day - 1")
    assert talk(session, messages[12:])["last_error"] is None
    assert [version["author"] for version in versions(session)] == ["fast", "local", "fast"]


def test_check_says_which_model_is_wrong(live):
    live.fake.set("strong", "bad_key")
    checked = live.stack.cli("check")
    verdicts = {line.split()[1]: line for line in checked.stdout.splitlines()}
    assert checked.returncode == 1
    assert [name for name, line in verdicts.items() if line.startswith("ok")] == [
        "database",
        "schema",
        "broker",
        "fast",
    ]
    assert "FOLDLINE_STRONG_API_KEY" in verdicts["strong"]
    assert f"fast at {live.fake.url}, with the key in OPENAI_API_KEY" in verdicts["fast"]
    assert "fake-key" not in checked.stdout + checked.stderr


@pytest.mark.parametrize(("mode", "words"), [("down", "cannot be reached"), ("429", "429"), ("500", "500")])
def test_what_fell_back_in_an_outage_is_redone_afterwards(live, mode, words):
    session, messages = live.session(**EAGER), errands(10)
    talk(session, messages[:8])
    live.fake.set("*", mode)
    assert words in talk(session, messages[8:16])["last_error"]
    assert [version["author"] for version in versions(session)] == ["fast", "local", "local"]
    live.fake.set()
    (redone,) = eventually(lambda: versions(session, "redo"))
    assert (redone["author"], redone["through_seq"]) == ("fast", 14)
    assert {note.get("author") for note in notes(session) if note["seq"] > 6} == {None, "fast"}
    assert talk(session, messages[16:])["last_error"] is None
    assert latest(session)["author"] == "fast"
    assert not any(audit["serious"] for audit in audits(session))


def test_no_quota_is_not_asked_again_and_again(live):
    """Last in its module, since the workers then leave both models alone for a while."""
    session = live.session(**EAGER)
    live.fake.set("*", "no_quota")
    assert "quota" in talk(session, errands(10))["last_error"]
    assert {version["author"] for version in versions(session)} == {"local"}
    assert len(live.fake.calls("fast")) == 1
    assert len(live.fake.calls("strong")) <= 1  # It may still be resting from an earlier outage.
