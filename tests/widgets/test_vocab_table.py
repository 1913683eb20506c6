import pandas as pd
import pytest

import tokwidget as tw
from resources import hub
from tokwidget.widgets.vocab import search as vocab_search


def texts(view, query):
    view.query = query
    return view.to_frame()["text"].tolist()


def test_the_unfiltered_frame_is_the_vocabulary():
    tok = tw.load("french-bpe")
    pd.testing.assert_frame_equal(tw.VocabTable(tok).to_frame(), tok.vocab())


def test_search_puts_the_id_and_equal_tokens_first():
    view = tw.VocabTable(hub("openai-community/gpt2"))
    assert texts(view, "262")[:2] == [" the", "262"]
    assert sorted(texts(view, "cat")[:2]) == [" cat", "cat"]
    assert texts(view, "Ġunbelievably") == [" unbelievably"]
    assert "\\" in texts(view, "\\")
    assert texts(view, r"/^\w$/")[-1].isalpha()
    assert texts(view, "no such token") == []


def test_search_takes_what_the_table_shows_and_a_pasted_id():
    view = tw.VocabTable(hub("openai-community/gpt2"))
    assert texts(view, "·cat")[0] == " cat"
    assert "·" in texts(view, "·")[:5]
    assert texts(view, "262 ") == [" the"]


def test_selected_ids_are_ids_of_the_vocabulary():
    view = tw.VocabTable("numbers-bpe")
    view.selected_ids = view.to_frame().index[2:4]
    assert view.selected_ids == [2, 3]
    for wrong in ([-4], [10**6], ["a"], [True], 3):
        with pytest.raises(tw.TokwidgetError, match="id"):
            view.selected_ids = wrong
    assert view.selected_ids == [2, 3]
    view.selected_ids = None
    assert view.selected_ids == []


def test_a_saved_part_has_used_tokens_beside_the_matches():
    view = tw.VocabTable("numbers-bpe", ["one one two"])
    held = view._data.snapshot({"_options": {"max_count": 0}, "_top": 0}, 60)["rows"]
    assert {"one", "two"} <= set(pd.DataFrame(**held)["text"])


def test_reading_options_reach_the_corpus(tmp_path):
    (tmp_path / "corpus.csv").write_text("n|text\n1|one one", encoding="utf-16-le")
    view = tw.VocabTable("numbers-bpe", tmp_path / "corpus.csv", sep="|", encoding="utf-16-le")
    assert view.to_frame().set_index("token")["count"]["one"] == 2
    with pytest.raises(tw.TokwidgetError, match="Pass a corpus too"):
        tw.VocabTable("numbers-bpe", sep="|")


def test_a_bad_or_slow_regex_is_an_error(monkeypatch):
    view = tw.VocabTable("numbers-bpe")
    with pytest.raises(tw.TokwidgetError, match="not a regular expression"):
        texts(view, "/(/")
    monkeypatch.setattr(vocab_search, "_SEARCH_SECONDS", 0)
    with pytest.raises(tw.TokwidgetError, match="Simplify"):
        texts(view, "/a/")


@pytest.mark.parametrize("sample", tw.SAMPLES)
def test_every_column_sorts_and_pages_as_the_frame_does(sample):
    view = tw.VocabTable(sample, ["M K zut one કે aa"])
    for column in view._about["columns"]:
        view._options = {"sort": column, "descending": True}
        values = view.to_frame().reset_index()[column].dropna()
        found = view._answer("vocab.search", {"query": "", "options": view._options})["result"]
        assert values.is_monotonic_decreasing
        assert [row["id"] for row in found["rows"]] == view.to_frame().index.tolist()
        assert sum(found["lengths"]) == found["total"]


def test_a_corpus_is_read_once_for_findings_and_counts():
    documents = ["one one two"]
    view = tw.VocabTable("numbers-bpe", iter(documents))
    assert view.to_frame().set_index("token")["count"][["one", "two", "ten"]].tolist() == [2, 1, 0]
    for finding, rows in tw.audit("numbers-bpe", documents).groupby("finding"):
        view._options = {"finding": finding}
        assert view.to_frame().index.tolist() == rows["id"].tolist()


def test_findings_without_a_token_are_listed_too():
    view = tw.VocabTable(hub("HuggingFaceTB/SmolLM2-135M-Instruct"), ["a"])
    assert any("0x04" in remark for remark in view._about["remarks"])
