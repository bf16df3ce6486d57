"""What every context must satisfy, judged from the posted history and the answer alone."""

import re

from tests.formats import provider_rules


def fates(context):
    return {seq: span["as"] for span in context["coverage"] for seq in range(span["from"], span["to"] + 1)}


def check(history, context, budget, posted_as="openai"):
    format, messages, system = context["format"], context["messages"], context.get("system")
    assert provider_rules.faults(format, messages, system) == []
    assert provider_rules.tokens(format, messages, system) <= context["tokens"] <= budget
    spans = context["coverage"]
    assert [seq for span in spans for seq in range(span["from"], span["to"] + 1)] == list(range(1, len(history) + 1))
    assert spans[-1]["as"] in ("verbatim", "digested")
    served = "\n".join(provider_rules.texts(format, messages, system))
    numbers = set(map(int, re.findall(r"[0-9]{1,9}", served)))
    for span in spans:
        if span["as"] == "digested":
            assert numbers.intersection(range(span["from"], span["to"] + 1)), f"{span} is not named"
        if span["as"] == "summarized":
            assert context["version"]
    for seq, fate in fates(context).items():
        for text in _words(history[seq - 1], posted_as) if fate == "verbatim" else ():
            assert text.strip() in served, f"turn {seq} is reported verbatim"


def _words(message, format):
    """What was said and what tools returned. Thinking, names and arguments may be dropped or respelled."""
    data = message["data"] if format == "langchain" else message

    def of(content):
        for block in [{"text": content}] if isinstance(content, str) else content or []:
            if block.get("type") == "tool_result":
                yield from of(block.get("content"))
            elif block.get("type") == "tool-result":
                yield from of(block["output"]["value"])
            elif "functionResponse" in block:
                yield from block["functionResponse"]["response"].values()
            elif "text" in block and block.get("type") != "reasoning" and not block.get("thought"):
                yield block["text"]

    return [*of(data.get("content")), *of(data.get("output")), *of(data.get("parts"))]
