"""Tiny tokenizers, each with the answer of `tokenizers` for one text."""

import json

import pytest

import tokwidget as tw
from resources import ROOT

# The reference trims a real letter off the span in place of the space that it inserted itself.
TRUE_OFFSETS = {
    "trim-eats-first-letter": [(0, 2), (3, 4)],
    "trim-after-added-token": [(0, 0), (0, 3), (3, 5), (0, 0)],
}


def cases(file):
    lines = (ROOT / "tests" / "data" / file).read_text(encoding="utf-8").strip().split("\n")
    return [pytest.param(case, id=case["name"]) for case in map(json.loads, lines)]


def encode(case):
    tok = tw.load(case["tokenizer"])
    return tok, tok.encode(case["text"], case.get("pair"), truncation=True, padding=True)


@pytest.mark.parametrize("case", cases("format-1.jsonl"))
def test_format_1(case):
    tok, encoding = encode(case)
    assert encoding.ids == case["ids"]
    assert encoding.tokens == case["tokens"]
    assert encoding.type_ids == case["type_ids"]
    if case["offsets"] is not None:
        assert encoding.offsets == TRUE_OFFSETS.get(case["name"], [*map(tuple, case["offsets"])])
    assert tok.decode(encoding.ids, skip_special_tokens=False) == case["decoded"]

    texts = [case["text"], "", case["text"]]
    expected = [tok.encode(text).ids for text in texts]
    assert [ids.tolist() for ids in tok.encode_batch(texts)] == expected
    assert tok.count(texts).tolist() == [len(ids) for ids in expected]


@pytest.mark.parametrize("case", cases("format-2.jsonl"))
def test_format_2(case):
    assert encode(case)[1].ids == case["ids"]
