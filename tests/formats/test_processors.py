import itertools
import json

import pytest
import tokenizers

import tokwidget as tw

TRIM = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True}


@pytest.mark.parametrize("kind", ["BertProcessing", "RobertaProcessing"])
@pytest.mark.parametrize("order", [1, -1], ids=["trim last", "trim first"])
def test_trimming_sees_the_tokens_that_were_added_before_it(kind, order):
    options = {"trim_offsets": False, "add_prefix_space": False} if "Roberta" in kind else {}
    template = {"type": kind, "cls": ["<", 0], "sep": [">", 1], **options}
    config = {
        "normalizer": {"type": "Replace", "pattern": {"String": "x"}, "content": ""},
        "post_processor": {"type": "Sequence", "processors": [template, TRIM][::order]},
        "model": {"type": "WordLevel", "vocab": {"<": 0, ">": 1, " a": 2}, "unk_token": "<"},
    }
    tok, reference = tw.load(config), tokenizers.Tokenizer.from_str(json.dumps(config))
    for text, pair, special in itertools.product([" a", "x a"], [None, "x a"], [True, False]):
        expected = reference.encode(text, pair, add_special_tokens=special)
        assert tok.encode(text, pair, add_special_tokens=special).offsets == expected.offsets
