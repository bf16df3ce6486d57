"""What the agent did: the files it opened and changed, the commands it ran and the ids it passed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from foldline_core.digests.fit import key_arguments
from foldline_core.digests.records import is_id, is_id_key, key_words
from foldline_core.digests.values import leaves, parse_arguments, shorten
from foldline_core.identifiers import find_identifiers, identifier_kind
from foldline_core.memory.snapshot import Fact
from foldline_core.messages import Call
from foldline_core.secrets import scrub
from foldline_worker.tool_facts.symbols import symbol_facts

EDITED, OPENED, RAN, PASSED, SET, WRITTEN = 1.0, 0.9, 0.9, 0.5, 0.3, 0.35
"""Weights. What an agent changed or ran, it comes back to."""
CALL = "call"
"""The kind of owner of an id that was passed."""
READ_CHARS = 20_000
MOST_ARGUMENTS = 100
COMMAND_CHARS = 120
NAME_CHARS = 60

_SHELL_BLOCK = re.compile(r"^```(?:bash|sh|shell|zsh|console)[ \t]*\n(.*?)(?:^```|\Z)", re.DOTALL | re.MULTILINE)
_HEREDOC = re.compile(r"""<<-? ?["']?(\w+)["']?([^\n]*)\n(.*?)(?:^\1$|\Z)""", re.DOTALL | re.MULTILINE)
_SEPARATOR = re.compile(r"&&|\|\||\n")
_LOOKS = re.compile(
    r"(?:cd|ls|cat|nl|head|tail|sed|awk|grep|rg|find|echo|printf|pwd|wc|tree|rm|mv|cp|mkdir|touch|#)\b"
    r"|git (?:diff|status|log|show)"
)
_CHANGES = re.compile(r"(?:sed|perl) -\w*i|(?:tee|touch|mv|patch) ")
_EXTENSION = re.compile(r"\w\.[A-Za-z]+$")
_COMMAND_KEYS = frozenset({"command", "cmd", "script"})
_WRITING_WORDS = frozenset({"write", "edit", "create", "insert", "replace", "patch", "append", "save"})


@dataclass(slots=True)
class Action:
    tool: str = ""
    description: str = ""
    """The call with its key arguments, which owns the facts of a result that has no id of its own."""
    ids: list[tuple[str, str]] = field(default_factory=list)
    """Argument names with their values."""
    settings: list[tuple[str, str]] = field(default_factory=list)
    """Likewise the dates and choices, such as `one_way`, that a second attempt has to spell the same."""
    paths: dict[str, bool] = field(default_factory=dict)
    """Whether each was changed."""
    commands: list[str] = field(default_factory=list)
    code: str = ""

    @property
    def file(self) -> str:
        """The one file that this was about, if there is one."""
        paths = [path for path, changed in self.paths.items() if changed] or list(self.paths)
        return paths[0] if len(paths) == 1 and _EXTENSION.search(paths[0][-8:]) else ""


def read_call(call: Call) -> Action:
    tool = shorten(scrub(call.name), NAME_CHARS)
    action = Action(tool, f"{tool}({key_arguments(call)})")
    fields = parse_arguments(scrub(call.arguments))
    verbs = {*key_words(tool)}
    files = []
    for path, value in islice(leaves({"input": scrub(call.arguments)} if fields is None else fields), MOST_ARGUMENTS):
        key = shorten(next((key for key in reversed(path) if isinstance(key, str)), ""), NAME_CHARS)
        text = scrub(value[:READ_CHARS]) if isinstance(value, str) else str(value)
        if key in _COMMAND_KEYS and " " in text:
            _read_shell(text, action)
        elif key in _COMMAND_KEYS:
            verbs = {*key_words(text)}
        elif identifier_kind(text) == "path" and "://" not in text:
            files.append(text)
        elif is_id(text) or (is_id_key(key) and value and len(text) <= NAME_CHARS):
            action.ids.append((key, text))
        elif identifier_kind(text):
            action.settings.append((key, text))
        elif "\n" in text:
            action.code += f"{text}\n"
    action.paths |= dict.fromkeys(files, not verbs.isdisjoint(_WRITING_WORDS))
    return action


def read_commands(reply: str) -> Action:
    """The shell blocks of a reply, for agents that act by writing them."""
    action = Action()
    for block in _SHELL_BLOCK.findall(reply[-READ_CHARS:]):
        _read_shell(scrub(block), action)
    return action


def _read_shell(script: str, action: Action) -> None:
    action.code += "".join(found[3] for found in _HEREDOC.finditer(script))
    for part in _SEPARATOR.split(_HEREDOC.sub(r"\2", script)):
        command = part.strip()
        changes = bool(_CHANGES.match(command))
        for found in find_identifiers(command):
            if found.kind == "path" and not found.value.startswith("/dev/"):
                is_target = command[max(0, found.start - 3) : found.start].rstrip().endswith(">")
                action.paths[found.value] = changes or is_target or action.paths.get(found.value, False)
        if changes or command.startswith(("grep ", "rg ")):
            action.code += f"{command}\n"
        elif command[:1].isalpha() and " " in command and len(command) <= COMMAND_CHARS and not _LOOKS.match(command):
            # The lines of a quoted script are no commands, and they are what holds brackets.
            if re.search(r"[(){}=:] |[(){}:]$|^(?:import|from) ", command):
                action.code += f"{command}\n"
            else:
                action.commands.append(command)


def action_facts(action: Action, seq: int) -> Iterator[Fact]:
    for path, changed in action.paths.items():
        if changed:
            yield Fact("files edited", path, seq, "path", many=True, weight=EDITED)
        elif not any(path in command for command in action.commands):
            yield Fact("paths opened", path, seq, "path", many=True, weight=OPENED)
    for command in action.commands:
        yield Fact("commands run", command, seq, "attribute", many=True, weight=RAN)
    for key, value in action.ids:
        yield Fact(key, value, seq, "id", action.tool, CALL, many=True, weight=PASSED)
    for key, value in action.settings:
        yield Fact(key, value, seq, "name", action.tool, CALL, many=True, weight=SET)
    if action.paths or action.commands:
        yield from symbol_facts(action.code, action.file, seq, WRITTEN)
