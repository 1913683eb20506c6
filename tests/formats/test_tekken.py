"""Tekken files and objects against `mistral-common`, which also carries the real files."""

import functools
import json
import re
from pathlib import Path

import pytest

import tokwidget as tw
from format_checks import awkward_texts, make_folder, natural_texts

mistral_common = pytest.importorskip("mistral_common")
from mistral_common.tokens.tokenizers.base import SpecialTokenPolicy  # noqa: E402
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer  # noqa: E402
from mistral_common.tokens.tokenizers.tekken import Tekkenizer  # noqa: E402

REAL = Path(mistral_common.__file__).parent / "data" / "tekken_240911.json"
pytestmark = pytest.mark.xdist_group("tekken")


@functools.cache
def small_text():
    content = json.loads(REAL.read_bytes())
    content["vocab"] = content["vocab"][:3000]
    content["config"] |= {"default_vocab_size": 2500, "default_num_special_tokens": 60}
    return json.dumps(content)


def small(version="v3"):
    content = json.loads(small_text())
    content["config"]["version"] = version
    if version not in ("v3", "v7"):
        del content["image"]
        names = [entry["token_str"].value for entry in Tekkenizer.DEPRECATED_SPECIAL_TOKENS]
        content["special_tokens"] = [
            {"rank": rank, "token_str": name, "is_control": True}
            for rank, name in enumerate([*names, "[ARGS]", "[CALL_ID]", "[THINK]", "[/THINK]"])
        ]
    return content


def assert_like_mistral(tok, reference, texts):
    assert len(tok) == reference.n_words
    specials = range(reference.num_special_tokens)
    assert list(map(tok.id_to_token, specials)) == list(map(reference.id_to_piece, specials))
    for text, bulk in zip(texts, tok.encode_batch(texts), strict=True):
        ids = reference.encode(text, bos=True, eos=False)
        assert tok.encode(text).ids == bulk.tolist() == ids, text
        assert tok.decode(ids) == reference.decode(ids) == text
        kept = reference.decode([*ids, 3, 25], SpecialTokenPolicy.KEEP)
        assert tok.decode([*ids, 3, 25], skip_special_tokens=False) == kept


def test_a_real_file():
    tok = tw.load(REAL)
    texts = [*awkward_texts(["<s>", "[INST]", "<SPECIAL_99>"]), *natural_texts()]
    assert_like_mistral(tok, Tekkenizer.from_file(REAL), texts)
    encoding = tok.encode("Hi, café")
    assert encoding.offsets == [(0, 0), (0, 2), (2, 3), (3, 8)]
    assert tok.special_tokens == {"unk": "<unk>", "bos": "<s>", "eos": "</s>", "pad": "<pad>"}


@pytest.mark.parametrize("version", ["v3", "v13"])
def test_a_folder_a_parsed_file_and_live_objects(tmp_path, version):
    config = {"tokenizer_class": "LlamaTokenizer", "chat_template": "hi", "model_max_length": 7}
    folder = make_folder(tmp_path, tekken=small(version), tokenizer_config=config)
    wrapped = MistralTokenizer.from_file(folder / "tekken.json")
    reference = wrapped.instruct_tokenizer.tokenizer
    backend = pytest.importorskip("transformers").MistralCommonBackend(folder / "tekken.json")
    for source in (folder, small(version), wrapped, wrapped.instruct_tokenizer, reference, backend):
        assert_like_mistral(tw.load(source), reference, awkward_texts(["[INST]"], 15))
    assert tw.load(backend).encode("a [INST]").ids == backend.encode("a [INST]")
    assert (tw.load(folder).chat_template, tw.load(folder).model_max_length) == ("hi", 7)


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda c: c["vocab"].pop(300), "needs the next rank"),
        (lambda c: c["vocab"][300].update(token_bytes="a!"), "token_bytes in base64"),
        (lambda c: c["vocab"][300].update(token_bytes="YQ=="), "occurs twice"),
        (lambda c: c["config"].update(default_vocab_size=9000), "asks for 8,940 of 3,000"),
        (lambda c: c["config"].update(default_num_special_tokens=10**7), "must be from 20 to"),
        (lambda c: c["config"].update(version="v13"), "special_tokens is missing"),
        (lambda c: c["config"].pop("pattern"), "config.pattern is missing"),
    ],
)
def test_damage_is_named(tmp_path, damage, message):
    content = small()
    damage(content)
    with pytest.raises(tw.TokwidgetError, match=rf"tekken\.json: .*{re.escape(message)}"):
        tw.load(make_folder(tmp_path, tekken=content))
