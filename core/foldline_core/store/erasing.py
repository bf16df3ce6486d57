"""Erasing one turn: its message, and all that was made from it, in the session and in its branches."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, RowMapping, Table, delete, func, or_, select, tuple_, update

from foldline_core.language.everyday import everyday_terms
from foldline_core.language.secrets import secrets_in
from foldline_core.language.terms import terms
from foldline_core.language.tokens import counter
from foldline_core.language.values import find_values
from foldline_core.memory.erasure import Trace
from foldline_core.memory.render import whole_text
from foldline_core.messages.conversion import read_message
from foldline_core.messages.erasure import fingerprint, is_erased, placeholder
from foldline_core.messages.intake import ending_of, measure
from foldline_core.messages.view import Message
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.search.chunks import hash_terms, written_parts
from foldline_core.store import branches, erasures, graph, inserts, jobs, search, sessions, tables, turns, user_notes
from foldline_core.store.prompts import Replacement
from foldline_core.store.sessions import Session
from foldline_core.store.turns import Original

PAGE_ROWS = 50
DISTINCTIVE_CHARS = 12
# These bound the search for other turns that repeat an erased value.
MOST_VALUES = 20
MOST_REPEATS = 100


class Erased(NamedTuple):
    pins: list[str]
    """The ids of the caller's pins that were removed, because they held the turn's words."""
    repeated_in: list[int]
    """Other turns that have one of its secrets or identifiers."""
    wakes: list[Wake]


def erase(connection: Connection, session: Session, seq: int) -> Erased:
    """Erase the turn. Call `sessions.lock_out_workers` first. Raises NotFoundError if there is no such turn."""
    pk, original = session.pk, turns.original(connection, session, seq)
    message = _message(original)
    if is_erased(message):
        return Erased([], [], [])
    trace = _trace(connection, pk, original, telling=_telling_terms(connection, pk, original))
    new = _replace_turn(connection, session, pk, original)
    removed_pins = _clean_derived_rows(connection, pk, trace)
    _clean_long_term(connection, pk, trace)
    connection.execute(delete(tables.folds).where(tables.folds.c.session == pk, tables.folds.c.at_seq >= seq))
    (end,) = turns.outline(connection, pk, session.last_seq, session.last_seq)
    session = sessions.end_folds(
        connection,
        pk,
        epoch=session.epoch + 1,
        total_tokens=end.total_tokens,
        ending=ending_of(new, original.kind) if seq == session.last_seq else session.ending,
        last_erased=max(session.last_erased, seq),
        erased_at=session.last_seq,
        consolidated_through=min(session.consolidated_through, trace.group.start - 1),
    )
    # A message that says nothing of its own, such as "yes", may well be sent again in another place.
    if (trace.telling and len(_text(message)) >= DISTINCTIVE_CHARS) or seq <= session.prompt_turns:
        erasures.record(connection, pk, erasures.ANYWHERE, original.message)
    if seq <= session.prompt_turns:
        # The prompts that were replaced may hold the words in another form, and only previews need them.
        replaced = (tables.prompts.c.session == pk, tables.prompts.c.number < session.prompt)
        connection.execute(delete(tables.prompts).where(*replaced))
        _clean_prompt(connection, session, owner=session)
    for branch in branches.stored(connection, pk, lock=True):
        session = _clean_branch(connection, session, branch, original, trace)
    return Erased(removed_pins, _repeats(connection, pk, seq, message), jobs.owe(connection, pk, JobKind.INDEX))


def _message(original: Original) -> Message:
    return read_message(original.message, original.format)


def _text(message: Message) -> str:
    return "\n".join([message.name, *written_parts(message.parts)])


def _telling_terms(connection: Connection, pk: int, original: Original) -> frozenset[str]:
    """Return the turn's terms that are not everyday words, and that the search index has for no other turn."""
    rare = list(set(terms(_text(_message(original)))) - everyday_terms())
    hashes = hash_terms(rare)
    elsewhere = search.indexed_among(connection, pk, hashes, except_seq=original.seq)
    return frozenset(term for term, hashed in zip(rare, hashes.tolist(), strict=True) if hashed not in elsewhere)


def _trace(connection: Connection, pk: int, original: Original, telling: frozenset[str]) -> Trace:
    seq, message = original.seq, _message(original)
    following = turns.next_opening(connection, pk, seq) or sessions.reread(connection, pk).last_seq + 1
    group = range(turns.group_start(connection, pk, seq), following)
    is_output = original.kind == "output" or bool(message.results)
    text = _text(message)
    return Trace(seq, group, is_output, frozenset(terms(text)), telling, frozenset(secrets_in(text)))


def _replace_turn(connection: Connection, session: Session, pk: int, original: Original) -> Message:
    """Put the placeholder in the place of a turn of `pk`, which is the session or a holder, and return it."""
    seq, table = original.seq, tables.turns
    new = read_message(placeholder(_message(original)), original.format)
    tokenizer = session.policy.tokenizer
    measured = measure(new, seq, counter(tokenizer))
    row = {"body": msgspec.json.encode(new.raw).decode(), "clip": measured.clip, "tokens": measured.tokens}
    connection.execute(
        update(table).where(table.c.session == pk, table.c.seq == seq).values(tokenizer=tokenizer, lasting=False, **row)
    )
    totals = table.c.total_tokens + (measured.tokens - original.tokens)
    connection.execute(update(table).where(table.c.session == pk, table.c.seq >= seq).values(total_tokens=totals))
    for derived in (tables.digests, tables.chunks):
        connection.execute(delete(derived).where(derived.c.session == pk, derived.c.seq == seq))
    erasures.record(connection, session.pk, seq, original.message)
    return new


def _clean_branch(
    connection: Connection, session: Session, branch: branches.Branch, erased: Original, trace: Trace
) -> Session:
    """Clean what the branch made from the erased turn, and erase those of its own turns that repeat it."""
    known, telling, repeats = fingerprint(erased.message), set(trace.telling), []
    for turn in turns.all_originals(connection, branch.holder, branch.first_seq):
        text = _text(_message(turn))
        if (turn.seq == erased.seq and fingerprint(turn.message) == known) or trace.is_repeated_by(text):
            repeats.append(turn)
        else:
            telling.difference_update(terms(text))
    if branch.first_seq > erased.seq:
        _clean_derived_rows(connection, branch.holder, replace(trace, telling=frozenset(telling)))
    for turn in repeats:
        own_trace = _trace(connection, branch.holder, turn, frozenset(telling))
        _replace_turn(connection, session, branch.holder, turn)
        _clean_derived_rows(connection, branch.holder, own_trace)
    _clean_prompt(connection, session, owner=sessions.reread(connection, branch.holder))
    last_erased = max([session.last_erased, *(turn.seq for turn in repeats)])
    return sessions.change(connection, session.pk, last_erased=last_erased)


def _clean_prompt(connection: Connection, session: Session, *, owner: Session) -> None:
    """Erase the session's recorded messages from the current prompt of `owner`, which is itself or a holder."""
    table = tables.prompts

    def cleaned(row: RowMapping) -> dict[str, Any]:
        prompt = Replacement(row.messages, row.format, row.reposted)
        return {"messages": erasures.applied_to_prompt(connection, session, prompt).messages}

    _rewrite(connection, table, owner.pk, table.c.number == owner.prompt, cleaned)


def _clean_derived_rows(connection: Connection, pk: int, trace: Trace) -> list[str]:
    """Clean the rows that were written after the turn was read. Returns the ids of the pins that this removes."""
    seq = trace.group.start
    versions, facts, audits = tables.versions, tables.facts, tables.audits
    topics, spans, pins = tables.topics, tables.audited_spans, tables.pins

    def version(row: RowMapping) -> dict[str, Any]:
        memory = trace.clean_memory(row.memory)
        reasons = {"reasons": tuple(map(trace.clean_sentence, row.reasons))}
        return reasons if memory == row.memory else {**reasons, "memory": memory, "text": whole_text(memory)}

    def fact_history(row: RowMapping) -> dict[str, Any]:
        return {name: trace.clean_facts(row[name]) for name in ("learned", "retracted")}

    def audit(row: RowMapping) -> dict[str, Any]:
        return {"findings": tuple(map(trace.clean_finding, row.findings))}

    def topic(row: RowMapping) -> dict[str, Any]:
        return {"title": trace.clean_title(row.title, row.first, row.seen_through)}

    def pin(row: RowMapping) -> dict[str, Any]:
        is_told = row.at_seq >= trace.seq and trace.is_told_by(row.text, row.key or "")
        is_from_turn = row.seq == trace.seq or is_told or trace.is_repeated_by(row.text)
        return {"text": "", "key": None, "removed": True} if is_from_turn else {}

    later_versions = select(versions.c.number).where(versions.c.session == pk, versions.c.at_seq >= seq)
    _rewrite(connection, versions, pk, versions.c.at_seq >= seq, version)
    _rewrite(connection, facts, pk, facts.c.version.in_(later_versions), fact_history)
    _rewrite(connection, audits, pk, audits.c.through_seq >= seq, audit)
    _rewrite(connection, topics, pk, topics.c.seen_through >= seq, topic)
    _rewrite(connection, spans, pk, spans.c.last >= seq, lambda row: {"span": trace.clean_span(row.span)})
    _clean_corrections(connection, pk, trace)
    removed = _rewrite(connection, pins, pk, ~pins.c.removed, pin)
    return [f"p{number}" for _, number in removed]


def _clean_long_term(connection: Connection, pk: int, trace: Trace) -> None:
    """Take the turn out of its user's notes and graph, and out of every context that has recalled from its session."""
    notes = (note for note, _ in user_notes.of_session(connection, pk))
    told = [note.id for note in notes if not trace.keeps(note.item.note) or trace.is_told_by(note.text)]
    user_notes.remove(connection, pk, told)
    stated = graph.of_session(connection, pk)
    graph.remove(connection, pk, [key for fact, key in stated.items() if not trace.clean_facts([fact])])
    inserts.call_in(connection, pk)


def _clean_corrections(connection: Connection, pk: int, trace: Trace) -> None:
    table = tables.corrections
    for id, correction in connection.execute(select(*table.c["item", "correction"]).where(table.c.session == pk)).all():
        cleaned = trace.clean_correction(correction)
        own = (table.c.session == pk, table.c.item == id)
        if cleaned is None:
            connection.execute(delete(table).where(*own))
        elif cleaned != correction:
            connection.execute(update(table).where(*own).values(correction=cleaned))


def _rewrite(
    connection: Connection,
    table: Table,
    pk: int,
    within: ColumnElement[bool],
    change: Callable[[RowMapping], dict[str, Any]],
) -> list[tuple[Any, ...]]:
    """Give each chosen row the columns that `change` returns for it. Returns the keys of the rows that changed."""
    changed = []
    for row in _rows(connection, table, pk, within):
        values = {name: value for name, value in change(row).items() if value != row[name]}
        if values:
            changed.append(key := tuple(row[column.name] for column in table.primary_key))
            connection.execute(update(table).where(tuple_(*table.primary_key) == key).values(values))
    return changed


def _rows(connection: Connection, table: Table, pk: int, within: ColumnElement[bool]) -> Iterator[RowMapping]:
    query = select(table).where(table.c.session == pk, within).execution_options(yield_per=PAGE_ROWS)
    yield from connection.execute(query).mappings()


def _repeats(connection: Connection, pk: int, seq: int, message: Message) -> list[int]:
    text, table = _text(message), tables.turns
    # An identifier with no digit is most often the name of a field or a tool.
    identifiers = (
        value.text for value in find_values(text) if value.kind == "id" and any(map(str.isdigit, value.text))
    )
    values = list(dict.fromkeys([*sorted(secrets_in(text)), *identifiers]))[:MOST_VALUES]
    if not values:
        return []
    # The bodies are JSON, so each value is looked for as JSON spells it.
    found = or_(*(func.strpos(table.c.body, msgspec.json.encode(value).decode()[1:-1]) > 0 for value in values))
    query = (
        select(table.c.seq)
        .where(table.c.session == pk, table.c.seq != seq, found)
        .order_by(table.c.seq)
        .limit(MOST_REPEATS)
    )
    return list(connection.scalars(query))
