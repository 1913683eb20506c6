"""Rows are those of transformers with the usual alignment loop."""

import json
import random

import dask.bag
import datasets
import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from resources import hub, shared

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
BERT = "google-bert/bert-base-cased"
GOOD = {"words": ["Ann", "windsurfs"], "tags": [1, 0]}


@pytest.fixture(scope="module")
def tok():
    return tw.load(hub(BERT))


def reference(name, **options):
    transformers = pytest.importorskip("transformers")
    return transformers.AutoTokenizer.from_pretrained(hub(name), **options)


def aligned(theirs, row, max_length):
    cut = {"truncation": True, "max_length": max_length} if max_length else {}
    encoding = theirs(row["words"], is_split_into_words=True, **cut)
    words = [-1 if word is None else word for word in encoding.word_ids()]
    starts = zip(words, [-1, *words], strict=False)
    labels = [row["tags"][word] if word not in (-1, before) else -100 for word, before in starts]
    return [encoding.input_ids, words, labels]


def as_lists(rows):
    cells = rows[["input_ids", "word_ids", "labels"]].itertuples(index=False)
    return [[None if ids is None else list(ids) for ids in row] for row in cells]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (BERT, {}),
        (BERT, {"truncation_side": "left"}),
        ("FacebookAI/roberta-base", {"add_prefix_space": True}),
        ("openai-community/gpt2", {"add_prefix_space": True}),
        ("FacebookAI/xlm-roberta-base", {}),
        ("google-t5/t5-small", {}),
    ],
)
def test_every_script_as_in_transformers(name, options):
    theirs, rng = reference(name, **options), random.Random(0)
    tok = tw.load(hub(name) if "add_prefix_space" in options else theirs)
    texts = pd.read_csv(shared("corpora/udhr.csv")).dropna().groupby("language").text.head(2)
    lists = [text.split()[:30] for text in texts]
    lists += [["New York", "\u200b", "", " a", "<s>", "[SEP]", "it's", "😀"], ["a"]]
    corpus = [{"words": words, "tags": rng.choices(range(9), k=len(words))} for words in lists]
    whole = [aligned(theirs, row, None) for row in corpus]
    for limit in (None, 24):
        rows = tw.encode_words(tok, corpus, labels="tags", max_length=limit)
        expected = [aligned(theirs, row, limit) for row in corpus]
        assert as_lists(rows) == expected
        cut = [len({*a[1]} - {*b[1]}) for a, b in zip(whole, expected, strict=True)]
        assert rows.words_cut.tolist() == cut


def test_every_form_of_corpus(tok, tmp_path):
    corpus = [GOOD, {"words": [], "tags": []}, {"words": ["Été"], "tags": [-100]}] * 2
    expected = as_lists(tw.encode_words(tok, corpus, labels="tags"))
    assert expected[0][1:] == [[-1, 0, 1, 1, 1, -1], [-100, 1, 0, -100, -100, -100]]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, corpus)))
    pd.DataFrame(corpus).to_parquet(tmp_path / "a.parquet")
    for form in (
        tmp_path / "a.jsonl",
        tmp_path / "a.parquet",
        pd.read_parquet(tmp_path / "a.parquet"),
        datasets.Dataset.from_list(corpus),
    ):
        assert as_lists(tw.encode_words(tok, form, labels="tags")) == expected
    lazy = tw.encode_words(tok, dask.bag.from_sequence(corpus, npartitions=2), labels="tags")
    lazy.to_parquet(tmp_path / "rows", compute_kwargs={"scheduler": "sync"})
    assert as_lists(pd.read_parquet(tmp_path / "rows")) == expected
    bare = tw.encode_words(tok, pd.Series([GOOD["words"]], ["x"]))
    assert list(bare) == ["input_ids", "word_ids", "words_cut", "problem"]
    assert bare.input_ids["x"].tolist() == expected[0][0]


def test_the_frame_goes_into_a_dataset_and_a_collator(tok):
    pytest.importorskip("torch")
    from transformers import DataCollatorForTokenClassification

    rows = tw.encode_words(tok, [GOOD, {"words": ["Go"], "tags": [2]}], labels="tags")
    dataset = datasets.Dataset.from_pandas(rows).select_columns(["input_ids", "labels"])
    batch = DataCollatorForTokenClassification(reference(BERT))(list(dataset))
    assert batch["labels"].tolist() == [rows.labels[0].tolist(), [-100, 2, *[-100] * 4]]
    assert batch["attention_mask"].sum(1).tolist() == [6, 3]


@pytest.mark.parametrize(
    ("odd", "problem", "missing"),
    [
        ({"words": None}, "The row has no words", 3),
        ({"words": ["Ann", None]}, "A word is not text: word 1", 3),
        ({"words": ["Ann", np.nan]}, "A word is not text: word 1", 3),
        ({"words": ["\ud800", "a"]}, "A word is not text: word 0", 3),
        ({"tags": [1]}, "Labels do not match the words: it has 2 words and 1 label", 1),
        ({"tags": None}, "Labels do not match the words: it has 2 words and no list", 1),
        ({"tags": [1, None]}, "A label is not an integer: see label 1", 1),
        ({"tags": [0.5, 1]}, "A label is not an integer: see label 0", 1),
        ({"tags": [1, "O"]}, "A label is not an integer: see label 1", 1),
        ({"tags": [1, 2**70]}, "A label is not an integer: see label 1", 1),
        ({"words": ["\u200b", "Ann"]}, "A word gives no token: word 0", 0),
    ],
)
def test_an_odd_row_is_that_rows_problem(tok, odd, problem, missing):
    with pytest.warns(UserWarning, match="with a problem: 1 of 3"):
        rows = tw.encode_words(tok, [GOOD, GOOD | odd, GOOD], labels="tags")
    first, middle, last = as_lists(rows)
    assert [first] == [last] == as_lists(tw.encode_words(tok, [GOOD], labels="tags"))
    assert rows.problem[1].startswith(problem) and rows.problem.count() == 1
    assert middle.count(None) == missing
    assert len(datasets.Dataset.from_pandas(rows)) == 3


def test_rows_that_the_model_cannot_take_are_warned_of(tok):
    with pytest.warns(UserWarning, match="1. Pass max_length=512"):
        tw.encode_words(tok, [["a"] * 600, ["a"]])


@pytest.mark.parametrize(
    ("corpus", "options", "error", "message"),
    [
        ([GOOD | {"tags": ["B-PER", "O"]}], {"labels": "tags"}, tw.TokwidgetError, "“B-PER”"),
        ([GOOD], {"labels": "ner"}, tw.TokwidgetError, "no column 'ner'"),
        (["Ann sails"], {}, tw.TokwidgetError, "no lists of words"),
        ([GOOD], {"max_length": 2}, tw.TokwidgetError, "at least 3"),
        ([GOOD], {"max_length": True}, TypeError, "must be an int"),
    ],
)
def test_wrong_arguments(tok, corpus, options, error, message):
    with pytest.raises(error, match=message):
        tw.encode_words(tok, corpus, **options)


def test_several_splits_are_refused(tok):
    split = datasets.Dataset.from_list([GOOD])
    with pytest.raises(tw.TokwidgetError, match="several splits"):
        tw.encode_words(tok, datasets.DatasetDict(train=split, test=split))
