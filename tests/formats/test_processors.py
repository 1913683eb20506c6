import itertools
import json

import pytest
import tokenizers

import tokwidget as tw
from tokwidget import spec
from tokwidget.formats.fields import Fields
from tokwidget.formats.tokenizer_json import stages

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


@pytest.mark.parametrize("role", spec.STAGE_TYPES)
def test_each_row_of_the_table_of_stages_is_written_and_read_back(role):
    for kind, example in spec.STAGE_TYPES[role].items():
        content = stages.stage_content(example, role)
        assert (content["type"], stages.read_stage(Fields(content), role)) == (kind, example)


def test_the_steps_that_spell_added_tokens_in_bytes_are_read_as_one_decoder():
    decoders = (spec.Replace.literal("x", "y"), spec.ByteLevel(literal=frozenset(["café", "né"])))
    content = stages.decoder_content(spec.Spec("", spec.WordLevel({}, None), decoders=decoders))
    assert len(content["decoders"]) == 4
    assert stages.read_decoders(Fields({"decoder": content})) == decoders
