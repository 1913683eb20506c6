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


@pytest.mark.parametrize("key", ["single", "pair"])
def test_a_template_that_would_drop_a_text_is_refused(key):
    a, b = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    stage = {"type": "TemplateProcessing", "single": [a], "pair": [a, b], "special_tokens": {}}
    stage[key].pop()
    with pytest.raises(tw.TokwidgetError, match="lacks sequence A"):
        tw.edit("numbers-bpe", post_processor=stage)
    content = tw.load("numbers-bpe").to_dict() | {"post_processor": stage}
    with pytest.raises(tw.TokwidgetError, match=r"lacks sequence A|pair"):
        tw.load(content).encode("one", "two")
