"""`map_rows`, and the columns of lists that a batch can carry."""

import threading

import dask.bag
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import tokwidget as tw
from tokwidget.corpus import BatchRows, ReadOptions, map_rows, open_corpus, progress
from tokwidget.findings import Finding, Tally

META = pd.DataFrame({"word": pd.array([], "string")})
TEXTS = pd.Series(["a b", None, "c", "d e f"], [10, 20, 30, 40], "string")


def words(batch):
    found = [(d, word) for d in range(len(batch.texts)) for word in batch.texts.document(d).split()]
    tally = Tally()
    for document in np.flatnonzero(batch.missing):
        tally.add(Finding("missing", "remark", ""), document)
    documents, column = zip(*found, strict=True) if found else ((), ())
    frame = pd.DataFrame({"word": pd.array(column, "string")}, np.array(documents, int))
    return BatchRows(frame, tally)


@pytest.mark.parametrize("batch_bytes", [None, 1])
def test_rows_get_the_labels_of_their_documents(batch_bytes):
    mapped = map_rows(TEXTS, ReadOptions(), words, META, slow_batch_bytes=batch_bytes)
    assert mapped.frame.index.tolist() == [10, 10, 30, 40, 40, 40]
    assert "".join(mapped.frame.word) == "abcdef"
    assert [(found.where, found.times) for found in mapped.findings] == [(1, 1)]


@pytest.mark.parametrize("label_column", [None, "row"])
@pytest.mark.parametrize("is_bag", [False, True])
def test_a_lazy_frame_has_the_same_rows(label_column, is_bag):
    corpus = [None if text is pd.NA else text for text in TEXTS] if is_bag else TEXTS
    lazy = dask.bag.from_sequence(corpus, npartitions=4) if is_bag else dd.from_pandas(corpus, 4)
    frame, expected = (
        map_rows(own, ReadOptions(), words, META, label_column=label_column).frame
        for own in (lazy, corpus)
    )
    frame = frame.compute(scheduler="sync")
    pd.testing.assert_frame_equal(
        frame.reset_index(drop=bool(label_column)), expected.reset_index(drop=bool(label_column))
    )


def test_a_lazy_frame_says_which_column_a_row_is_from():
    corpus = dd.from_pandas(pd.DataFrame({"en": ["a b", "c"], "fr": ["d", "e"]}), 2)
    frame = map_rows(corpus, ReadOptions(column=["en", "fr"]), words, META).frame.compute()
    assert frame.column.tolist() == ["en", "en", "fr", "en", "fr"]
    assert frame.index.tolist() == [0, 0, 0, 1, 1]


def test_slow_work_stays_on_the_thread_that_an_interrupt_reaches_and_moves_the_bar(monkeypatch):
    steps = []
    monkeypatch.setattr(progress.ProgressBar, "update", lambda bar, step: steps.append(step))

    def slow(batch):
        assert threading.current_thread() is threading.main_thread() and len(batch.texts) == 2
        batch.report(0.25)
        return words(batch)

    map_rows(["ab", "cd", "ef", "gh"], ReadOptions(), slow, META, slow_batch_bytes=4)
    assert steps[0] == 0.5


ROWS = [
    {"id": "1", "tokens": ["a", "b"], "pos": ["X", "Y"], "tags": [0, 1]},
    {"id": "2", "tokens": None, "pos": None, "tags": None},
]


@pytest.mark.parametrize("form", [list, pd.DataFrame, pa.Table.from_pylist, "jsonl", "parquet"])
def test_lists_of_words_are_handed_over_with_their_labels(form, tmp_path):
    pd.DataFrame(ROWS).to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    pd.DataFrame(ROWS).to_parquet(tmp_path / "a.parquet")
    corpus = tmp_path / f"a.{form}" if isinstance(form, str) else form(ROWS)
    (batch,) = open_corpus(corpus, ReadOptions(words=True, labels="tags")).batches()
    cells = {name: pa.array(column).to_pylist() for name, column in batch.cells.items()}
    assert cells == {"words": [["a", "b"], None], "labels": [[0, 1], None]}
    assert batch.missing.tolist() == [False, True]


def test_texts_are_not_taken_for_lists_of_words():
    with pytest.raises(tw.TokwidgetError, match="no lists of words"):
        list(open_corpus(["a b"], ReadOptions(words=True)).batches())
