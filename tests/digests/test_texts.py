import pytest

from foldline_core.digests.make import make_digest
from foldline_core.digests.outputs import looks_like_output
from foldline_core.messages.view import Call
from tests.digests.results import (
    ALL,
    CODE,
    DIFF,
    JAVA_TRACE,
    LISTING,
    LOG,
    PROSE,
    PYTEST,
    SEARCH,
    TRACEBACK,
    fitted,
)


def test_a_log_gives_each_kind_of_line_once_with_its_count():
    heading, *lines = fitted(LOG, 400).splitlines()
    assert heading == "[turn 41 shortened: log, 1000 lines of 5 kinds, 1 error]"
    assert sorted(int(line.partition("×")[0]) for line in lines) == [1, 1, 1, 248, 749]
    assert "1× ERROR Deadlock on table invoices, rolled back [2025-03-01 09:03:32]" in lines


def test_a_log_gives_errors_first():
    digest = fitted(LOG, 45)
    assert "Deadlock" in digest
    assert "Served" not in digest


def test_different_exceptions_are_different_kinds_and_different_files_are_not():
    errors = ("java.io.IOException", "java.lang.NullPointerException")
    lines = [f"10:00:0{i} ERROR {name}.csv skipped after {errors[i % 2]}" for i, name in enumerate("abcdefgh")]
    assert make_digest("\n".join(lines)).headline == "log, 8 lines of 2 kinds, 8 errors"


@pytest.mark.parametrize(
    ("text", "what", "where"),
    [
        (TRACEBACK, "KeyError: 'PT'", 'File "/srv/shop/tax.py", line 88'),
        (JAVA_TRACE, "pool is closed", "Pool.java:52"),
        (PYTEST, "assert 9 == 10", "tests/test_tax.py::test_rounding"),
    ],
    ids=["python", "java", "pytest"],
)
def test_a_failure_says_what_and_where(text, what, where):
    digest = fitted(text, 100)
    assert what in digest
    assert where in digest


def test_the_stub_of_a_test_run_has_its_exit_code_and_verdict():
    wrapped = f"<returncode>1</returncode>\n<output>\n{PYTEST}\n</output>"
    assert fitted(wrapped, 0) == "[turn 41 left out: exit code 1, 1 failed, 150 passed in 2.10s]"


def test_one_long_line_does_not_keep_the_short_ones_out():
    text = "WARNING: " + " ".join(f"x{i}" for i in range(60)) + "\n" + "Copied a file.\n" * 3 + "All 3 are in place."
    assert "All 3 are in place." in fitted(text, 70)


def test_a_diff_names_every_file_and_spends_little_on_generated_ones():
    digest = fitted(DIFF, 130)
    for line in ("uv.lock (+300 -1)", "db/schema.sql (+4 -1)", "+line 3 of db/schema.sql"):
        assert line in digest


def test_code_keeps_its_signatures_with_their_line_numbers():
    digest = fitted(CODE, 110, call=Call("1", "read_file", '{"path": "cart.py"}'))
    for line in ("import math", "3: def subtotal(", "34: def shipping_fee(", "65: def refund("):
        assert line in digest


def test_a_part_of_a_file_is_given_no_line_numbers_that_it_did_not_have():
    assert "\ndef refund(" in fitted(CODE, 110, call=Call("1", "shell", '{"command": "tail -n 95 cart.py"}'))


def test_a_listing_names_each_folder_and_the_file_asked_about():
    digest = fitted(LISTING, 100, request="Invoices show the wrong total.")
    for part in ("241 paths", "/srv/shop/web/invoice.py", "api/ (80)", "jobs/ (80)"):
        assert part in digest


def test_a_recursive_listing_keeps_names_with_their_folders():
    text = "\n\n".join(f"./{top}:\n" + "\n".join(f"{top}_{i}.py" for i in range(40)) for top in ("api", "web"))
    assert "./web/ (40): web_0.py" in fitted(text, 80)


def test_a_search_names_each_file_and_prefers_definitions():
    digest = fitted(SEARCH, 70)
    assert "src/cart.py (89):" in digest
    assert "src/tax.py (1):\n 7:def rate(country):" in digest


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (PROSE, "Can my dog stay?", "Dogs may stay for a deposit of 40 euros."),
        (f"<html><script>var dog = 1</script><body><p>{PROSE}</p></body>", "Can my dog stay?", "deposit of 40 euros"),
        (
            "".join("宠物入住需付押金两百元。" if i == 70 else f"第{i}层的大厅有历史展览。" for i in range(120)),
            "可以带宠物吗？",
            "押金两百元",
        ),
    ],
    ids=["english", "page", "chinese"],
)
def test_other_text_keeps_the_passage_that_was_asked_about(text, question, answer):
    assert answer not in fitted(text, 80)
    assert answer in fitted(text, 80, request=question)
    assert "var dog" not in fitted(text, 800, request=question)


@pytest.mark.parametrize("kind", ALL)
def test_line_ends_and_terminal_colours_change_nothing(kind):
    as_printed = "\x1b[32m" + ALL[kind].replace("\n", "\x1b[0m\r\n") + "\r\n"
    assert fitted(as_printed, 60) == fitted(ALL[kind], 60)


@pytest.mark.parametrize(
    "text",
    [
        "<returncode>0</returncode>\n<output>\nok\n</output>",
        '<tool_response>\n{"a": 1}\n</tool_response>',
        "Observation: 3 rows",
        "Exit code: 2\nno such file",
        "工具返回：成功",
        '[{"id": 1}]',
        TRACEBACK,
    ],
    ids=lambda text: text[:16],
)
def test_output_is_known_in_a_user_message(text):
    assert looks_like_output(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Observations from my trip were mixed.",
        "Output the list as JSON.",
        '{"task": "Fix the login page"}',
        "<output>42</output>\nWhy is this wrong?",
        f"{TRACEBACK}\n\nWhat does this mean?",
    ],
    ids=lambda text: text[:16],
)
def test_a_person_who_quotes_output_is_still_asking(text):
    assert not looks_like_output(text)
