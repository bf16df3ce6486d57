"""Parses a shell command just far enough to tell whether it only reads, and which files it may write."""

import re
from typing import NamedTuple

from foldline_core.language.values import find_values

READ_CHARS = 20_000

_HEREDOC = re.compile(r"""<<-? ?["']?(\w+)["']?([^\n]*)\n(.*?)(?:^[ \t]*\1[ \t]*$|\Z)""", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_IMPORT = re.compile(r"^\s*(?:import|from) .*", re.MULTILINE)
_SEPARATOR = re.compile(r"&&|\|\||[|;\n]")
_READS = re.compile(
    r"(?:xargs (?:-\S+ )*)?(?:cd|ls|cat|nl|head|tail|sed|awk|grep|egrep|rg|find|echo|printf|pwd|wc|tree|which|file|stat"
    r"|sort|uniq|cut|diff|jq|true)(?: |$)|git (?:--no-pager )?(?:diff|status|log|show|grep|blame|ls-files)\b|#"
)
_WRITES = re.compile(
    r"(?<![\d&>=-])>>? ?(?!/dev/|&)[\w./~$'\"]|\b(?:sed|perl) (?:-\w+ )*-\w*i|\bfind .* -(?:delete|exec)\b"
    r"|(?:^|[|;&\n] ?|sudo )(?:tee|touch|mv|cp|rm|mkdir|chmod|ln|patch|apply_patch"
    r"|git (?:apply|commit|add|mv|rm|push))\b"
)
_UNDOES = re.compile(r"\bgit (?:checkout(?! -b)|restore|reset|revert|stash|clean)\b|\bpatch (?:\S+ )*-R\b")


class Script(NamedTuple):
    command: str
    """The command without the text of its here-documents."""
    body: str
    """The text of the here-documents."""
    paths: list[str]
    only_reads: bool
    writes: bool
    undoes: bool


def read_script(script: str) -> Script:
    script = script.strip()
    body = "\n".join(found[3] for found in _HEREDOC.finditer(script))[:READ_CHARS]
    command = _HEREDOC.sub(r"<<\1\2", script)[:READ_CHARS]
    named = _IMPORT.sub("", f"{command}\n{body}")
    bare = _QUOTED.sub("''", command)
    undoes = bool(_UNDOES.search(bare))
    writes = undoes or bool(_WRITES.search(bare))
    only_reads = not writes and all(_READS.match(part.strip()) for part in _SEPARATOR.split(bare) if part.strip())
    paths = [found.text for found in find_values(named) if found.kind == "path"]
    return Script(command, body, list(dict.fromkeys(paths)), only_reads, writes, undoes)
