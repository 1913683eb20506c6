"""Whole corpora through the bulk path, against `tokenizers`.

That is fifty times slower, so it checks a spread of the documents, or all of them with
TOKWIDGET_LONG_TESTS=1. The word cache still fills, grows and is shared as for the whole.
"""

import os

import numpy as np
import pytest
import tokenizers

import tokwidget as tw
from resources import corpus, hub, shared

STEP = 1 if os.environ.get("TOKWIDGET_LONG_TESTS") else 23
FOLDERS = {
    "gpt2": lambda: hub("openai-community/gpt2"),
    "bert": lambda: hub("google-bert/bert-base-uncased"),
    "qwen3": lambda: shared("tokenizers/qwen3"),
}


@pytest.mark.parametrize("name", FOLDERS)
def test_all_three_corpora_give_the_same_ids(name):
    path = str(FOLDERS[name]() / "tokenizer.json")
    tok, oracle = tw.load(path), tokenizers.Tokenizer.from_file(path)
    for texts in map(corpus, ["english", "code", "multilingual"]):
        encoded = tok.encode_batch(texts)
        expected = oracle.encode_batch_fast(texts[::STEP])
        for text, ids, encoding in zip(texts[::STEP], encoded[::STEP], expected, strict=True):
            assert np.array_equal(ids, encoding.ids), text
        assert tok.count(texts).tolist() == [len(ids) for ids in encoded]
