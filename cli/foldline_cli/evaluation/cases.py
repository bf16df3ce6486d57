"""Reads the conversations to replay, with their expected answers and actions."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

import msgspec
from msgspec import Struct

from foldline_cli.errors import CommandError
from foldline_cli.files.json_files import JsonFile, encode
from foldline_cli.files.transcript import conversations, transcript_of
from foldline_core.errors import FoldlineError, InvalidError
from foldline_core.messages import intake
from foldline_core.messages.conversion import read_message
from foldline_core.messages.intake import Posted
from foldline_core.messages.validation import read_system
from foldline_core.messages.view import Format, GroupEnding, Message, Text


class Question(Struct, frozen=True):
    question: str
    answer: str | int | float | None = None
    evidence: list[int] | None = None


class GoldAction(Struct, frozen=True):
    name: str
    arguments: dict[str, Any] = {}
    index: int | None = None


class _GivenAction(Struct):
    name: str
    arguments: dict[str, Any] | str | None = None
    """An object, or JSON text as in OpenAI's tool calls."""
    index: int | None = None


class _Gold(Struct):
    qa: list[Question] | None = None
    pins: list[str] | None = None
    actions: list[_GivenAction] | None = None
    tools: list[dict[str, Any]] | None = None


class Pin(Struct, frozen=True):
    text: str
    after: int
    """The pin is set once this many messages are posted. It is 0 if no message contains the text."""


@dataclass(frozen=True)
class Case:
    where: str
    format: Format
    system: list[Message]
    """The system prompt, if it was given apart from the messages."""
    turns: list[Posted]
    groups: list[range]
    questions: list[Question]
    pins: list[Pin]
    actions: list[GoldAction]
    tools: list[dict[str, Any]]

    @cached_property
    def steps(self) -> list[range]:
        """The groups that start with a reply. Before each of them, the agent read a context."""
        asked = next((i for i, turn in enumerate(self.turns) if turn.kind != "system"), len(self.turns))
        return [group for group in self.groups if group.start > asked and self.turns[group.start].kind == "reply"]

    @cached_property
    def runs_code_blocks(self) -> bool:
        """Whether the agent writes commands in code blocks and gets their output as user messages."""
        outputs = [turn.message for turn in self.turns if turn.kind == "output"]
        return bool(outputs) and not any(message.results for message in outputs)

    @cached_property
    def prompt_turns(self) -> int:
        return sum(1 for _ in takewhile(lambda turn: turn.kind == "system", self.turns))

    @cached_property
    def prompt(self) -> list[Message]:
        """The messages that every baseline keeps: the system prompt, and the pins that are in no message."""
        own = [Message("system", (Text(pin.text),)) for pin in self.pins if not pin.after]
        return [*(self.system or (turn.message for turn in self.turns[: self.prompt_turns])), *own]


def read_cases(file: JsonFile, format: Format | None, limit: int | None) -> list[Case]:
    cases = []
    for where, fields in islice(conversations(file), limit):
        try:
            cases.append(_case(where, msgspec.json.decode(encode(fields)), format))
        except (FoldlineError, msgspec.DecodeError, RecursionError) as error:
            raise CommandError(f"{where}: {str(error).replace('`$.', '`').removesuffix('.')}.") from error
    return cases


def _case(where: str, fields: dict[str, Any], asked_format: Format | None) -> Case:
    transcript = transcript_of(fields, where)
    format = asked_format or transcript.format or "openai"
    turns = intake.accept(transcript.messages, format)
    system = [read_message(raw, format) for raw in read_system(transcript.system or "", format)]
    gold = msgspec.convert(fields, _Gold, strict=False)
    questions, actions = gold.qa or [], [_action(given, i) for i, given in enumerate(gold.actions or ())]
    indexes = [(f"qa[{i}].evidence", index) for i, qa in enumerate(questions) for index in qa.evidence or ()]
    indexes += [(f"actions[{i}].index", action.index) for i, action in enumerate(actions) if action.index is not None]
    for field, index in indexes:
        if not 0 <= index < len(turns):
            raise InvalidError("bad_case", f"{field}: there is no message {index}. They are 0 to {len(turns) - 1}")
    pins = [_pin(text.strip(), turns) for text in gold.pins or () if text.strip()]
    return Case(
        where=where,
        format=format,
        system=system,
        turns=turns,
        groups=_groups(turns),
        questions=questions,
        pins=pins,
        actions=actions,
        tools=gold.tools or [],
    )


def _action(given: _GivenAction, number: int) -> GoldAction:
    arguments = given.arguments or {}
    try:
        parsed = msgspec.json.decode(arguments, type=dict[str, Any]) if isinstance(arguments, str) else arguments
    except msgspec.DecodeError as error:
        raise InvalidError("bad_case", f"actions[{number}].arguments is no JSON object") from error
    return GoldAction(given.name, parsed, given.index)


def _pin(text: str, turns: list[Posted]) -> Pin:
    return Pin(text, next((i for i, turn in enumerate(turns, 1) if text in text_of(turn.message)), 0))


def _groups(turns: list[Posted]) -> list[range]:
    starts = []
    ending: GroupEnding = ""
    for i, turn in enumerate(turns):
        if intake.opens_group(ending, turn.message, turn.kind):
            starts.append(i)
        ending = turn.ending
    return [range(start, stop) for start, stop in zip(starts, [*starts[1:], len(turns)], strict=True)]


def text_of(message: Message) -> str:
    """Return all of a message's text, including its calls and results."""
    calls = (f"{call.name} {call.arguments}" for call in message.calls)
    return "\n".join(filter(None, [message.text, *calls, *(result.text for result in message.results)]))
