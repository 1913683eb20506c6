"""Seeded random pipelines and awkward texts, against `tokenizers`.

TOKWIDGET_LONG_TESTS=1 runs a hundred times as many.
"""

import contextlib
import os
import random

import pytest

from pipeline_comparison import NoAnswer, asking_the_reference, compare
from random_pipelines import charsmap, random_case, random_edits
from tiny_configs import BYTE_LEVEL, METASPACE, bpe, config, wordlevel

ROUNDS = 400 if os.environ.get("TOKWIDGET_LONG_TESTS") else 4
PIPELINES_PER_ROUND = 100


@pytest.mark.parametrize("first", range(0, ROUNDS * PIPELINES_PER_ROUND, PIPELINES_PER_ROUND))
def test_random_pipelines(first):
    # Of twelve encodings per pipeline; the reference has no answer for the rest.
    assert compare_round(first, lambda rng, texts: None) > 8 * PIPELINES_PER_ROUND


@pytest.mark.parametrize("first", range(0, ROUNDS * PIPELINES_PER_ROUND, 4 * PIPELINES_PER_ROUND))
def test_random_edits(first):
    assert compare_round(first, random_edits) > 7 * PIPELINES_PER_ROUND


def compare_round(first, make_edits):
    compared = 0
    for seed in range(first, first + PIPELINES_PER_ROUND):
        with contextlib.suppress(NoAnswer):
            with asking_the_reference():
                pipeline, texts = random_case(rng := random.Random(seed))
            edits = make_edits(rng, texts)
            if pipeline["truncation"]:
                pipeline["truncation"]["stride"] = rng.choice([0, 0, 1, 2])
            try:
                compared += compare(pipeline, texts, edits)
            except AssertionError as error:
                error.add_note(f"seed {seed}: {pipeline}, with the edits {edits}")
                raise
    return compared


def characters(*known):
    return bpe(["[UNK]", *known], unk_token="[UNK]")


def test_the_first_prefix_follows_a_precompiled_deletion():
    pipeline = config(
        characters("▁", "1"),
        normalizer={"type": "Precompiled", "precompiled_charsmap": charsmap()},
        pre_tokenizer=METASPACE | {"prepend_scheme": "first"},
    )
    assert compare(pipeline, ["\x011"])


def test_no_token_is_first_for_trimming_after_bert_processing():
    bert = {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 0]}
    trim = BYTE_LEVEL | {"add_prefix_space": True, "trim_offsets": True}
    pipeline = config(
        characters(" "),
        pre_tokenizer={"type": "CharDelimiterSplit", "delimiter": "a"},
        post_processor={"type": "Sequence", "processors": [bert, trim]},
    )
    assert compare(pipeline, ["a "])


def test_a_mark_that_composes_with_inserted_text_is_not_lost():
    normalizers = [{"type": "Prepend", "prepend": "Ab"}, {"type": "NFKC"}]
    pipeline = config(
        wordlevel(["[UNK]", "A", "ḃ"]),
        normalizer={"type": "Sequence", "normalizers": normalizers},
        pre_tokenizer={"type": "FixedLength", "length": 1},
    )
    assert compare(pipeline, ["\u0307"])


def test_a_replacement_that_ends_in_inserted_text_loses_nothing():
    normalizers = [
        {"type": "Replace", "pattern": {"Regex": "(?=.)"}, "content": "b"},
        {"type": "Replace", "pattern": {"String": "ab"}, "content": "b"},
    ]
    pipeline = config(
        characters("b", "<"), normalizer={"type": "Sequence", "normalizers": normalizers}
    )
    assert compare(pipeline, ["a<"])
