import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldline_core.errors import InvalidError
from foldline_core.search.excerpts import read_excerpt

LOG = "".join(f"line {n}\n" for n in range(1, 101))


def all_pages(text, **options):
    pages = [read_excerpt(text, **options)]
    while pages[-1].more:
        pages.append(read_excerpt(text, page=len(pages) + 1, **options))
    assert all(len(page.text) <= options["page_chars"] for page in pages)
    return "".join(page.text for page in pages)


@given(st.text("ab\n\r\x00猫", max_size=200), st.integers(5, 50))
def test_pages_join_up_to_the_text(text, size):
    assert all_pages(text, page_chars=size) == text


def test_a_line_range_is_inclusive_and_may_run_past_the_end():
    assert read_excerpt(LOG, from_line=3, to_line=4).text == "line 3\nline 4\n"
    assert read_excerpt(LOG, from_line=100, to_line=10**9).text == "line 100\n"


@given(st.lists(st.sampled_from(["", "hay", "a Needle.", "needle. needle."]), min_size=1), st.integers(0, 3))
def test_a_keyword_gives_what_grep_gives(lines, around):
    matching = [n for n, line in enumerate(lines, 1) if "eedle" in line]
    shown = [n for n in range(1, len(lines) + 1) if any(abs(n - hit) <= around for hit in matching)]
    expected = ""
    for n in shown:
        expected += "--\n" * (n != shown[0] and n - 1 not in shown)
        expected += f"{n}{':' if n in matching else '-'}{lines[n - 1]}\n"
    assert all_pages("\n".join(lines) + "\n", keyword="NEEDLE.", around=around, page_chars=30) == expected


def test_a_keyword_within_a_range_keeps_the_line_numbers():
    excerpt = read_excerpt(LOG, keyword="line 5", from_line=58, around=0)
    assert (excerpt.text, excerpt.matches) == ("58:line 58\n59:line 59\n", 2)


def test_a_keyword_in_one_long_line_of_json_gives_its_surroundings():
    text = json.dumps([{"id": n, "city": "哈尔滨" if n == 7_000 else "Oslo"} for n in range(10_000)])
    excerpt = read_excerpt(text, keyword="哈尔滨")
    assert '"id": 7000' in excerpt.text
    assert (excerpt.matches, excerpt.more) == (1, False)
    assert len(excerpt.text) < 500


@pytest.mark.parametrize(
    ("options", "detail"),
    [({"page": 2}, "last page is 1"), ({"from_line": 101}, "line 100"), ({"from_line": 5, "to_line": 4}, "to_line")],
)
def test_a_range_outside_the_text_says_where_it_ends(options, detail):
    with pytest.raises(InvalidError, match=detail):
        read_excerpt(LOG, **options)
