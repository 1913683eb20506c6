"""Where a cut is proven safe, the chunks give what the whole text gives."""

import contextlib
import os
import random

import numpy as np
import pytest

import tokwidget as tw
from pipeline_comparison import NoAnswer, asking_the_reference
from random_pipelines import random_case
from resources import hub, shared
from tokwidget.analysis.stats.batch_counter import BatchCounter, lost_values
from tokwidget.pipeline.bulk import chunks
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import internals

PIPELINES = 20_000 if os.environ.get("TOKWIDGET_LONG_TESTS") else 250
BLANKS = [" ", " ", " ", "\n", "  ", " \n", "\r\n", ""]
PARTS = ["the", "The", "12", "'s", ".", "]", "é", "e\u0301", "\u0301", "中", "का", "ﬁ", "\x01", "▁"]
PARTS += ["\u0600", "\u200d", "\xa0", "¨", "😀", "<s>", "[MASK]", "<|endoftext|>"]
REAL = {
    "gpt2": lambda: hub("openai-community/gpt2"),
    "bert": lambda: hub("google-bert/bert-base-uncased"),
    "roberta": lambda: hub("FacebookAI/roberta-base"),
    "t5": lambda: hub("google-t5/t5-small"),
    "smollm": lambda: hub("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "mistral": lambda: shared("tokenizers/mistral-v0.1-legacy"),
    "mistral-first": lambda: shared("tokenizers/mistral-v0.3"),
    "qwen3": lambda: shared("tokenizers/qwen3"),
}


@pytest.fixture(autouse=True)
def chunk_any_batch(monkeypatch):
    monkeypatch.setattr(chunks, "LEAST_BYTES", 0)
    monkeypatch.setattr(chunks, "MOST_MEAN_BYTES", 2**20)


def spaced_texts(rng, parts, count):
    def word():
        return rng.choice(BLANKS) + "".join(rng.choices(parts, k=rng.randint(0, 2)))

    return ["".join(word() for _ in range(rng.randint(0, 8))) for _ in range(count)]


def check_chunks(tok, texts):
    pipeline, batch = internals(tok).pipeline, Batch.from_strings(texts)
    whole = pipeline.tokenize_batch(batch)
    ids, first = pipeline.bulk.encode(batch)
    assert (ids.tolist(), first.tolist()) == (whole.ids.tolist(), whole.first.tolist()), texts
    assert pipeline.bulk.count(batch).tolist() == np.diff(whole.first).tolist()
    check_counter([tok], batch)


def check_counter(tokenizers, batch):
    _, counts_of_each, shared = BatchCounter(tokenizers)(batch, np.zeros(len(batch), np.int32))
    from_chunks = shared.all_tokens()
    for number, (tok, found) in enumerate(zip(tokenizers, counts_of_each, strict=True)):
        whole = internals(tok).pipeline.tokenize_batch(batch)
        assert found.sizes.tokens.tolist() == np.diff(whole.first).tolist()
        assert found.sizes.pre_tokens.tolist() == whole.pre_tokens.tolist()
        assert found.sizes.kept_newlines.tolist() == whole.kept_newlines.tolist()
        where = zip(whole.lost_documents.tolist(), whole.lost_places.tolist(), strict=True)
        earliest = dict(reversed(list(zip(lost_values(whole).tolist(), where, strict=True))))
        assert found.locate(list(earliest)) == earliest
        assert all(batch.document(d)[k] == chr(value >> 1) for value, (d, k) in earliest.items())
        for counts, values in (
            (from_chunks.get(number, found.token_counts), whole.ids),
            (found.lost_counts, lost_values(whole)),
        ):
            assert np.array_equal(counts.sorted(), np.unique(values, return_counts=True))


def test_random_pipelines():
    proven = 0
    for seed in range(PIPELINES):
        rng = random.Random(seed)
        with contextlib.suppress(NoAnswer, tw.TokwidgetError):
            with asking_the_reference():
                config, texts = random_case(rng)
            tok = tw.load(config)
            if internals(tok).pipeline.bulk.chunker:
                parts = [text[:size] for text in texts for size in (1, 3)]
                parts += [token["content"] for token in config["added_tokens"]]
                try:
                    check_chunks(tok, texts + spaced_texts(rng, parts, 60))
                except AssertionError as error:
                    error.add_note(f"seed {seed}: {config}")
                    raise
                proven += 1
    assert proven > PIPELINES // 8


@pytest.mark.parametrize("name", REAL)
def test_real_tokenizers_are_proven_and_agree(name):
    tok = tw.load(REAL[name]())
    cut = internals(tok).pipeline.bulk.chunker.split(Batch.from_strings(["to be or"]))
    assert cut.spell(cut.starts, cut.ends) == ["to", " be", " or"]
    check_chunks(tok, spaced_texts(random.Random(0), PARTS, 3000))


def test_tokenizers_share_chunks_beside_one_that_cannot():
    sources = [REAL["gpt2"](), "gujarati-tts", REAL["bert"](), REAL["mistral"](), REAL["t5"]()]
    texts = spaced_texts(random.Random(1), PARTS, 3000)
    check_counter(list(map(tw.load, sources)), Batch.from_strings(texts))
