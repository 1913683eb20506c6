"""What transformers 4 and 5, or sentence-transformers, apply over a tokenizer.json is applied."""

import json

import pytest
from transformers import AutoTokenizer

import resources
import tokwidget as tw
from format_checks import make_folder
from overruled_folders import CASES, TEXTS
from tiny_configs import config, wordlevel

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.parametrize("case", CASES)
def test_an_option_is_applied_and_saved(case, tmp_path):
    content, settings = CASES[case]
    tok = tw.load(make_folder(tmp_path, tokenizer=content, tokenizer_config=settings))

    def results(each):
        return [(ids := each.encode(text).ids, each.decode(ids)) for text in TEXTS]

    assert results(tok) != results(tw.load(content))
    assert results(tw.load(tok.save(tmp_path / "saved"))) == results(tok)
    for folder in (tmp_path, tmp_path / "saved"):
        auto = AutoTokenizer.from_pretrained(folder)
        found = [(ids := auto(text).input_ids, auto.decode(ids, True)) for text in TEXTS]
        assert found == results(tok)


def test_the_models_limit_wins_over_stored_truncation(tmp_path):
    content = config(wordlevel(["[UNK]"]), pre_tokenizer={"type": "Whitespace"})
    content["truncation"] = {"max_length": 2, "strategy": "LongestFirst", "stride": 0}
    make_folder(tmp_path, tokenizer=content, tokenizer_config={"model_max_length": 3})
    expected = AutoTokenizer.from_pretrained(tmp_path)("a " * 9, truncation=True).input_ids
    assert tw.load(tmp_path).encode("a " * 9, truncation=True).ids == expected == [0] * 3


def test_an_embedding_model_has_its_own_limit(tmp_path):
    """Its files say 128, 256 and 512, and sentence-transformers uses 256."""
    resources.hub(MINILM)
    tok = tw.load(MINILM)
    assert (tok.model_max_length, len(tok.encode("a " * 900, truncation=True).ids)) == (256, 256)
    assert AutoTokenizer.from_pretrained(tok.save(tmp_path)).model_max_length == 256
    assert len(tw.load(tmp_path).encode("a " * 900, truncation=True).ids) == 256


def test_an_embedding_model_lower_cases_if_its_config_says_so(tmp_path):
    content = config(wordlevel(["[UNK]", "a"]))
    make_folder(tmp_path, tokenizer=content, sentence_bert_config={"do_lower_case": True})
    assert tw.load(tmp_path).encode("A").ids == [1]
    assert tw.load(tmp_path, as_transformers=True).encode("A").ids == [0]


def test_no_name_or_note_holds_a_path(tmp_path):
    folder = tmp_path / "private" / "model"
    folder.parent.mkdir()
    listed = {"added_tokens_decoder": {"1": {"content": "<x>"}, "900": {"content": "<y>"}}}
    content, settings = CASES["roles"]
    make_folder(folder, tokenizer=content, tokenizer_config=settings | listed)
    live = AutoTokenizer.from_pretrained(folder)
    for source in (folder, str(folder / "tokenizer.json"), live):
        tok = tw.edit(source, add=["zz"])
        assert "private" not in json.dumps([tok.name, tok.notes, list(tw.audit(tok).detail)])
