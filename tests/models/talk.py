"""Small conversations, as turns or as messages to post."""

from foldline_core.language.tokens import counter
from foldline_core.messages.conversion import read_message
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.turns import Turn
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile
from foldline_core.runtime.settings import Settings
from foldline_worker.summarizers.brief import Brief

KINDS = {"system": "system", "user": "request", "assistant": "reply", "tool": "output"}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def tool_use(name, arguments, result):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c1", "content": result}]


def turns_of(messages, first=1):
    views = [read_message(message, "openai") for message in messages]
    return [
        Turn(seq, KINDS[view.role], view, message_tokens(view, counter()), opens=view.role != "tool")
        for seq, view in enumerate(views, first)
    ]


def brief_of(profile="travel", **policy):
    return Brief(Policy(**policy), find_profile(profile))


def settings_of(fake, **changes):
    given = {"fast_model": "fast", "strong_model": "strong", "OPENAI_API_KEY": "sk-hush"}
    # Set even where they add nothing, so that no developer's environment can point a test at a real server.
    own = {"fast_base_url": fake.url, "strong_base_url": fake.url, "fast_api_key": None, "strong_api_key": None}
    return Settings(**given | own | changes)


TRIP = [
    user("I need a train from Oslo to Bergen on 2031-03-04 for two people. Never put us in the quiet car."),
    assistant("Let me look for one that leaves in the morning."),
    *tool_use("find_trains", '{"date": "2031-03-04"}', '{"train": "NB6021", "price": 1240.0, "leaves": "08:25"}'),
    assistant("Train NB6021 leaves at 08:25. Shall I take it?"),
    user("Yes please. My surname is Lindqvist."),
    assistant("It is booked, with reference QX48213. I will send the receipt tomorrow."),
]
