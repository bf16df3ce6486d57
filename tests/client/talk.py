"""Messages and checks that the client's tests share."""

from tests.stack import eventually

BUDGET = 1_500
ORDERS = 12


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


def chat(rounds):
    return [
        message
        for i in range(rounds)
        for message in (
            user(f"For day {i} in Lisbon, please book room {100 + i} at the Aurora hotel, for {80 + i} euros a night."),
            reply(f"Room {100 + i} is booked for day {i}. Your confirmation code is AUR-{7000 + i}."),
        )
    ]


def stored(session):
    return [turn.message for turn in session.turns()]


def settle(session):
    eventually(lambda: not session.info(wait=5).pending)


def summarize(session):
    session.compact()
    settle(session)
    assert session.info().version


def assert_folded(model, session):
    """The run outgrew the budget, and yet no request did."""
    assert session.info().tokens > 2 * BUDGET
    assert max(seen.tokens for seen in model.seen) <= BUDGET
    assert "ZX0001Q" in model.seen[1].text
    assert f"ZX{ORDERS:04d}Q" in model.seen[-1].text
    assert f"Check orders 1-{ORDERS}" in model.seen[-1].text
