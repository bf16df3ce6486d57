"""Reads what an agent asked a tool to do, from a native call, a code block or a call written out in tags."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from foldline_core.digests.rows import is_id, is_id_key, key_words, written
from foldline_core.digests.values import DEEPEST, leaves, parse_arguments
from foldline_core.language.cues import cues_in
from foldline_core.language.secrets import scrub
from foldline_core.language.unicode import storable
from foldline_core.language.values import identifier_kind
from foldline_core.messages.view import Call
from foldline_worker.summarizers.quoting.shell import Script, read_script

MOST_LEAVES = 200
ID_CHARS = 60
NAME_CHARS = 60
LEAD_CHARS = 200

_SHELL_KEYS = ("command", "cmd", "script", "commands")
_SHELL_TOOLS = frozenset({"bash", "sh", "shell", "terminal", "exec", "execute", "run", "command", "cmd", "powershell"})
_SHELL_BLOCKS = ("bash", "sh", "shell", "zsh", "console", "powershell", "")
_READING = frozenset(
    """get list ls read view show cat search find grep glob query fetch lookup look browse describe inspect
    peek scan count calculate think""".split()  # noqa: SIM905
)
_READING_WITH_PATH = frozenset({"open", "check"})
"""These verbs mean a read only when the call names a file: opening a ticket is a change."""
_CHANGING = frozenset(
    """write edit create insert replace patch apply append save update set add delete remove move rename send post
    book cancel pay""".split()  # noqa: SIM905
)
_SEARCHING = frozenset({"grep", "rg", "find", "glob", "search"})
_UNDOING = frozenset({"undo", "revert", "rollback", "restore"})
_ASKING = frozenset({"ask", "question", "questions", "human", "clarify", "elicit"})

_CODE_BLOCK = re.compile(r"^```(\w*)[ \t]*\r?\n(.*?)(?:^```|\Z)", re.DOTALL | re.MULTILINE)
_ELEMENT = re.compile(r"""<([\w:-]{1,60})(?:=([\w.-]+)|\s+name=["']([^"'<>]+)["'])?>(.*?)</\1>""", re.DOTALL)
_PROSE_ELEMENTS = ("think", "thinking", "thought", "reasoning", "scratchpad")
_ACTION_LINES = re.compile(r"^Action: *([^\n]+)(?:\s*^Action Input: *(.*))?", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Action:
    tool: str
    arguments: dict[str, Any]

    @cached_property
    def script(self) -> Script | None:
        """The call's shell command, if any.

        A single word in `command` is an editor's mode, unless the tool is a shell.
        """
        command = next((self.arguments[key] for key in _SHELL_KEYS if key in self.arguments), None)
        if isinstance(command, list) and all(isinstance(word, str) for word in command):
            command = command[-1] if command[1:2] in (["-c"], ["-lc"]) else " ".join(command)
        if isinstance(command, str) and (" " in command or not _SHELL_TOOLS.isdisjoint(key_words(self.tool))):
            return read_script(command)
        return None

    @cached_property
    def verbs(self) -> frozenset[str]:
        """The words of the tool's name, and of any argument that selects one of its modes."""
        modes = (self.arguments.get(key) for key in ("command", "action", "operation", "op", "mode", "method"))
        picked = frozenset(
            word for mode in modes if isinstance(mode, str) and " " not in mode for word in key_words(mode)
        )
        named = frozenset(key_words(self.tool))
        # An editor that is told to view changes nothing, whatever its name says.
        return picked | (named if picked.isdisjoint(_READING) else named - _CHANGING)

    @cached_property
    def ids(self) -> list[tuple[str, str]]:
        """The key and value of each argument that is an id."""
        found = []
        for path, value in islice(leaves(self.arguments), MOST_LEAVES):
            key, text = next((key for key in reversed(path) if isinstance(key, str)), ""), written(value)
            if value and len(text) <= ID_CHARS and identifier_kind(text) != "path" and (is_id(text) or is_id_key(key)):
                found.append((key, text))
        return found

    @cached_property
    def paths(self) -> list[str]:
        if self.script:
            return self.script.paths
        values = (value for _, value in islice(leaves(self.arguments), MOST_LEAVES) if isinstance(value, str))
        return [value for value in values if identifier_kind(value) == "path"]

    @property
    def changes(self) -> bool:
        """Whether the name or the command shows that the call changes something. Other calls may do so too."""
        return self.script.writes if self.script else not self.verbs.isdisjoint(_CHANGING | _UNDOING)

    @property
    def only_reads(self) -> bool:
        if self.script:
            return self.script.only_reads
        return not self.changes and not self.verbs.isdisjoint(_READING | _READING_WITH_PATH if self.paths else _READING)

    @property
    def searches(self) -> bool:
        words = self.script.command.split()[:1] if self.script else self.verbs
        return not _SEARCHING.isdisjoint(words)

    @property
    def undoes(self) -> bool:
        return self.script.undoes if self.script else not self.verbs.isdisjoint(_UNDOING)

    @property
    def asks_user(self) -> bool:
        is_named = not self.verbs.isdisjoint(_ASKING) or not _ASKING.isdisjoint(self.arguments)
        return is_named and not self.script and not self.only_reads


def native_action(call: Call) -> Action:
    arguments = parse_arguments(call.arguments)
    return Action(call.name[:NAME_CHARS], _masked({"input": call.arguments} if arguments is None else arguments))


def typed_actions(reply: str) -> tuple[str, list[Action]]:
    """Split a reply into its own words and the calls that are written out in its text."""
    elements = [found for found in _ELEMENT.finditer(reply) if found[1] not in _PROSE_ELEMENTS]
    outside_code = [found for found in elements if reply.count("```", 0, found.start()) % 2 == 0]
    if outside_code:
        return reply[: outside_code[0].start()], [action for found in outside_code for action in _tagged(found)]
    if found := _ACTION_LINES.search(reply):
        return reply[: found.start()], [native_action(Call("", found[1].strip(), (found[2] or "{}").strip()))]
    blocks = _CODE_BLOCK.findall(reply)
    # Other blocks only quote code, unless there is no command among them.
    shell = _commands(reply)
    if shell or (blocks and blocks[-1][0] in _SHELL_BLOCKS):
        return reply, [Action("shell", {"command": "\n".join(map(str.strip, shell or [blocks[-1][1]]))})]
    if blocks:
        return reply, [_from_json(blocks[-1][1]) or Action(blocks[-1][0], {"code": blocks[-1][1]})]
    if action := _from_json(reply):
        return "", [action]
    words, _, last_line = reply.strip().rpartition("\n")
    return words, [Action("", {"input": last_line})]


def _commands(reply: str) -> list[str]:
    """Return the last block of shell code, and any earlier one that is not introduced by a negation or a what-if."""
    blocks = [found for found in _CODE_BLOCK.finditer(reply) if found[1] in _SHELL_BLOCKS[:-1]]
    commands = []
    for found in blocks[:-1]:
        lead = reply[max(0, found.start() - LEAD_CHARS) : found.start()].rstrip().rpartition("\n")[2]
        if cues_in(lead).isdisjoint(("negation", "supposition")):
            commands.append(found[2])
    return [*commands, *(found[2] for found in blocks[-1:])]


def ends_with_command(reply: str) -> bool:
    return reply.rstrip().endswith("```") and any(name in _SHELL_BLOCKS[:-1] for name, _ in _CODE_BLOCK.findall(reply))


def _tagged(element: re.Match[str]) -> list[Action]:
    """Read the calls in `<read_file><path>a.py</path></read_file>`, `<function=read>…` or a tag around JSON."""
    name, inner = element[2] or element[3] or element[1], element[4].strip()
    children = list(_ELEMENT.finditer(inner)) if inner.startswith("<") else []
    if children and all(child[1].endswith(("invoke", "function")) for child in children):
        return [action for child in children for action in _tagged(child)]
    if children:
        return [Action(name, {child[2] or child[3] or child[1]: child[4].strip("\r\n") for child in children})]
    is_shell = not _SHELL_TOOLS.isdisjoint(key_words(name))
    return [_from_json(inner) or Action(name, {"command" if is_shell else "input": inner})]


def _from_json(text: str) -> Action | None:
    fields = parse_arguments(text) or {}
    name = next((fields[key] for key in ("name", "tool", "action") if isinstance(fields.get(key), str)), None)
    arguments = next((value for value in fields.values() if isinstance(value, dict)), fields)
    return Action(name[:NAME_CHARS], _masked(arguments)) if name else None


def _masked(value: Any, depth: int = 0) -> Any:
    """Mask decoded arguments. JSON escapes can hide a secret or a NUL from the masking of the posted text."""
    if isinstance(value, str):
        return scrub(storable(value))
    if not isinstance(value, dict | list):
        return value
    if depth == DEEPEST:
        return "…"
    if isinstance(value, list):
        return [_masked(item, depth + 1) for item in value[:MOST_LEAVES]]
    return {storable(key): _masked(item, depth + 1) for key, item in islice(value.items(), MOST_LEAVES)}
