import base64
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import pytest
import tiktoken
from tiktoken_ext import openai_public

from foldline_core.language import tokens
from foldline_core.language.tokens import count_lines, counter
from foldline_core.messages.conversion import read_message
from foldline_core.messages.costs import message_tokens
from tests.formats.samples import assistant, text, tool

VOCABULARIES = ("o200k_base", "cl100k_base")
NOISE = b"".join(hashlib.sha256(bytes([n])).digest() for n in range(20))
SAMPLES = {
    "English": "I'd like to move my flight to Friday evening, if there's still a window seat and it doesn't cost more.",
    "German": "Ich möchte meinen Flug auf Freitagabend verschieben, falls noch ein Fensterplatz verfügbar ist.",
    "Russian": "Я хотел бы перенести свой рейс на вечер пятницы, если ещё осталось место у окна.",
    "Chinese": "如果还有靠窗的座位，而且不用加钱，我想把航班改到星期五晚上。",
    "Japanese": "窓側の席がまだ空いていれば、フライトを金曜日の夜に変更したいです。",
    "Korean": "창가 자리가 아직 남아 있다면 항공편을 금요일 저녁으로 바꾸고 싶습니다.",
    "Arabic": "أود تغيير رحلتي إلى مساء الجمعة إذا كان هناك مقعد بجانب النافذة.",
    "Hindi": "अगर खिड़की वाली सीट अभी खाली है तो मैं अपनी उड़ान शुक्रवार शाम को करना चाहता हूँ।",
    "emoji": "🛫🪟👩‍👩‍👧🎉",
    "code": "def total(rows):\n    return sum(row['price'] * 1.2 for row in rows if row.get('id'))\n\n",
    "JSON": json.dumps([{"id": f"ORD-{n}", "total": n * 7.5} for n in range(9)], indent=2),
    "hex": NOISE.hex(),
    "base64": base64.b64encode(NOISE).decode(),
}


@pytest.mark.parametrize("name", VOCABULARIES)
def test_the_shipped_vocabulary_and_pattern_are_tiktokens_own(name, monkeypatch):
    shipped = files("foldline_core.language").joinpath("vocabularies", f"{name}.tiktoken").read_bytes()
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda url, expected_hash: expected_hash)
    definition = getattr(openai_public, name)()
    assert hashlib.sha256(shipped).hexdigest() == definition["mergeable_ranks"]
    assert tokens._SPLITS[name] == definition["pat_str"]
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, shipped.splitlines())}
    theirs = tiktoken.Encoding(**definition | {"mergeable_ranks": ranks})
    assert list(map(counter(name), SAMPLES.values())) == [len(theirs.encode(sample)) for sample in SAMPLES.values()]


@pytest.mark.parametrize("name", [*VOCABULARIES, "estimate"])
def test_odd_text_is_ordinary_text(name):
    count = counter(name)
    assert count("") == 0
    assert count("<|endoftext|>") > 3
    assert count("\x00") == 1
    assert 1_000 < count(" " * 1_000_000) < 100_000


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_errs_high_but_not_wildly(kind):
    real = max(counter(name)(SAMPLES[kind]) for name in VOCABULARIES)
    assert real <= counter("estimate")(SAMPLES[kind]) <= 2 * real


def test_threads_share_one_load(monkeypatch):
    monkeypatch.setattr(tokens, "_counters", {})
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(counter, ["cl100k_base"] * 4))) == 1


def test_sealed_reasoning_is_charged_by_its_length():
    def cost(signature):
        thinking = {"type": "thinking", "thinking": "", "signature": signature}
        return message_tokens(read_message(assistant([thinking]), "anthropic"), counter())

    assert cost("EqMB" * 2_500) - cost("") == 2_000


def test_blocks_that_are_read_as_one_text_cost_what_they_do_apart():
    assert message_tokens(read_message(tool("a", [text("\n")] * 40), "openai"), counter()) >= 3 + 40


@pytest.mark.parametrize("tokenizer", ["o200k_base", "cl100k_base"])
def test_counting_a_memory_by_its_lines_gives_the_count_of_the_whole(tokenizer):
    count, lines = counter(tokenizer), "#1 user: See.\n/usr/bin\n\n  and 北京。\n#2 (a)\n \n's 42\n" * 300
    assert count_lines(lines * 3, count) == 3 * count(lines)
