"""Which columns are read and grouped by, in every kind of table."""

import json

import dask
import dask.dataframe as dd
import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pytest

import tokwidget as tw
from tokwidget.corpus.files import text_readers

ROWS = [
    {"id": "7", "translation": {"en": "a", "fr": "b b"}, "meta": {"source": "web", "year": 2023}},
    {"id": "8", "translation": {"en": "c c c", "fr": "d"}, "meta": {"source": "tv", "year": 2023}},
    {"id": "9", "translation": {"en": "e", "fr": "a b"}, "meta": {"source": "web", "year": 2024}},
]
SIDES = ["translation.en", "translation.fr"]


def written(path, write):
    write(path)
    return path


def lazy(rows, _):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(pd.DataFrame(rows), npartitions=2)


def stream(rows, path):
    table = pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)


FORMS = {
    "dicts": lambda rows, _: rows,
    "frame": lambda rows, _: pd.DataFrame(rows),
    "arrow": lambda rows, _: pa.Table.from_pylist(rows),
    "polars": lambda rows, _: pl.DataFrame(rows),
    "dataset": lambda rows, _: datasets.Dataset.from_list(rows),
    "dask": lazy,
    "jsonl": lambda rows, folder: written(
        folder / "a.jsonl", lambda path: path.write_text("\n".join(map(json.dumps, rows)))
    ),
    "json": lambda rows, folder: written(
        folder / "a.json", lambda path: path.write_text(json.dumps(rows))
    ),
    "parquet": lambda rows, folder: written(folder / "a.parquet", pd.DataFrame(rows).to_parquet),
    "feather": lambda rows, folder: written(folder / "a.feather", pd.DataFrame(rows).to_feather),
    "stream": lambda rows, folder: written(folder / "a.arrow", lambda path: stream(rows, path)),
}


@pytest.fixture(params=FORMS)
def table(request, tmp_path, monkeypatch):
    # Each line of JSON is then a block, and all but the first go through Arrow's parser.
    monkeypatch.setattr(text_readers, "READ_BYTES", 1)
    return lambda rows: FORMS[request.param](rows, tmp_path)


def tokens(stats):
    return stats.groups.tokens.droplevel("tokenizer").to_dict()


def test_an_id_is_not_measured_in_place_of_nested_text(letters, table):
    with pytest.raises(tw.TokwidgetError, match=r"'translation\.en', 'translation\.fr'"):
        tw.stats(letters, table(ROWS))
    stats = tw.stats(letters, table(ROWS), column="translation.fr")
    assert stats.summary.tokens.item() == 5
    assert stats.notes == []


def test_text_beside_metadata_is_chosen_and_named(letters, table):
    rows = [{"id": row["id"], "text": "a b", "meta": row["meta"]} for row in ROWS]
    stats = tw.stats(letters, table(rows), by="meta.year")
    assert tokens(stats) == {2023: 4, 2024: 2}
    assert repr(stats).startswith("The text is from the column 'text'.")


def test_several_columns_are_groups(letters, table):
    stats = tw.stats(letters, table(ROWS), column=SIDES, reference=SIDES[0])
    assert tokens(stats) == {"translation.en": 5, "translation.fr": 5}
    assert list(stats.lengths["letters"]) == [3, 4, 5, 3, 3, 4]


def test_several_keys_give_tuples(letters, table):
    stats = tw.stats(
        letters,
        table(ROWS),
        column=SIDES[0],
        by=["meta.source", "meta.year"],
        reference=("tv", 2023),
    )
    assert tokens(stats) == {("web", 2023): 1, ("tv", 2023): 3, ("web", 2024): 1}
    assert stats.groups.premium.tolist() == [1 / 3, 1, 1 / 3]


def test_columns_and_keys_together(letters):
    frame = pd.DataFrame({"en": ["a", "b b"], "fr": ["c", None], "year": [1, None]}, ["x", "y"])
    with pytest.warns(UserWarning, match="missing: 1"):
        stats = tw.stats(letters, frame, column=["en", "fr"], by="year")
    assert tokens(stats) == {("en", 1): 1, ("fr", 1): 1, ("en", None): 2, ("fr", None): 0}
    assert stats.lengths["letters"].unstack().loc["y", "en"] == 4


@pytest.mark.parametrize(
    ("row", "chosen"),
    [
        ({"doc_id": "x1", "tweet": "a"}, "tweet"),
        ({"tweet": "a", "tags": ["x"], "metadata": {"url": "x"}}, "tweet"),
        ({"content": "a", "author": {"name": "x"}}, "content"),
        ({"id": "x1", "page": {"words": "a"}}, "page.words"),
        ({"id": "a"}, "id"),
        ({"lang": "en", "text": "a"}, "text"),
        ({"title": "a", "summary": "b"}, None),
        ({"id": "x1", "tokens": ["a"]}, None),
        ({"source": "web", "translation": {"en": "a"}}, None),
        ({"source": "web", "text": ["a"]}, None),
        ({"version": "v1", "data": [{"text": "a"}]}, None),
    ],
)
def test_a_column_is_chosen_only_where_that_is_plain(letters, row, chosen):
    for corpus in ([row], pa.Table.from_pylist([row])):
        if chosen:
            assert tw.stats(letters, corpus).notes == [f"The text is from the column {chosen!r}."]
        else:
            with pytest.raises(tw.TokwidgetError, match="with column="):
                tw.stats(letters, corpus)


def test_records_inside_a_wrapper_are_pointed_to(letters):
    with pytest.raises(tw.TokwidgetError, match="lists of records in 'data'"):
        tw.stats(letters, [{"data": [{"text": "a"}]}])


def test_splits_are_groups(letters):
    train = datasets.Dataset.from_dict(
        {"text": ["a", "b b"], "split": ["x", "y"], "lang": ["en", "fr"]}
    )
    splits = datasets.DatasetDict(train=train, test=train.select([1]))
    assert tokens(tw.stats(letters, splits, column="text")) == {"train": 3, "test": 2}
    by_both = {("train", "en"): 1, ("train", "fr"): 2, ("test", "fr"): 2}
    assert tokens(tw.stats(letters, splits, column="text", by="lang")) == by_both
    with pytest.warns(UserWarning, match="'test' has 1 and 'train' has 2"):
        tw.stats(letters, splits, column="text", reference="train")


def test_an_error_names_the_row_in_the_whole_corpus(letters):
    with pytest.raises(tw.TokwidgetError, match="Document 2,500 of column 'text'"):
        tw.stats(letters, [{"text": "a"}] * 2500 + [{"text": 5}])


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"column": []}, tw.TokwidgetError),
        ({"by": ["id", "id"]}, tw.TokwidgetError),
        ({"column": {"id"}}, TypeError),
        ({"document": "page"}, tw.TokwidgetError),
        ({"document": "line"}, tw.TokwidgetError),
    ],
)
def test_wrong_options(letters, options, error):
    with pytest.raises(error, match=f"{next(iter(options))}="):
        tw.stats(letters, ROWS, **options)


@pytest.mark.parametrize(
    ("row", "chosen"),
    [
        ({"text": "a", "timestamp": "2019-04-25T12:57:54Z", "url": "x"}, "text"),
        ({"reviewID": "x1", "summary": "a"}, "summary"),
        ({"question": "a", "options": ["b"]}, "question"),
        ({"num_comment": 3, "title": "a"}, "title"),
        ({"reviewID": "x1", "stars": 3}, None),
        ({"review_text": ["a"], "author": "x"}, None),
        ({"url": "x", "label": 1}, None),
        ({"lang": "en", "tokens": ["a"]}, None),
        ({"source": "web", "input_ids": [1]}, None),
        ({"language_code": "en", "translation": {"en": "a"}}, None),
    ],
)
def test_labels_and_addresses_are_not_taken_for_the_text(letters, row, chosen):
    test_a_column_is_chosen_only_where_that_is_plain(letters, row, chosen)


def test_the_advice_on_a_column_of_lists_works(letters, table):
    rows = [{"words": ["a", "b"], "data": [{"text": "c"}]}]
    with pytest.raises(tw.TokwidgetError, match=r"Series\.explode"):
        tw.stats(letters, table(rows), column="words")
    with pytest.raises(tw.TokwidgetError, match="json_normalize"):
        tw.stats(letters, table(rows), column="data")
    assert tw.stats(letters, pd.DataFrame(rows).words.explode()).summary.tokens.item() == 2
    assert tw.stats(letters, pd.json_normalize(rows, "data")).summary.tokens.item() == 1


def test_invalid_utf8_in_a_conversation_or_a_word(letters):
    invalid = pa.array([b"\xff"]).view(pa.string())
    message = pa.StructArray.from_arrays([pa.array(["user"]), invalid], ["role", "content"])
    chats = pa.table({"messages": pa.ListArray.from_arrays([0, 1], message)})
    with pytest.raises(tw.TokwidgetError, match="not valid UTF-8"):
        tw.stats(letters, chats, chat={"chat_template": "{{ messages }}"})
    for words in (invalid, pd.Series(pd.arrays.ArrowExtensionArray(invalid))):
        with pytest.raises(tw.TokwidgetError, match="not valid UTF-8"):
            tw.score_words(letters, words)


def test_unread_replies_are_named(letters):
    reply = {"text": "b", "role": "assistant", "replies": []}
    with pytest.warns(UserWarning, match=r"not read: 'replies'\. "):
        tw.stats(letters, [{"text": "a", "role": "prompter", "replies": [reply]}])


def test_a_column_of_labels_is_not_taken_for_the_text():
    rows = [{"id": 1, "lang": "en", "score": 0.5}]
    with pytest.raises(tw.TokwidgetError, match="no text column"):
        tw.stats("numbers-bpe", rows)
    assert tw.stats("numbers-bpe", rows, column="lang").summary.documents.item() == 1
