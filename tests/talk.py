"""Small made-up conversations, in the OpenAI chat format."""

import json
import random

CITIES = ("Lisbon", "Osaka", "Quito", "Tallinn", "Nairobi", "Perth", "Tbilisi", "Cusco")
THINGS = ("ferry", "museum pass", "rail card", "cooking class", "hostel bed", "bike tour", "night bus", "river cruise")


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def system(text):
    return {"role": "system", "content": text}


def calls(*ids, name="lookup", **arguments):
    made = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments or {"key": id})}}
        for id in ids
    ]
    return assistant(None, tool_calls=made)


def result(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def chat(rounds, seed=0):
    """Two turns a round, about 60 tokens."""
    rng, messages = random.Random(seed), []
    for _ in range(rounds):
        city, thing, code = rng.choice(CITIES), rng.choice(THINGS), f"BK{rng.randrange(10_000, 99_999)}"
        messages += [
            user(
                f"I need a {thing} in {city} on {rng.randint(1, 28)} May for {rng.randint(2, 9)} people. Is one free?"
            ),
            assistant(f"The {thing} in {city} costs ${rng.randint(20, 400)} and is held under reference {code}."),
        ]
    return messages


def rows(count, seed=0):
    return json.dumps([{"order_id": f"ORD-{seed}{i:03}", "total": i * 7.5, "status": "open"} for i in range(count)])


def tool_steps(steps, size=12):
    """A call and its result for each step, about 20 tokens a row."""
    return [message for i in range(steps) for message in (calls(f"c{i}", page=i), result(f"c{i}", rows(size, i)))]
