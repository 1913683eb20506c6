"""Every doubt is a note and a warning, and a sound corpus gives none."""

import shutil
import warnings

import dask.bag
import dask.dataframe
import pandas as pd
import pytest

import tokwidget as tw
from resources import hub
from tokwidget.analysis.stats import measurements


def doubts(tokenizer, corpus, **options):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        stats = tw.stats(tokenizer, corpus, **options)
        repr(stats)
    raised = [warning for warning in raised if warning.category is UserWarning]
    assert all(warning.filename == __file__ for warning in raised)
    messages = [str(warning.message) for warning in raised]
    assert messages == [
        note for note in stats.notes if not note.startswith("The text is from the column")
    ]
    return messages


def grouped(labels):
    return pd.DataFrame({"text": "a", "language": labels})


@pytest.mark.parametrize(
    "twins", [["fr", "FR "], ["caf\xe9", "cafe\u0301"], [7, "7"], ["hi", "hi."]]
)
def test_labels_that_look_alike(letters, twins):
    (doubt,) = doubts(letters, grouped(["en", *twins]), by="language")
    assert f"{twins[0]!r}, {twins[1]!r} differ only in" in doubt


def test_missing_documents_and_none_at_all(letters):
    assert doubts(letters, ["a", None]) == ["Documents skipped because they are missing: 1."]
    assert doubts(letters, []) == ["The corpus has no documents."]


def test_a_tokenizers_own_note_counts_if_it_bears_on_the_tokens(letters):
    assert letters.notes and not doubts(letters, ["a"])
    (doubt,) = doubts("arabic-ctc", ["a"])
    assert doubt.startswith("arabic-ctc: vocab.json is missing")
    assert (
        tw.stats({"tokenizer_class": "Wav2Vec2CTCTokenizer"}, ["a"]).summary.documents.item() == 1
    )


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.csv", "id,text\n1,a\n,\n,\n2,b\n", "all their cells are empty: 2"),
        ("a.csv", "text\na\n\nb\n", "all their cells are empty: 1"),
        ("a.csv", '\ufeff"id","text"\r\n1,a\r\n' * 3, "repeat the header: 2"),
        ("a.csv", "country,2023\nPeru,1\n", None),
        ("a.csv", "Harbour log\n\nid,text\n1,a\n", "above the header: 1"),
        ("a.csv", "sep=;\nid;text\n1;a\n", None),
        ("a.txt", "\tindented\n" * 30, None),
        ("a.csv", "Customer feedback\nit was bad\n", None),
        ("a.csv", "text,2023\nit was bad,1\n", None),
        ("a.csv", 'id,text\n1,"a\nb, c"\n2,"a,\nb"\n3,"a\n\nb"\n\n', None),
    ],
)
def test_rows_that_are_skipped_or_merged(letters, tmp_path, name, data, expected):
    (tmp_path / name).write_bytes(data.encode())
    found = doubts(letters, tmp_path / name)
    assert [expected in doubt and name in doubt for doubt in found] == [True] * bool(expected)


def test_a_column_named_text_is_read_beside_other_text(letters):
    rows = [{"title": "a", "text": "b c", "lang": "en"}]
    (doubt,) = doubts(letters, rows)
    assert "not read: 'title'." in doubt
    assert doubts(letters, rows, column="text") == []
    with pytest.warns(UserWarning):
        assert tw.stats(letters, rows).summary.tokens.item() == 2


def test_an_empty_file_among_others(letters, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}')
    (tmp_path / "b.jsonl").touch()
    (doubt,) = doubts(letters, tmp_path)
    assert "empty" in doubt and "b.jsonl" in doubt


def test_notes_come_back_from_partitions_once(letters):
    bag = dask.bag.from_sequence(['[{"role": "user", "content": "a"}]'] * 3, npartitions=3)
    with dask.config.set(scheduler="synchronous"):
        (doubt,) = doubts(letters, bag)
    assert "conversations written out as strings" in doubt


@pytest.mark.parametrize("value", [{"en": "a", "fr": "b"}, ["a", "b"], [{"text": "a"}]])
def test_nested_data_that_dask_made_strings(letters, value):
    frame = dask.dataframe.from_pandas(pd.DataFrame({"nested": [value]}), npartitions=1)
    for corpus in (frame, frame["nested"]):
        with pytest.raises(tw.TokwidgetError, match="convert-string"):
            tw.stats(letters, corpus)
    assert not doubts(letters, ["['tis the season] a", '{"a": 1}'])


def test_the_note_on_auto_tokenizer_warns_once(tmp_path):
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(hub("HuggingFaceTB/SmolLM2-135M-Instruct") / name, tmp_path)
    (doubt,) = doubts(tmp_path, ["a"])
    with warnings.catch_warnings(action="error"):
        again = tw.stats(tmp_path, ["a"])
    assert again.notes == [doubt]
    assert [finding.kind for finding in measurements(again).findings] == ["auto_tokenizer"]
