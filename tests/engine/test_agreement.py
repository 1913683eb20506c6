"""`encode`, `encode_batch` and `count` agree, whatever the blocks, the threads and the cache."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers
from tokenizers import models, normalizers, pre_tokenizers, trainers

import tokwidget as tw
from tokwidget.kernels import scan
from tokwidget.pipeline.bulk import chunks, word_cache
from tokwidget.pipeline.models import bpe
from tokwidget.pipeline.steps import matcher
from tokwidget.pipeline.text import batch
from tokwidget.pipeline.text.pre_tokenized import PreTokenized
from tokwidget.spec import Pattern
from tokwidget.tokenizer import text_column

WORDS = ["a", "ab", "the", "É", "ê\u0323", "नमस्ते", "中文", "😀", "7", ".", "\0", "<s>", "x" * 23]
GAPS = ["", "", " ", " ", "  ", "\n", "▁"]


def random_texts(seed, count=150):
    rng = random.Random(seed)
    return [
        "".join(rng.choice(WORDS) + rng.choice(GAPS) for _ in range(rng.choice([0, 1, 5, 60])))
        for _ in range(count)
    ]


def trained(kind):
    shared = {"special_tokens": ["<unk>", "<s>"], "show_progress": False}
    if kind == "wordpiece":
        oracle = tokenizers.Tokenizer(models.WordPiece(unk_token="<unk>"))
        oracle.normalizer = normalizers.BertNormalizer()
        oracle.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(vocab_size=80, limit_alphabet=14, **shared)
    elif kind == "unigram":
        oracle = tokenizers.Tokenizer(models.Unigram())
        oracle.normalizer = normalizers.NFKC()
        oracle.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        trainer = trainers.UnigramTrainer(vocab_size=80, unk_token="<unk>", **shared)
    elif kind == "byte-level":
        oracle = tokenizers.Tokenizer(models.BPE())
        oracle.pre_tokenizer = pre_tokenizers.ByteLevel()
        trainer = trainers.BpeTrainer(vocab_size=150, **shared)
    else:
        oracle = tokenizers.Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=kind == "fused"))
        oracle.normalizer = normalizers.Replace(" ", "▁")
        trainer = trainers.BpeTrainer(vocab_size=70, limit_alphabet=18, **shared)
    oracle.train_from_iterator(random_texts(0), trainer)
    return oracle


KINDS = ["wordpiece", "unigram", "byte-level", "unsplit", "fused"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("batch_bytes", "threads", "cached_words"), [(1, 3, 2), (300, 1, 16), (2**19, 2, 2**18)]
)
def test_bulk_equals_single(monkeypatch, kind, batch_bytes, threads, cached_words):
    monkeypatch.setattr(batch, "BATCH_BYTES", batch_bytes)
    monkeypatch.setattr(text_column, "_THREADED_BYTES", 0)
    monkeypatch.setattr(chunks, "LEAST_BYTES", 100)
    monkeypatch.setattr(chunks, "MOST_MEAN_BYTES", 20)
    monkeypatch.setattr(word_cache, "_FEWEST_SLOTS", 2)
    monkeypatch.setattr(word_cache, "_MOST_WORDS", cached_words)
    monkeypatch.setenv("TOKWIDGET_THREADS", str(threads))
    oracle = trained(kind)
    tok = tw.load(oracle)
    for seed in (1, 2):
        texts = random_texts(seed)
        expected = [oracle.encode(text).ids for text in texts]
        assert [tok.encode(text).ids for text in texts] == expected
        assert [ids.tolist() for ids in tok.encode_batch(texts)] == expected
        assert tok.count(texts).tolist() == [len(ids) for ids in expected]


@pytest.mark.parametrize("window", [2, 8, 33])
@pytest.mark.parametrize("kind", ["byte-level", "unsplit"])
def test_merging_in_windows_is_exact(monkeypatch, kind, window):
    monkeypatch.setattr(bpe, "_WINDOW", window)
    oracle = trained(kind)
    tok = tw.load(oracle)
    for text in [*random_texts(3, 40), "x" * 3001, "ab" * 1500, " " * 2000]:
        assert tok.encode(text).ids == oracle.encode(text).ids


def test_a_merge_that_depends_on_the_end_of_a_long_word():
    """Ranks fall from left to right, so the last letter decides how the first are paired."""
    letters = [chr(0x4E00 + k) for k in range(3001)]
    merges = [(letters[k], letters[k + 1]) for k in reversed(range(3000))]
    vocab = {token: k for k, token in enumerate([*letters, *map("".join, merges)])}
    oracle = tokenizers.Tokenizer(models.BPE(vocab, merges))
    tok = tw.load(oracle)
    for text in ("".join(letters), "".join(letters[:-1])):
        assert tok.encode(text).ids == oracle.encode(text).ids


def test_unigram_with_many_pieces_at_each_character():
    pieces = [("?", 0.0), *(("a" * size, -1 - size % 7 / 3) for size in range(1, 41))]
    oracle = tokenizers.Tokenizer(models.Unigram(pieces, 0))
    text = "a" * 777 + "b" + "a" * 50
    assert tw.load(oracle).encode(text).ids == oracle.encode(text).ids


def test_long_words_that_differ_in_one_byte_stay_apart():
    words = ["a" * k + "b" + "a" * (size - k) for size in range(70) for k in range(size + 1)]
    vocab = {word: k for k, word in enumerate(["?", *words])}
    oracle = tokenizers.Tokenizer(models.WordLevel(vocab, "?"))
    encoded = tw.load(oracle).encode_batch(words * 2)
    assert [ids.tolist() for ids in encoded] == [[vocab[word]] for word in words * 2]


def test_threads_share_a_tokenizer():
    oracle = trained("byte-level")
    tok, jobs = tw.load(oracle), [random_texts(seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        counts = [series.tolist() for series in pool.map(tok.count, jobs)]
    assert counts == [[len(oracle.encode(text)) for text in texts] for texts in jobs]


def test_a_word_that_cannot_be_encoded_fails_only_its_own_call():
    tok = tw.load(tokenizers.Tokenizer(models.WordLevel({str(k): k for k in range(500)}, "?")))

    def ids_or_none(job):
        with contextlib.suppress(tw.TokwidgetError):
            return [ids[0] for ids in tok.encode_batch([str(job), "x" if job % 3 == 0 else "1"])]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(ids_or_none, range(300)))
    assert found == [None if job % 3 == 0 else [job, 1] for job in range(300)]


@pytest.mark.parametrize(("source", "letter"), [("(?:...)*x", "a"), (r"\s+x", " ")])
def test_searches_that_fail_late_read_each_character_a_few_times(monkeypatch, source, letter):
    """The kernel runs as plain Python, so that its reads can be counted."""
    searcher, reads = matcher.Matcher(Pattern(source, "oniguruma")), []

    def segments(size):
        reads.clear()
        text = PreTokenized(batch.Batch.from_strings([letter * size + "\nax"]))
        return searcher.segments(text)[0].tolist()

    def read_char(text, i):
        reads.append(i)
        return int(text[i]), 1

    compiled = {size: segments(size) for size in (200, 800)}
    for name, function in list(vars(scan).items()):
        monkeypatch.setattr(scan, name, getattr(function, "py_func", function))
    monkeypatch.setattr(scan, "read_char", read_char)
    monkeypatch.setattr(matcher, "scan", scan.scan)
    # Double steps need a machine instruction. Without them, every character is read singly.
    tables = searcher._automaton
    searcher._automaton = tables._replace(steps=tables.steps.view(np.recarray), double_steps=())
    work = {}
    for size, expected in compiled.items():
        assert segments(size) == expected
        work[size] = len(reads)
    # Quadratic work would grow sixteenfold.
    assert work[200] < work[800] < 5 * work[200]
