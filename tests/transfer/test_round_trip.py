from copy import deepcopy
from typing import get_args, get_type_hints

from foldline_core.store import exporting, versions
from foldline_core.store.tables import metadata
from foldline_core.transfer.records import VersionRecord
from tests import talk
from tests.transfer.exports import V1, exported, fixture, send


def test_a_file_of_the_first_format_opens_and_comes_back_the_same(foldline, session):
    result = foldline.cli("import", V1, "--session", session.id)
    assert result.stdout == f"Session {session.id} holds the export: 8 turns, summary version 2.\n"
    state = session.settle()
    assert (state["held"], state["indexed_through"], state["last_error"]) == (3, 8, None)
    assert state["policy"]["user"] == "mina"
    header, *rest = fixture()
    # What format 1 kept in a record of its own is now a field of the memory.
    (stopgap,) = (record for record in rest if record["type"] == "stopgap")
    rest = deepcopy([record for record in rest if record is not stopgap])
    next(record for record in rest if record.get("status") == "held")["memory"]["unread_from"] = stopgap["first"]
    rest[-1]["records"] -= 1
    assert exported(session) == [header | {"id": session.id, "foldline_export": 2}, *rest]

    assert [pin["text"] for pin in session.get("/pins")["pins"]] == ["Pay with the blue card."]
    assert session.context()["messages"][0]["content"] == "You book ferries. Today is 2 March."
    assert session.get("/search", q="seats")["hits"][0]["seq"] == 7
    assert session.request("POST", "/summaries/3/approve").is_success
    assert session.post([talk.assistant("At nine.")])["last_seq"] == 9


def test_a_copy_is_served_the_same_context(foldline, session, tmp_path):
    session.put(budget=1500, anchors={"tier": "gold"})
    odd = talk.user("NUL \0, a line \u2028 break and 中文", pin=True, created_at="2026-01-05T10:00:00+09:00")
    session.post([talk.system("Be brief."), odd, *talk.chat(20), *talk.tool_steps(6, size=40), *talk.chat(3, seed=1)])
    session.post([], system="Be very brief.")
    assert session.compact()["version"]

    file, copy = tmp_path / "session.jsonl", foldline.session()
    assert foldline.cli("export", session.id, "-o", file).returncode == 0
    assert file.stat().st_mode & 0o077 == 0
    # As Windows PowerShell saves a command's output.
    file.write_text(file.read_text(encoding="utf-8"), encoding="utf-16", newline="\r\n")
    assert foldline.cli("import", file, "--session", copy.id).returncode == 0
    copy.settle()

    for route in ("/turns", "/summaries", "/pins", "/topics", "/entities", "/audits"):
        assert copy.get(route) == session.get(route), route
    ours, theirs = (each.context(version="latest") for each in (copy, session))
    assert (ours["messages"], ours["coverage"]) == (theirs["messages"], theirs["coverage"])
    assert ours["version"]


def test_an_export_of_many_requests_goes_on_where_it_stopped(session):
    header, _, turn, *_ = fixture()
    turns = [turn | {"seq": seq, "message": talk.user(f"Line {seq}.")} for seq in range(1, 1101)]
    end = {"type": "end", "records": 1102, "topics_through": 1100, "audited_through": 0}
    whole = [header, *turns, end]
    assert send(session, whole[:600]).json() == {"records": 600, "done": False}
    state = session.get()
    assert (state["last_seq"], state["pending"], state["indexed_through"]) == (599, False, 0)

    assert send(session, whole[700:], start=701).json()["code"] == "sequence_gap"
    assert send(session, whole[:1000]).json() == {"records": 1000, "done": False}
    for _ in range(2):
        assert send(session, whole[1000:], start=1001).json() == {"records": 1102, "done": True}
    assert exported(session)[1:1101] == turns
    session.request("DELETE")


def test_an_import_never_overwrites(foldline, session):
    session.post(talk.chat(1))
    assert send(session, fixture()).json()["code"] == "session_exists"
    assert session.get()["last_seq"] == 2

    imported = foldline.session()
    assert send(imported, fixture()).is_success
    imported.post([talk.assistant("At nine.")])
    assert send(imported, fixture()).json()["done"]
    assert send(imported, fixture(), file="another").json()["code"] == "session_exists"
    assert imported.get()["last_seq"] == 9


def test_an_unfinished_import_gives_way_to_another_file_unless_it_was_written_to(foldline, session):
    assert send(session, fixture()[:4]).is_success
    assert send(session, fixture(), file="mended").json()["done"]

    used = foldline.session()
    assert send(used, fixture()[:3]).is_success
    used.post([talk.assistant("Meanwhile.")])
    for file in ("f", "mended"):
        assert send(used, fixture(), file=file).json()["code"] == "session_exists"
    assert used.get("/turns")["turns"][-1]["message"] == talk.assistant("Meanwhile.")


def test_a_failed_export_leaves_the_old_file(foldline, session, tmp_path):
    file = tmp_path / "backup.jsonl"
    file.write_text("yesterday")
    result = foldline.cli("export", session.id, "-o", file)
    assert (result.returncode, "session_not_found" in result.stderr) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday"]


def test_whatever_hangs_from_a_session_is_exported_or_known_to_start_anew():
    anew = {"chunks", "digests", "folds", "imports", "jobs", "readings", "receipts", "session_spend"}
    anew |= {"branches", "proxy_links", "inserts", "loans", "user_notes", "statements"}
    carried = {table.name for table in exporting.RECORD_TABLES.values()} | {"turns", "facts"}
    assert {name for name, table in metadata.tables.items() if "session" in table.c} == carried | anew
    worked_out = {"session", "serious"}
    for shape, table in exporting.RECORD_TABLES.items():
        key = {column.name for column in table.primary_key}
        assert set(table.c.keys()) - key - worked_out <= set(shape.__struct_fields__), table.name
    assert get_args(get_type_hints(VersionRecord)["kind"]) == get_args(versions.VersionKind)
