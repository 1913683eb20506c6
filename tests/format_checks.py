"""Texts for the format tests, and comparisons with each format's reference."""

import csv
import functools
import io
import json
import random
import shutil

import resources

_FRAGMENTS = (
    *"abcxyzABCMKT019.,!?'-_|#<>()[]\"",
    *(" ", " ", " ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "\u2028", "\u200b", "\u200d"),
    *("the", "Hello", "don't", "it's", "I'LL", " do not", "``", "''", "12345", "ACGT", "C(=O)"),
    *("é", "e\u0301", "İ", "ß", "ΟΣ", "ﬁ", "½", "²", "…", "¨", "€", "\u00ad", "\ufffd", "\x7f"),
    *("你好", "ｶﾞ", "한글", "\u1112\u1161\u11ab", "कुत्ता", "مرحبا", "ไทย", "pho\u031b\u0309"),
    *("🙂", "👩\u200d👩\u200d👧", "🇫🇷", "𐐷", "▁", "Ġ", "##", "</w>", "<0x41>", "a" * 120),
)


def awkward_texts(tokens=(), count=150):
    """Seeded mixtures of troublesome characters and the given added tokens."""
    rng = random.Random(3)
    tokens = sorted(tokens)
    fragments = [*_FRAGMENTS, *2 * rng.sample(tokens, min(len(tokens), 8))]
    mixtures = ["".join(rng.choices(fragments, k=rng.randint(1, 14))) for _ in range(count)]
    return ["", " ", "a", " a  b ", *mixtures]


@functools.cache
def natural_texts():
    """Articles in every language of udhr.csv, and pieces of each corpus."""
    with resources.shared("corpora/udhr.csv").open(encoding="utf-8", newline="") as file:
        articles = [row["text"] for row in csv.DictReader(file)]
    corpora = [resources.corpus(name) for name in ("english", "code", "multilingual")]
    pieces = [text[:1000] for texts in corpora for text in texts[:: len(texts) // 8]]
    return (*articles[::15], *pieces)


def train_pieces(**options):
    """The bytes of a small SentencePiece model."""
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(awkward_texts(count=100)),
        model_writer=model,
        vocab_size=420,
        hard_vocab_limit=False,
        character_coverage=0.98,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def make_folder(folder, copied=(), **contents):
    """Copies files into `folder`, and writes each keyword as a JSON file."""
    folder.mkdir(exist_ok=True)
    for path in copied:
        shutil.copyfile(path, folder / path.name)
    for stem, content in contents.items():
        (folder / f"{stem}.json").write_text(json.dumps(content), encoding="utf-8")
    return folder


def assert_decodes_alike(tok, reference, ids, skips=(False, True)):
    for skip in skips:
        expected = reference.decode(ids, skip_special_tokens=skip)
        assert tok.decode(ids, skip_special_tokens=skip) == expected, ids


def assert_like_transformers(tok, reference, texts, *, offsets=True, skips=(False, True)):
    for text in texts:
        expected = reference(text, return_offsets_mapping=reference.is_fast)
        encoding = tok.encode(text)
        assert encoding.ids == expected["input_ids"], text
        if reference.is_fast:
            assert encoding.tokens == expected.tokens(), text
            assert not offsets or encoding.offsets == expected["offset_mapping"], text
        else:
            assert tok.encode(text, add_special_tokens=False).tokens == reference.tokenize(text)
        assert_decodes_alike(tok, reference, encoding.ids, skips)
    expected = reference("A B", "C D", return_token_type_ids=True)
    pair = tok.encode("A B", "C D")
    assert pair.ids == expected["input_ids"]
    assert not reference.is_fast or pair.type_ids == expected["token_type_ids"]
