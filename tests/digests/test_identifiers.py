import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldline_core.language.values import find_identifiers, identifier_kind, identifiers_in

KINDS = {
    "id": [
        "#W123456",
        "ZFA04Y",
        "JIRA-123",
        "credit_card_4421",
        "9f86d08",
        "4900990404",
        "bob@shop.example",
        "v1.2.3",
        "550e8400-e29b-41d4-a716-446655440000",
        "10.0.0.1",
        "+1-555-123-4567",
    ],
    "path": [
        "src/app/main.py",
        "README.md",
        "/etc/hosts",
        "~/notes",
        "C:\\Users\\ana\\a.txt",
        "https://a.example/b?c=1",
    ],
    "amount": ["$1,299.50", "€1.299,50", "12,50 €", "30 EUR", "30 usd", "USD 30", "40 dollars", "￥88.5", "300元"],
    "date": [
        "2024-05-03",
        "2024-05-03T10:00:00Z",
        "2024/5/3",
        "5/3/24",
        "03.05.2024",
        "May 3rd, 2024",
        "MAY 7",
        "3 march",
        "3rd of June",
        "2024年5月3日",
    ],
}
CASES = [(value, kind) for kind, values in KINDS.items() for value in values]


@pytest.mark.parametrize(("value", "kind"), CASES)
def test_a_value_is_found_whole_wherever_it_stands(value, kind):
    assert identifier_kind(value) == kind
    for frame in ("It is {}.", "({}), then", '"{}"', "**{}**", "这是{}，对吗", "one\r\n{}\r\n"):
        assert identifiers_in(frame.format(value)) == [value]


@pytest.mark.parametrize(
    "text",
    [
        "a well-known 4-piece set, 50ft long, 500ml, 16GB, 1080p",
        "the 3rd time in the 1990s, for 10-15 days, 24/7, and/or 1/2",
        "PLEASE use Node.js, e.g. in the U.S.",
        "about 20000 people, and 3 may come",
        "A1" * 200,
    ],
    ids=lambda text: text[:12],
)
def test_ordinary_words_and_measures_are_no_identifiers(text):
    assert identifiers_in(text) == []


@given(st.lists(st.sampled_from([value for value, _ in CASES]) | st.text(max_size=4)).map("".join))
def test_every_identifier_stands_in_the_text_where_it_is_said_to(text):
    for found in find_identifiers(text):
        assert found.text
        assert text.startswith(found.text, found.start)
