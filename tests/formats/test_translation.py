"""Folders of translation models against their transformers class, on the source side."""

import random

import pytest
import sentencepiece
import transformers

import tokwidget as tw
from format_checks import assert_like_transformers, awkward_texts, make_folder, train_pieces
from tokwidget.formats.classes.catalog import CODES, M2M100_CODES

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")

CODED = [
    ">>fr<< the",
    ">>fr<<the",
    " >>fr<< a",
    ">>xx<< a",
    "a</s>>>de<<>>fr<< b",
    ">> a <<",
    ">><<",
]


def numbered(folder, file, model_type, head, **config):
    """A vocab.json in an order of its own, which lacks some pieces and has some others."""
    model = train_pieces(model_type=model_type)
    cutter = sentencepiece.SentencePieceProcessor(model_proto=model)
    pieces = [cutter.id_to_piece(i) for i in range(3, len(cutter))]
    random.Random(5).shuffle(pieces)
    tokens = [*head, *pieces[20:], "ж", "жж", "▁foreign"]
    make_folder(folder, vocab={t: i for i, t in enumerate(tokens)}, tokenizer_config=config)
    (folder / file).write_bytes(model)
    return folder


def marian(folder, **config):
    head = ["</s>", "<unk>", ">>fr<<", ">>de<<", "<pad>"]
    numbered(folder, "source.spm", "unigram", head, **config)
    (folder / "target.spm").write_bytes(train_pieces(model_type="bpe"))
    return folder


def check(folder, **options):
    reference, tok = transformers.AutoTokenizer.from_pretrained(folder), tw.load(folder)
    texts = [*CODED, "ж a жж жжж", *awkward_texts(reference.get_added_vocab(), 60)]
    assert_like_transformers(tok, reference, texts, **options)
    expected = reference(texts).input_ids
    assert [list(ids) for ids in tok.encode_batch(texts)] == expected
    assert tok.count(texts).tolist() == list(map(len, expected))
    rng = random.Random(2)
    for _ in range(40):
        ids = rng.choices([*range(6), *tok.vocab().index[::9], *tok.vocab().index[-3:]], k=5)
        assert tok.decode(ids, skip_special_tokens=False) == reference.decode(ids), ids
    assert tw.load(reference).encode(texts[-1]).ids == expected[-1]
    return tok


@pytest.mark.parametrize("options", [{}, {"clean_up_tokenization_spaces": True}])
def test_marian(options, tmp_path):
    tok = check(marian(tmp_path, tokenizer_class="MarianTokenizer", **options))
    assert not tok.notes
    assert len(tok.encode("a " * 600, truncation=True).ids) == 512


def test_a_token_added_to_marian_is_found_inside_a_word(tmp_path):
    folder = marian(tmp_path, tokenizer_class="MarianTokenizer")
    reference = transformers.AutoTokenizer.from_pretrained(folder)
    reference.add_tokens(["<new>", "two words"])
    tok = tw.edit(folder, add=["<new>", "two words"])
    for text in ("a<new>b", "a <new> two words", "<new>"):
        assert tok.encode(text).ids == reference(text).input_ids


def test_a_target_column_is_refused_under_marian(tmp_path):
    folder = marian(tmp_path, tokenizer_class="MarianTokenizer", source_lang="en", target_lang="de")
    tok, rows = tw.load(folder), [{"translation": {"en": "a", "de": "b"}}]
    assert not tw.stats(tok, rows, column="translation.en").notes
    for corpus, options, name in (
        (rows, {"column": ["translation.en", "translation.de"]}, "translation.de"),
        ([{"lang": "en", "text": "a"}, {"lang": "de", "text": "b"}], {"by": "lang"}, "de"),
        ([{"target_text": "b"}], {}, "target_text"),
    ):
        with pytest.raises(tw.TokwidgetError, match=f"'{name}' seems to be the target"):
            tw.stats(tok, corpus, **options)
    target = sentencepiece.SentencePieceProcessor(str(folder / "target.spm"))
    assert tw.load(folder / "target.spm").encode("a lamp").tokens == target.encode(
        "a lamp", out_type=str
    )


@pytest.mark.parametrize("listed", [False, True])
def test_m2m100(listed, tmp_path):
    config = {"tokenizer_class": "M2M100Tokenizer", "src_lang": "fr"}
    if listed:
        config["additional_special_tokens"] = [f"__{code}__" for code in M2M100_CODES["m2m100"]]
    head = ["<s>", "<pad>", "</s>", "<unk>"]
    tok = check(numbered(tmp_path, "sentencepiece.bpe.model", "bpe", head, **config))
    assert tok.encode("a").tokens[0] == "__fr__"


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("MBart", {}),
        ("MBart", {"src_lang": "ro_RO", "additional_special_tokens": ["ro_RO"]}),
        ("MBart50", {"src_lang": "sl_SI"}),
        ("Nllb", {"src_lang": "fra_Latn", "additional_special_tokens": CODES["Nllb"]}),
        ("Nllb", {"legacy_behaviour": True, "additional_special_tokens": ["eng_Latn"]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fairseq_class(kind, options, tmp_path):
    make_folder(tmp_path, tokenizer_config={"tokenizer_class": f"{kind}Tokenizer", **options})
    pieces = train_pieces(model_type="bpe" if kind == "Nllb" else "unigram")
    (tmp_path / "sentencepiece.bpe.model").write_bytes(pieces)
    # The reference's offsets go wrong after a deletion at the start.
    tok = check(tmp_path, offsets=False)
    reference = transformers.AutoTokenizer.from_pretrained(tmp_path)
    for text in ("the  Hello ½ é", "你好 <mask> a"):
        assert (
            tok.encode(text).offsets == reference(text, return_offsets_mapping=True).offset_mapping
        )


def test_a_language_that_is_no_token_is_noted(tmp_path):
    make_folder(tmp_path, tokenizer_config={"tokenizer_class": "NllbTokenizer"})
    (tmp_path / "sentencepiece.bpe.model").write_bytes(train_pieces(model_type="bpe"))
    tok = tw.load(tmp_path)
    assert (
        tok.encode("a").ids == transformers.AutoTokenizer.from_pretrained(tmp_path)("a").input_ids
    )
    assert "'eng_Latn'" in tok.notes[0]


def test_marian_has_the_offsets_of_its_pieces(tmp_path):
    tok, alone = tw.load(marian(tmp_path)), tw.load(tmp_path / "source.spm")
    assert "MarianTokenizer" in tok.notes[0]
    for text in awkward_texts(count=30):
        assert tok.encode(text).offsets[:-1] == alone.encode(text).offsets, text
    assert tok.encode(">>fr<<a").offsets[0] == (0, 6)
    assert any("жжж" in finding for finding in tw.explain(tok, ">>fr<< a жжж").findings)


def test_source_spm_alone_says_whose_ids_it_gives(tmp_path):
    (tmp_path / "source.spm").write_bytes(train_pieces(model_type="unigram"))
    for source in (tmp_path, tmp_path / "source.spm"):
        assert "not the model's" in tw.load(source).notes[0]


def test_marian_without_its_pieces(tmp_path):
    (marian(tmp_path, tokenizer_class="MarianTokenizer") / "source.spm").unlink()
    with pytest.raises(tw.TokwidgetError, match=r"source\.spm"):
        tw.load(tmp_path)


def test_marian_with_two_vocabularies_does_not_decode(tmp_path):
    folder = marian(tmp_path, tokenizer_class="MarianTokenizer", separate_vocabs=True)
    make_folder(folder, target_vocab={"</s>": 0, "<unk>": 1, "<pad>": 2, "▁Lampe": 3})
    reference, tok = transformers.AutoTokenizer.from_pretrained(folder), tw.load(folder)
    assert tok.encode("a lamp").ids == reference("a lamp").input_ids
    assert reference.decode([3]) == "Lampe"
    for each in (tok, tw.load(reference), tw.edit(tok, add=["lamp"])):
        with pytest.raises(tw.TokwidgetError, match="target_vocab"):
            each.decode([3])
    assert str(tw.explain(tok, "a  lamp"))
