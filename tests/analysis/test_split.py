"""Every part fits when it is encoded alone, and ends at the best boundary."""

import json
import os
import random

import pandas as pd
import pyarrow as pa
import pytest
import regex
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import tokwidget as tw
from pipeline_comparison import NoAnswer, asking_the_reference, has_unstable_added_tokens
from random_pipelines import random_case
from resources import ROOT, hub, shared

PIPELINES = 2_000 if os.environ.get("TOKWIDGET_LONG_TESTS") else 70
COLUMNS = ["row", "start", "end", "text", "tokens"]
# From the best boundary to the worst, for texts made of `prose`.
BOUNDARIES = [r"\Z", r"(?<=\n\n)", r"(?<=\n)", r"(?<=\. )(?!é)", r"(?<= )", r"(?=[ \n])", ""]


def with_template(tok):
    tok.post_processor = processors.BertProcessing(("[SEP]", 0), ("[CLS]", 0))
    return tw.load(tok)


@pytest.fixture(scope="module")
def words():
    """A token for each word, and two special ones."""
    tok = Tokenizer(models.WordLevel({"[UNK]": 0}, "[UNK]"))
    tok.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return with_template(tok)


@pytest.fixture(scope="module")
def each_byte():
    """A token for each byte, and two special ones."""
    vocab = {char: id for id, char in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tok = Tokenizer(models.BPE(vocab, []))
    tok.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return with_template(tok)


def texts_of(tok, text, limit, **options):
    return tw.split(tok, [text], limit, **options).text.tolist()


def check(parts, documents, limit, count, overlap=0, prefix=""):
    assert parts.tokens.tolist() == count(parts.text.tolist())
    assert parts.tokens.max() <= limit
    covered = [0] * len(documents)
    last_start = {}
    for row, start, end, text, _ in parts.itertuples(index=False):
        assert text == prefix + documents[row][start:end]
        assert start == covered[row] or (overlap and last_start[row] < start < covered[row])
        assert end > covered[row] or not documents[row]
        covered[row], last_start[row] = end, start
    assert covered == list(map(len, documents)) and len(last_start) == len(documents)


def prose(rng, size):
    gaps = (
        [" "] * rng.randint(1, 40)
        + [". "] * rng.randint(0, 4)
        + ["\n", "\n\n"][: rng.randint(0, 2)]
    )
    return "".join(
        rng.choice("éÉ") * rng.choice([1, 2, 3, 30]) + rng.choice(gaps) for _ in range(size)
    )


def slow_split(text, limit, count):
    """The rule as the docs state it, by trying every boundary."""
    parts = []
    while text:
        for boundary in BOUNDARIES:
            ends = [found.end() for found in regex.finditer(boundary, text[:4000])]
            end = max((end for end in ends if count(text[:end]) <= limit), default=0)
            if end == len(text) or (end and (2 * count(text[:end]) >= limit or not boundary)):
                break
        parts.append(text[:end])
        text = text[end:]
    return parts


@pytest.mark.parametrize("seed", range(6))
def test_each_part_ends_at_the_last_of_the_best_boundaries(words, each_byte, seed):
    rng = random.Random(seed)
    documents = [prose(rng, rng.randint(1, 150)) for _ in range(4)]
    for tok, count, limit in (
        (words, lambda text: len(text.split()) + 2, rng.randint(5, 40)),
        (each_byte, lambda text: len(text.encode()) + 2, rng.randint(30, 200)),
    ):
        expected = [part for text in documents for part in slow_split(text, limit, count)]
        assert tw.split(tok, documents, limit).text.tolist() == expected


@pytest.mark.parametrize(
    ("limit", "parts"),
    [
        (18, ["Gulls\r\n \r\n", "So\r\nit was.\r\n"]),
        (26, ["He said “No.” ", "Then it rained"]),
        (22, ["Warm things. ", "Hats, e.g. a cap"]),
        (22, ["Is it warm? ", "yes, so it is now"]),
        (34, ["წვიმს. ", "და ქარია"]),
        (16, ["It is 3.14 or ", "so"]),
        (16, ["if true:\n", "    go on now"]),
        (20, ["雨が降る。", "風も、吹く"]),
        (26, ["他说：“好。”", "风来了"]),
        (20, ["一二三，", "四五六七"]),
        (25, ["वह आया। ", "अब जा"]),
        (14, ["docs/guide/", "install"]),
        (14, ["a👩\u200d👧", "👩\u200d👧"]),
        (12, ["🇫🇷", "🇩🇪"]),
        (9, ["👩\u200d", "👧"]),
        (6, ["ab", "e\u0301"]),
    ],
)
def test_boundaries_of_many_scripts(each_byte, limit, parts):
    assert texts_of(each_byte, "".join(parts), limit) == parts


def test_overlap_starts_at_a_boundary(words, each_byte):
    assert texts_of(words, "a b c d e f g h", 6, overlap=2) == ["a b c d ", "c d e f ", "e f g h"]
    text = "a b c. D e f. G h i. J k"
    assert texts_of(words, text, 10, overlap=4) == ["a b c. D e f. ", "D e f. G h i. J k"]
    assert texts_of(each_byte, "abcdefgh", 7, overlap=2) == ["abcde", "defgh"]
    assert texts_of(each_byte, "abcde fgh", 9, overlap=3)[1] in ("fgh", " fgh")
    assert texts_of(each_byte, "abcd😀", 6, overlap=2) == ["abcd", "😀"]


def test_random_pipelines():
    checked = 0
    for seed in range(PIPELINES):
        rng = random.Random(seed)
        try:
            with asking_the_reference():
                config, texts = random_case(rng)
                config |= {"truncation": None, "padding": None}
                reference = Tokenizer.from_str(json.dumps(config))
            if has_unstable_added_tokens(reference):
                continue
            documents = [
                *texts,
                "".join(rng.choices([*texts, " ", "\n", ". ", "\n# ", "\n```\n"], k=40)),
            ]
            tok = tw.load(config)
            prefix = rng.choice(["", "", "passage: ", texts[0][:5]])
            limit = tok.count(prefix) + rng.choice([2, 5, 9, 30])
            overlap = rng.choice([0, 0, 1, (limit - tok.count(prefix)) // 2])
            parts = tw.split(tok, documents, limit, overlap=overlap, prefix=prefix)
            with asking_the_reference():
                lengths = [len(reference.encode(text)) for text in parts.text]
        except (NoAnswer, tw.TokwidgetError) as error:
            if "too small for one character" in str(error):
                assert tok.count([prefix + c for c in "".join(documents)]).max() > limit, seed
            continue
        try:
            check(parts, documents, limit, lambda _: lengths, overlap, prefix)  # noqa: B023
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
        checked += 1
    assert checked > PIPELINES // 2


@pytest.mark.parametrize(
    ("name", "limit", "overlap"),
    [("FacebookAI/xlm-roberta-base", 48, 0), ("openai-community/gpt2", 96, 24)],
)
def test_every_script(name, limit, overlap):
    rows = pd.read_csv(shared("corpora/udhr.csv"))
    documents = [" ".join(own.text.dropna())[:1200] for _, own in rows.groupby("language")]
    reference = Tokenizer.from_file(str(path := hub(name) / "tokenizer.json"))

    def count(texts, **options):
        return list(map(len, reference.encode_batch_fast(texts, **options)))

    parts = tw.split(path, documents, limit, overlap=overlap)
    check(parts, documents, limit, count, overlap)
    is_last = ~parts.row.duplicated(keep="last")
    assert parts.tokens[~is_last].min() >= limit / 2
    for row, own in parts.groupby("row"):
        graphemes = {found.end() for found in regex.finditer(r"\X", documents[row])}
        assert {*own.start, *own.end} <= {0, *graphemes}
    shares = (parts.end.shift(fill_value=0) - parts.start) * parts.row.duplicated()
    repeated = [text[:share] for text, share in zip(parts.text, shares, strict=True)]
    assert max(count(repeated, add_special_tokens=False)) == overlap


def test_a_long_document_is_split_as_its_ends_would_be(each_byte):
    rng = random.Random(0)
    for text in (prose(rng, 20_000), "".join(rng.choices("ACGT", k=30_000))):
        parts = tw.split(each_byte, ["a", text], 100)[1:]
        assert "".join(parts.text) == text and parts.tokens[:-1].between(50, 100).all()
        assert texts_of(each_byte, text[parts.start.iloc[-9] :], 100) == parts.text[-9:].tolist()


def test_rows_are_labelled_as_their_corpus_labels_them(words, tmp_path):
    frame = pd.DataFrame({"en": ["a b c", None, ""], "fr": "d"}, index=["x", "y", "z"])
    with pytest.warns(UserWarning, match="missing: 1"):
        parts = tw.split(words, frame, 4, column="en")
    assert list(parts) == COLUMNS
    assert parts.values.tolist() == [
        ["x", 0, 4, "a b ", 4],
        ["x", 4, 5, "c", 3],
        ["z", 0, 0, "", 2],
    ]
    both = tw.split(words, frame[:1], 4, column=["en", "fr"])
    assert both.row.tolist() == [("x", "en"), ("x", "en"), ("x", "fr")]

    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.md").write_text("é b c", encoding="cp1252")
    (tmp_path / "b.md").write_text("d\ne")
    assert tw.split(words, tmp_path, 4, encoding="cp1252").row.tolist() == [
        "b.md",
        *["notes/a.md"] * 2,
    ]
    assert tw.split(words, tmp_path / "b.md", 4, document="line").row.tolist() == [0, 1]
    many = pa.table({"text": ["a" * 40] * 60_000 + ["é b c"]})
    assert tw.split(words, many, 4).values[-1].tolist() == [60_000, 4, 5, "c", 3]
    with pytest.warns(UserWarning, match="no documents"):
        assert list(tw.split(words, [], 4)) == COLUMNS


def test_a_dask_corpus_gives_a_lazy_frame(words):
    import dask.bag
    import dask.dataframe

    texts = pd.Series(["a b c", "d", "e f g h i"], index=["x", "y", "z"])
    for lazy, local in (
        (dask.dataframe.from_pandas(texts, npartitions=2), texts),
        (dask.bag.from_sequence(texts.tolist(), npartitions=2), texts.tolist()),
    ):
        parts = tw.split(words, lazy, 4).compute(scheduler="synchronous")
        assert parts.values.tolist() == tw.split(words, local, 4).values.tolist()


@pytest.mark.parametrize(
    ("limit", "overlap", "error", "message"),
    [
        (2, 0, tw.TokwidgetError, "adds 2 special tokens .* at least 3"),
        (-1, 0, tw.TokwidgetError, "no room"),
        (5, 0, tw.TokwidgetError, "“😀” alone takes 6 tokens"),
        (9, 7, tw.TokwidgetError, "from 0 to 6"),
        (9, -1, tw.TokwidgetError, "from 0 to 6"),
        (True, 0, TypeError, "max_length must be an int"),
        (None, 0, tw.TokwidgetError, "does not state its model's limit"),
        (9, 0.1, TypeError, "overlap must be an int"),
    ],
)
def test_wrong_sizes(each_byte, limit, overlap, error, message):
    with pytest.raises(error, match=message):
        tw.split(each_byte, ["a 😀 b"], limit, overlap=overlap)


def test_a_limit_beyond_any_text_and_a_wrong_keyword(words):
    assert texts_of(words, "a b", 10**30) == ["a b"]
    with pytest.raises(TypeError, match=r"split\(\) got an unexpected keyword argument 'by'"):
        tw.split(words, ["a"], 4, by="file")


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-bert/bert-base-uncased"])
def test_a_text_without_sentences_in_which_a_space_may_cost_a_token(name):
    reference = Tokenizer.from_file(str(path := hub(name) / "tokenizer.json"))
    words = ["tide", "harbourmaster", "Sète", "1984", "of", "<|endoftext|>", "[SEP]"]
    text = " ".join(random.Random(0).choices(words, k=600))
    for overlap in (0, 1, 6):
        parts = tw.split(path, [text], 20, overlap=overlap)
        check(parts, [text], 20, lambda own: list(map(len, reference.encode_batch(own))), overlap)


@pytest.mark.parametrize(
    ("limit", "parts"),
    [
        (10, ["a b c d\n\n", "## Tides\n\ne f\n\ng h i"]),
        (9, ["a b c\n", "# One\n## Two\n\nd e"]),
        (10, ["a b\n", "# b c d e f\r\n\r\ng h ", "i"]),
        (9, ["a b c\n\n", "Tides\n=====\n\nd e\n\nf g"]),
        (9, ["a b c\n#tag d\n\n", "e f g"]),
        (10, ["a\n\n", "```py\nb c\n\n# d\ne f\n```\n", "g"]),
        (9, ["a\n", "  ~~~~\nb c\n\n~~~\nd e\n  ~~~~\n", "f"]),
        (10, ["a b\n", "# Code\n```\nb c\n\nd e\n```\n", "f"]),
        (7, ["a\n```\nb c\n\n", "d e\n# f\n", "g h\n```\n"]),
        (8, ["a\n```b``` c\n\n", "d e\nf\n```\n"]),
        (6, ["# a b c ", "d e f\ng"]),
    ],
)
def test_markdown(words, limit, parts):
    assert texts_of(words, "".join(parts), limit) == parts


def test_a_fence_that_is_never_closed_ends_with_its_document(words):
    parts = tw.split(words, ["```\na", "a b c d\n# e\nf\n\ng h i"], 10)
    assert parts.text.tolist() == ["```\na", "a b c d\n", "# e\nf\n\ng h i"]


@pytest.mark.parametrize(
    ("name", "limit", "overlap", "prefix"),
    [("google-bert/bert-base-uncased", 128, 0, ""), ("openai-community/gpt2", 200, 30, "doc: ")],
)
def test_our_own_docs(name, limit, overlap, prefix):
    documents = [page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md"))]
    reference = Tokenizer.from_file(str(path := hub(name) / "tokenizer.json"))

    def count(texts):
        return list(map(len, reference.encode_batch_fast(texts)))

    parts = tw.split(path, documents, limit, overlap=overlap, prefix=prefix)
    check(parts, documents, limit, count, overlap, prefix)
    blocks = 0
    for row, own in parts.groupby("row"):
        text = documents[row]
        for found in regex.finditer(r"(?ms)^(#+ [^\n]*\s*)*```.*?^```\n", text):
            if count([prefix + found[0]])[0] <= limit:
                assert ((own.start <= found.start()) & (own.end >= found.end())).any()
                blocks += 1
        prose = regex.sub(r"(?ms)^```.*?^```", lambda found: "x" * len(found[0]), text)
        for found in regex.finditer(r"(?m)^#+ .*\s*", prose):
            assert not own.end.between(found.start() + 1, found.end()).any()
    assert blocks > 20


def test_a_prefix_starts_each_part_and_counts(words, each_byte):
    parts = tw.split(words, ["a b c d e", "", "f"], 6, prefix="the passage: ")
    texts = ["a b ", "c d ", "e", "", "f"]
    assert parts.text.tolist() == [f"the passage: {text}" for text in texts]
    assert (parts.start.tolist(), parts.tokens.tolist()) == ([0, 4, 8, 0, 0], [6, 6, 5, 4, 5])
    with pytest.raises(tw.TokwidgetError, match=r"and the prefix 2 tokens\. Give at least 5"):
        tw.split(words, ["a"], 4, prefix="the passage: ")
    with pytest.raises(tw.TokwidgetError, match=r"takes 9 tokens .* the prefix and special"):
        tw.split(each_byte, ["😀"], 8, prefix="q: ")


def test_the_limit_is_the_models_and_a_higher_one_is_warned_of():
    tok = tw.load(hub("google-bert/bert-base-uncased"))
    assert tw.split(tok, ["tide " * 600]).tokens.tolist() == [512, 92]
    with pytest.warns(UserWarning, match="takes only 512 tokens"):
        tw.split(tok, ["tide"], 513)


@pytest.mark.parametrize("seed", range(4))
def test_a_part_repeats_no_more_than_the_overlap(seed):
    """A word of over 100 letters is one unknown token, and a piece of it is many known ones."""
    tok, rng = tw.load(hub("google-bert/bert-base-uncased")), random.Random(seed)
    pieces = ["a" * 101, "a" * 50, ".", "..", " ", "of "]
    documents = [" " + "a" * 101 + ".." + "a" * 101]
    documents += ["".join(rng.choices(pieces, k=12)) for _ in range(20)]
    limit, overlap = 4 + 2 * seed, 1 + seed
    parts = tw.split(tok, documents, limit, overlap=overlap)
    check(parts, documents, limit, lambda texts: tok.count(texts).tolist(), overlap)
    shares = (parts.end.shift(fill_value=0) - parts.start) * parts.row.duplicated()
    repeated = [text[:share] for text, share in zip(parts.text, shares, strict=True)]
    assert tok.count(repeated, add_special_tokens=False).max() <= overlap
