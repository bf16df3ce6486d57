"""Turns an export into examples for fine-tuning a chat model."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from foldline_cli.files.json_files import JsonFile
from foldline_core.language.echoes import mask_echoes
from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import LOCAL, Fact, Memory, Note
from foldline_core.messages import intake
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import GroupEnding
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile
from foldline_core.runtime.settings import Settings
from foldline_core.transfer.checks import read_record
from foldline_core.transfer.records import AuditRecord, Header, Record, TurnRecord, VersionRecord
from foldline_worker.jobs.index import digests_of
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.model.pairs import Step, pairs_of


def examples(export: JsonFile, settings: Settings, author: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each example with the author of its version.

    Only active versions are used, so none comes from a version that was held, rejected or repaired.
    """
    turns: list[Turn] = []
    ending: GroupEnding = ""
    policy, head, refuted = Policy(), Memory(), _refuted(export)
    versions = (record for record in _records(export) if isinstance(record, VersionRecord))
    forgotten = list({each for version in versions for each in version.memory.forgotten})
    for record in _records(export):
        match record:
            case Header():
                policy = Policy.model_validate(record.policy)
            case TurnRecord():
                (posted,) = intake.accept([record.message], record.format)
                tokens = message_tokens(posted.message, counter(policy.tokenizer))
                opens, ending = intake.opens_group(ending, posted.message, posted.kind), posted.ending
                turns.append(Turn(record.seq, posted.kind, posted.message, tokens, posted.created_at, opens=opens))
            case VersionRecord(status="active"):
                if author in (None, record.author):
                    brief = Brief(policy, find_profile(policy.profile, settings.profiles_dir))
                    if record.author == LOCAL:
                        span = _digested(turns, head.through_seq, record.through_seq)
                    else:
                        span = _digested(turns, head.read_through, record.memory.read_through)
                    step = Step(head, span, record.memory, record.author, record.learned, refuted)
                    for prompt, answer in pairs_of(step, brief, settings.fast_window):
                        said = {"system": prompt.system, "user": prompt.user, "assistant": answer}
                        messages = [{"role": r, "content": mask_echoes(text, forgotten)} for r, text in said.items()]
                        yield record.author, {"messages": messages}
                head = record.memory


def _records(export: JsonFile) -> Iterator[Record]:
    return (read_record(value, number) for number, (_, value) in enumerate(export, 1))


def _refuted(export: JsonFile) -> set[Note | Fact]:
    """Return the notes and facts that audits found to be wrong."""
    audits = (record for record in _records(export) if isinstance(record, AuditRecord))
    findings = (finding for audit in audits for finding in audit.findings)
    return {wrong for finding in findings for wrong in (finding.remove_note, finding.remove_fact) if wrong}


def _digested(turns: list[Turn], after: int, through: int) -> list[Turn]:
    """Return the turns in a range with their digests. The request before the range is needed to focus them."""
    request = next((turns[i : i + 1] for i in reversed(range(after)) if turns[i].kind == "request"), [])
    made = dict(digests_of([*request, *turns[after:through]], after + 1))
    return [replace(turn, digests=made.get(turn.seq, {})) for turn in turns[after:through]]
