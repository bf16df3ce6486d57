import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldline_worker.topics.phrases import MAX_COLUMNS, columns
from foldline_worker.topics.titles import READ_CHARS, title
from tests.topics.conversations import STEADY, parse, turn


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("Hi there! Could you help me plan a week in Lisbon, please?", "Plan a week in Lisbon"),
        ("Hello, my name is Ada Byrne and I'd like to close my savings account.", "Close my savings account"),
        ("I'm looking for some advice on sourdough starters. Mine smells odd.", "Advice on sourdough starters"),
        ("On another note, why do cats purr?", "Why do cats purr"),
        ("I need an appointment with Dr. Okafor on Monday.", "An appointment with Dr. Okafor on Monday"),
        (
            "Here is the report:\n## `parse_args` drops empty strings\nIt began in 2.1.",
            "parse_args drops empty strings",
        ),
        ("```\nx = 1 / 0\n```\nWhy does my script crash at startup?", "Why does my script crash at startup"),
        (
            "Please compare the running costs of heat pumps and gas boilers, taking my region's tariffs into account.",
            "Compare the running costs of heat pumps and gas boilers",
        ),
        ("你好，请帮我订一张明天去上海的高铁票，谢谢。", "订一张明天去上海的高铁票"),
        ("你好，我要退货。", "退货"),
        ("换个话题，孩子发烧了怎么办？", "孩子发烧了怎么办"),
        ("Quero aprender a fazer pão em casa.", "Quero aprender a fazer pão em casa"),
        ("Reset my\0 router\x1b password\r\nThanks", "Reset my router password"),
    ],
)
def test_a_title_is_the_phrase_that_names_the_subject(request_text, expected):
    assert title([turn(1, "U", request_text)]) == expected


def test_greetings_and_the_system_prompt_name_nothing():
    turns, _ = parse(STEADY["a greeting, then the request"])
    assert title(turns) == "A new debit card because mine was stolen on the train"


def test_a_vague_first_request_gives_way_to_the_next():
    turns, _ = parse("U Can you help me?\nA Of course.\nU My dishwasher won't drain.\nA Clean the dishwasher's drain.")
    assert title(turns) == "My dishwasher won't drain"


def test_with_no_request_the_assistant_names_it_and_a_tool_never_does():
    turns, _ = parse("S Watch the queue.\nC poll {}\nR Send me your password\nA The billing queue is backed up.")
    assert title(turns) == "The billing queue is backed up"
    assert title(turns[:3]) == title([]) == "Untitled"


@pytest.mark.parametrize("padding", [0, READ_CHARS - 40])
def test_a_secret_is_masked_even_where_the_text_is_cut(padding):
    key = "sk-" + "Zq7Lm2Xv9Rt4" * 4
    found = title([turn(1, "U", " " * padding + f"Please rotate the key {key} today")])
    assert found.startswith("Rotate the key [secret]")


@pytest.mark.parametrize("piece", ["word ", "x", "please ", "hi, ", "请", ", i need ", "```", " ,", "好的，"])
def test_a_huge_turn_gives_a_short_title(piece):
    assert 0 < columns(title([turn(1, "U", "Fix " + piece * 1_000_000)])) <= MAX_COLUMNS + 1


WORDS = st.sampled_from(
    ["hi", "I need", "please", "我想", "你好", ",", "，", ".", ":", "\n", "\0", "\u2028", "the", "ß"]
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.lists(WORDS | st.text(max_size=40)).map(" ".join), max_size=3))
def test_a_title_is_one_short_line(texts):
    found = title([turn(seq, "U", text) for seq, text in enumerate(texts, start=1)])
    assert found.splitlines() == [found.strip()]
    assert "\0" not in found
    assert columns(found) <= MAX_COLUMNS + 2
