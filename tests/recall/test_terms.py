import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldline_core.language.terms import MAX_TERM_CHARS, terms
from foldline_core.search.embedding import DIMENSIONS, embed


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("She was running late", "runs"),
        ("Edit src/app/main.py now", "main.py"),
        ("call getUserId()", "user"),
        ("max_retry_count = 3", "retries"),
        ("Order #W2378156.", "w2378156"),
        ("Marta’s café", "marta cafe"),
        ("我想去北京的故宫", "故宫"),
        ("电话是０１０-８５００", "010-8500"),
        ("東京タワーに行きたい", "タワー"),
        ("ПРИВЕТ, мир", "привет"),
        ("नमस्ते दुनिया", "दुनिया"),
    ],
)
def test_a_text_holds_the_terms_that_people_would_look_for(text, query):
    assert terms(query)
    assert set(terms(query)) <= set(terms(text))


def test_stop_words_and_their_contractions_are_no_terms():
    assert terms("I don't, and they've not; it's what we can't do. 是的") == []


@given(st.text(st.characters()))
def test_terms_are_short_clean_words(text):
    for term in terms(text):
        assert 0 < len(term) <= MAX_TERM_CHARS
        assert not set(term) & set(" \n\x00'\"\\")
        assert term.encode()


def test_embeddings_are_unit_rows_that_keep_meaning():
    dog, puppy, invoice, empty, odd = vectors = embed(["my dog", "a puppy", "the invoice", " \n", "a\ufffd\x00"])
    assert (vectors.shape, vectors.dtype) == ((5, DIMENSIONS), np.float32)
    assert np.linalg.norm([dog, odd], axis=1) == pytest.approx(1)
    assert not empty.any()
    assert dog @ puppy > dog @ invoice + 0.2
    assert embed([]).shape == (0, DIMENSIONS)
