"""Which turns could start a topic, and what each is compared with."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct

from foldline_core.language.cues import is_courtesy
from foldline_core.messages.turns import Turn
from foldline_worker.topics.cues import Cue
from foldline_worker.topics.signals import signals
from foldline_worker.topics.utterances import Utterance, spoken, utterance

LOOKBACK = 32
"""How many earlier turns are read. It is enough to find the last request behind a tool loop of fifteen steps."""
LOOKAHEAD = 3
"""How many later turns are read: the reply, and one more exchange to show whether the new subject lasts."""
COMPARED_EXCHANGES = 3

_INITIATIVE = Cue.GREETS | Cue.CHANGES_SUBJECT | Cue.WANTS | Cue.SEEKS | Cue.ASKS


class Candidate(Struct, frozen=True):
    signals: dict[str, float]
    is_chinese: bool
    changes_subject: bool
    answers: bool
    """The assistant asked something, and the request asks nothing back."""
    same_tools: bool
    """The assistant meets the request with a tool that this topic has already used."""
    next_step: bool
    """The topic is work done with tools, and the request amends that work or asks for nothing new."""
    interrupts: bool
    """The assistant had a tool's answer and had not yet replied."""
    pause_seconds: float


class Candidates:
    """Describes requests as possible starts of a topic.

    A request is judged only from the `LOOKBACK` turns before it and the `LOOKAHEAD` turns after it, so the result does
    not depend on how many turns are given.
    """

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._turns = turns
        self._texts: dict[int, str] = {}

    def at(self, index: int, topic_start: int) -> Candidate | None:
        """Describe `turns[index]`, or return None if it cannot start a topic. The open topic began at `topic_start`."""
        turn = self._turns[index]
        age = turn.seq - topic_start
        if turn.kind != "request" or turn.message.results or not self._text(index):
            return None
        past = [i for i in range(max(0, index - min(age, LOOKBACK)), index) if self._turns[i].kind != "system"]
        ahead = range(index, min(index + LOOKAHEAD + 1, len(self._turns)))
        if not past or self._awaits_results(past):
            return None

        requests = [i for i in past if self._turns[i].kind == "request" and self._text(i)]
        replies = [i for i in past if self._turns[i].kind == "reply" and self._text(i)]
        # Greetings, and a request not yet answered, belong to the topic that they lead into.
        if not replies or (age <= LOOKBACK and all(is_courtesy(self._text(i)) for i in requests)):
            return None
        request = self._utterance(index)
        if Cue.GREETS not in request.cues and is_courtesy(self._text(index)):
            return None
        leads = bool(request.cues & _INITIATIVE)
        # A final remark that asks for nothing, and has no reply, does not start a topic.
        if len(ahead) == 1 and not leads:
            return None

        before = [self._utterance(i) for i in sorted(requests[-COMPARED_EXCHANGES:] + replies[-COMPARED_EXCHANGES:])]
        after = [self._utterance(i) for i in ahead if self._text(i)]
        tools = self._tools(past)
        previous = self._turns[past[-1]]
        return Candidate(
            signals(before, after, age),
            is_chinese=request.is_chinese,
            changes_subject=Cue.CHANGES_SUBJECT in request.cues,
            answers=not before[-1].is_request and Cue.ASKS in before[-1].cues and not leads,
            same_tools=bool(tools and tools & self._tools(ahead)),
            next_step=bool(tools) and (Cue.AMENDS in request.cues or not leads),
            interrupts=previous.kind == "output",
            pause_seconds=_seconds_between(previous.created_at, turn.created_at),
        )

    def _awaits_results(self, past: list[int]) -> bool:
        """Whether the assistant's last message made calls that are not all answered, so that its group is open."""
        calls = results = 0
        for i in reversed(past):
            turn = self._turns[i]
            if turn.kind == "reply":
                calls += len(turn.message.calls)
                if i == past[0] or self._turns[i - 1].kind != "reply":
                    return calls > results
            results += len(turn.message.results)
        return False

    def _tools(self, indexes: Sequence[int]) -> set[str]:
        """Return the names of the tools called. Output that came as a user message counts as one nameless tool."""
        turns = [self._turns[i] for i in indexes]
        names = {call.name for turn in turns for call in turn.message.calls}
        return names | {"" for turn in turns if turn.kind == "output" and turn.message.role == "user"}

    def _text(self, index: int) -> str:
        if index not in self._texts:
            self._texts[index] = spoken(self._turns[index])
        return self._texts[index]

    def _utterance(self, index: int) -> Utterance:
        return utterance(self._text(index), is_request=self._turns[index].kind == "request")


def _seconds_between(earlier: datetime | None, later: datetime | None) -> float:
    if earlier is None or later is None:
        return 0.0
    return (later.replace(tzinfo=later.tzinfo or UTC) - earlier.replace(tzinfo=earlier.tzinfo or UTC)).total_seconds()
