import pytest

import tokwidget as tw
from resources import hub
from tiny_configs import (
    BYTE_LEVEL,
    METASPACE,
    WHITESPACE,
    added,
    bpe,
    config,
    unigram,
    wordlevel,
    wordpiece,
)
from tokwidget.analysis.diff import overlap


def pairs(a, b):
    both = tw.diff(a, b).dropna()
    return dict(zip(both.token_a, both.token_b, strict=True))


def test_gpt2_to_roberta():
    a, b = tw.load(hub("openai-community/gpt2")), tw.load(hub("FacebookAI/roberta-base"))
    frame = tw.diff(a, b)
    assert list(frame.columns) == ["text", "token_a", "token_b", "id_a", "id_b", "status"]
    assert frame.status.value_counts().to_dict() == {"remapped": 50_255, "added": 8, "same": 2}
    assert tw.diff(b, a).status.value_counts()["removed"] == 8
    assert overlap(a, b) == overlap(b, a) == 50_257


def test_tokens_match_by_meaning():
    byte_level = config(bpe(["the", "Ġthe", "Ã©"]), pre_tokenizer=BYTE_LEVEL)
    pieces = config(unigram([("▁the", -1), ("é", -1), ("the", -1)], None), pre_tokenizer=METASPACE)
    bert = config(wordpiece(["[UNK]", "the", "##the", "é", "##é"]))
    words = config(wordlevel(["[UNK]", "the"]), pre_tokenizer=WHITESPACE)
    assert pairs(byte_level, pieces) == {"the": "the", "Ġthe": "▁the", "Ã©": "é"}
    assert pairs(byte_level, bert) == {"the": "##the", "Ġthe": "the", "Ã©": "##é"}
    assert pairs(byte_level, words) == {"Ġthe": "the"}


def test_fallback_bytes_match_only_each_other():
    fallback = config(bpe(["<0x41>", "<0xE0>", "A"], byte_fallback=True))
    assert pairs(fallback, config(bpe(["A", "à"]), pre_tokenizer=BYTE_LEVEL)) == {"A": "A"}
    assert pairs(fallback, config(bpe(["<0xE0>"], byte_fallback=True))) == {"<0xE0>": "<0xE0>"}


def test_an_extended_copy_differs_by_its_new_tokens():
    model = wordpiece(["[UNK]", "[unused0]", "##ing"])
    extra = [added(1, "[unused0]", special=True), added(3, "ing", special=True)]
    frame = tw.diff(config(model), config(model, added_tokens=extra))
    assert frame.status.tolist() == ["same", "same", "same", "added"]
    assert frame.token_b.iloc[-1] == "ing"
    assert frame[["token_a", "id_a"]].iloc[-1].isna().all()


def test_of_two_tokens_with_one_meaning_the_like_one_is_matched():
    a = config(bpe(["x", "ĠĠ"]), pre_tokenizer=BYTE_LEVEL)
    b = config(bpe(["ĠĠ"]), pre_tokenizer=BYTE_LEVEL, added_tokens=[added(1, "  ")])
    assert pairs(a, b) == {"ĠĠ": "ĠĠ"}


@pytest.mark.parametrize("name", tw.SAMPLES)
def test_a_tokenizer_is_the_same_as_itself(name):
    assert tw.diff(name, name).status.tolist() == ["same"] * tw.load(name).vocab_size
