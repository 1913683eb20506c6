"""mBART and NLLB keep their transformers class, and so their languages, when they are saved."""

import pytest
from transformers import AutoTokenizer

import tokwidget as tw
from format_checks import awkward_texts, make_folder, train_pieces
from resources import ROOT

STORED = ROOT / "tests" / "data" / "saved-mbart"


def test_the_stored_folder_opens(tmp_path):
    """Never write this folder again: it stands for those that users have saved."""
    tok = tw.load(STORED)
    assert tok.encode("all the bells").ids == [25, 8, 4, 5, 7, 6, 9, 2]
    auto = AutoTokenizer.from_pretrained(tok.save(tmp_path))
    assert auto(text_target="a").input_ids[0] == tok.token_to_id("fr_XX")


@pytest.mark.parametrize(
    ("kind", "model", "codes"),
    [
        ("MBart", "unigram", ["de_DE", "fr_XX", "ro_RO"]),
        ("MBart50", "unigram", ["de_DE", "fr_XX", "ro_RO"]),
        ("Nllb", "bpe", ["deu_Latn", "fra_Latn", "ron_Latn"]),
    ],
)
def test_the_languages_stay(kind, model, codes, tmp_path):
    settings = {"tokenizer_class": f"{kind}Tokenizer", "src_lang": codes[0], "tgt_lang": codes[1]}
    if kind == "Nllb":
        settings["additional_special_tokens"] = codes
    source = make_folder(tmp_path / "old", tokenizer_config=settings)
    (source / "sentencepiece.bpe.model").write_bytes(train_pieces(model_type=model))
    before = AutoTokenizer.from_pretrained(source)
    pruned = tw.prune(source, ["a lamp"])
    for number, tok in enumerate([tw.load(source), tw.load(before), tw.edit(pruned, add=["zz"])]):
        auto = AutoTokenizer.from_pretrained(folder := tok.save(tmp_path / str(number)))
        again = tw.load(folder)
        assert (type(auto), len(auto)) == (type(before), len(tok))
        for text in awkward_texts(["zz", codes[2]], 20):
            assert auto(text).input_ids == again.encode(text).ids == tok.encode(text).ids, text
        assert tok.token_to_id(codes[1]) in auto(text_target="a lamp").input_ids
        auto.src_lang = codes[2]
        assert tok.token_to_id(codes[2]) in auto("a lamp").input_ids


def test_a_stage_that_the_class_would_undo_is_refused(tmp_path):
    with pytest.raises(tw.TokwidgetError, match=r"MBart50Tokenizer.*other ids.*`tgt_lang`"):
        tw.edit(STORED, normalizer={"type": "Lowercase"}).save(tmp_path / "new")
    assert not list(tmp_path.iterdir())
