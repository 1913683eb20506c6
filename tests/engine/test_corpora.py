"""Whole corpora through the bulk path, against `tokenizers`."""

import numpy as np
import pytest
import tokenizers

import tokwidget as tw
from resources import corpus, hub, shared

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
        for start in range(0, len(texts), 500):
            expected = oracle.encode_batch_fast(texts[start : start + 500])
            for position, encoding in enumerate(expected, start):
                assert np.array_equal(encoded[position], encoding.ids), texts[position]
        assert tok.count(texts).tolist() == [len(ids) for ids in encoded]
