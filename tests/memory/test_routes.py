import pytest

from tests.memory.talks import TRIP, TRIP_ZH, turns_of
from tests.topics.conversations import GARDEN


def messages(script):
    return [{"role": turn.message.role, "content": turn.message.text} for turn in turns_of(script)]


@pytest.mark.parametrize(
    ("script", "rule", "old", "new"),
    [
        (TRIP, "Remember that I am allergic to peanuts.", "$900", "$1,200"),
        (TRIP_ZH, "记住，我对花生过敏。", "900元", "1200元"),
    ],
    ids=["english", "chinese"],
)
def test_workers_pins_topics_and_entities_reach_the_api_and_the_context(session, script, rule, old, new):
    session.put(budget=600, keep_rounds=1)
    session.post(messages(script + GARDEN.replace("U I'm", "U On another note, I'm") + GARDEN * 5))
    session.compact()

    assert rule in [pin["text"] for pin in session.get("/pins")["pins"]]

    topics = session.get("/topics")["topics"]
    (garden,) = (topic for topic in topics if topic["from"] == 13)
    assert "tomatoes" in garden["title"]
    assert [topic["open"] for topic in topics] == [False] * (len(topics) - 1) + [True]
    assert "QX7R2B" in "".join(topic["summary"] or "" for topic in topics)
    assert session.get("/topics", limit=1) == {"topics": topics[:1], "next": topics[1]["from"]}

    values = {found["value"]: found for found in session.get("/entities")["facts"]}
    assert (values[new]["seq"], values[new]["speaker"]) == (11, "user")
    assert values[new]["sentence"] == messages(script)[10]["content"]

    memory = session.context()["messages"][0]["content"]
    assert all(kept in memory for kept in (messages(script)[2]["content"], rule, "QX7R2B"))
    assert memory.index(old) < memory.index(new)


def test_a_session_with_no_turns_has_no_topics_or_entities(session):
    session.put()
    assert session.get("/topics") == {"topics": [], "next": None}
    assert not any(session.get("/entities").values())
