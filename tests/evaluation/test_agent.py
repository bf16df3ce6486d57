"""The model of `foldline eval --model`: only what it really did with a whole context is scored."""

import pytest

from foldline_cli.evaluation.agent import Agent
from foldline_core.messages.view import user_text
from foldline_core.runtime.settings import Settings
from tests.evaluation.test_measures import case_of
from tests.fake_model import FakeModel
from tests.talk import chat


@pytest.fixture(scope="module")
def fake():
    with FakeModel() as running:
        yield running


def act(fake, mode, **details):
    fake.set("*", mode, **details)
    agent = Agent("agent", Settings(strong_base_url=fake.url))
    context = [user_text("Your locker is C317."), user_text("It rains. " * 1_000), user_text("Which locker?")]
    return agent.act(case_of(chat(1)), context), list(agent.failures)


def test_a_whole_answer_counts(fake):
    action, failures = act(fake, "faithful")
    assert (action.text, failures) == ("Your locker is C317.", [])


@pytest.mark.parametrize("mode", ["empty", "refusal", "cut_off"])
def test_an_unusable_answer_is_left_out(fake, mode):
    action, (reason,) = act(fake, mode)
    assert action is None
    assert reason.startswith("gave no usable answer")


def test_a_server_that_silently_cuts_the_context_is_left_out(fake):
    assert act(fake, "silent_cut", window=2_048) == (None, ["read only a part of the context. Give it a longer window"])
