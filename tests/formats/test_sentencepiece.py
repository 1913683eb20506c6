import warnings

import pytest
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import resources
import tokwidget as tw
from format_checks import awkward_texts, make_folder, natural_texts, train_pieces
from tokwidget.spec import Unigram
from tokwidget.tokenizer import internals


def assert_like_sentencepiece(tok, reference, texts, *, offsets=True):
    for text in texts:
        actual, expected = tok.encode(text), reference.encode(text)
        if actual.ids == expected:
            assert actual.tokens == reference.encode(text, out_type=str), text
            # A listed difference: the offsets next to a character that the rules delete.
            if offsets and "\x7f" not in text:
                assert actual.offsets == reference.encode_as_offset_mapping(text)["offsets"], text
        else:
            # Unigram paths of equal score, such as `a aa` and `aa a`.
            assert isinstance(internals(tok).spec.model, Unigram), text
            assert sorted(actual.ids) == sorted(expected), text
        assert tok.decode(expected) == reference.decode(expected), text
    assert tok.vocab_size == reference.vocab_size()


@pytest.mark.parametrize("path", ["mistral-v0.3/tokenizer.model", "xlnet/spiece.model"])
def test_published_model(path):
    path = resources.shared(f"tokenizers/{path}")
    reference = sentencepiece.SentencePieceProcessor(model_file=str(path))
    texts = [*natural_texts(), *awkward_texts(["<s>", "<unk>", "<eop>", "[REFERENCE_DOC_1]"])]
    assert_like_sentencepiece(tw.load(path), reference, texts)


@pytest.mark.parametrize("model_type", ["unigram", "bpe", "char"])
@pytest.mark.parametrize(
    "options",
    [
        {"user_defined_symbols": ["ﬁ", "…", "[X]", "ｶﾞ", "\n"], "control_symbols": ["<c>"]},
        {"normalization_rule_name": "nmt_nfkc_cf", "user_defined_symbols": ["[X]", "[Xy"]},
        {"byte_fallback": True, "remove_extra_whitespaces": False, "split_by_whitespace": False},
        {"normalization_rule_name": "identity", "add_dummy_prefix": False},
        {"treat_whitespace_as_suffix": True},
    ],
    ids=["symbols", "case-folding", "bytes", "identity", "suffix"],
)
def test_trained_model(model_type, options, tmp_path):
    model = train_pieces(model_type=model_type, **options)
    (tmp_path / "any-name.model").write_bytes(model)
    reference = sentencepiece.SentencePieceProcessor(model_proto=model)
    texts = awkward_texts(["[X]", "[Xy", "<c>", "<unk>"])
    if "treat_whitespace_as_suffix" in options:
        # A listed difference: text that is deleted altogether gets no suffix.
        texts = [text for text in texts if reference.normalize(text) != "▁"]
    # A listed difference: offsets with a suffix.
    offsets = "treat_whitespace_as_suffix" not in options
    assert_like_sentencepiece(tw.load(tmp_path), reference, texts, offsets=offsets)
    assert tw.load(reference).encode("the end").ids == reference.encode("the end")


def test_unsupported_class_is_refused_but_its_file_loads(tmp_path):
    model = resources.shared("tokenizers/xlnet/spiece.model")
    make_folder(tmp_path, [model], tokenizer_config={"tokenizer_class": "PegasusTokenizer"})
    with pytest.raises(tw.TokwidgetError, match="PegasusTokenizer"):
        tw.load(tmp_path)
    assert tw.load(tmp_path / model.name).encode("the").tokens == ["▁the"]


@pytest.mark.parametrize("size", [3, 1000, 400_001])
def test_truncated_model(size, tmp_path):
    path = tmp_path / "spiece.model"
    path.write_bytes(resources.shared("tokenizers/xlnet/spiece.model").read_bytes()[:size])
    with pytest.raises(tw.TokwidgetError, match="truncated"):
        tw.load(path)


def test_denormalization_rules_apply_also_after_saving(tmp_path):
    (rules := tmp_path / "rules.tsv").write_text("61\t41\n65 20 74\t2D\n62\t\n")
    reference = sentencepiece.SentencePieceProcessor(
        model_proto=train_pieces(model_type="bpe", denormalization_rule_tsv=str(rules))
    )
    tok = tw.load(reference)
    assert tok.decode(tok.encode("a be the").ids) == "A -he"
    assert_like_sentencepiece(tok, reference, awkward_texts(count=30))
    with warnings.catch_warnings(action="ignore"):
        assert tw.load(tok.save(tmp_path)).decode(reference.encode("a")) == "A"


def test_an_unused_piece_is_refused_only_if_merges_reach_it(tmp_path):
    proto = ModelProto.FromString(train_pieces(model_type="bpe"))
    proto.pieces.add(piece="[spare]", type="UNUSED")
    reference = sentencepiece.SentencePieceProcessor(model_proto=proto.SerializeToString())
    assert_like_sentencepiece(tw.load(reference), reference, awkward_texts(["[spare]"], 30))

    piece = proto.pieces[5]
    piece.type = piece.UNUSED
    (path := tmp_path / "tokenizer.model").write_bytes(proto.SerializeToString())
    for source in (path, tmp_path, sentencepiece.SentencePieceProcessor(str(path))):
        with pytest.raises(tw.TokwidgetError, match=r"unused pieces.*as_transformers=True"):
            tw.load(source)
    assert tw.load(tmp_path, as_transformers=True).encode("the").ids
    # Saved folders hold plain added tokens in this way.
    listed = {"5": {"content": piece.piece, "single_word": True}}
    make_folder(tmp_path, tokenizer_config={"added_tokens_decoder": listed})
    assert tw.load(tmp_path).token_to_id(piece.piece) == 5
