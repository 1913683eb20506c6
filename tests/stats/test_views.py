"""What CorpusView and Explorer do without a browser."""

import gc
import weakref

import pytest

import tokwidget as tw


def test_stats_display_as_a_view_with_a_static_table(letters):
    data, _ = tw.stats({"<s>": letters}, ["a x"])._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in data
    assert "&lt;s&gt; (lossy)" in data["text/html"]
    assert "50.00%" in data["text/html"]


def test_a_token_lists_the_documents_that_have_most_of_it(letters):
    view = tw.CorpusView(tw.stats(letters, ["a b", "c", "b b"]))
    entries = view._handlers["corpus.worst"](0, "token", letters.token_to_id("b"))
    assert [entry["preview"] for entry in entries] == ["b b", "a b"]


def test_a_view_needs_stats():
    with pytest.raises(TypeError, match=r"tw\.stats"):
        tw.CorpusView(["a"])


def test_closing_an_explorer_frees_its_tokenizers():
    explorer = tw.Explorer(["french-bpe", "numbers-bpe"])
    assert "72 documents" in explorer._repr_mimebundle_()["text/html"]
    tokenizer = weakref.ref(explorer._tokenizers["french-bpe"])
    explorer.close()
    gc.collect()
    assert tokenizer() is None
    with pytest.raises(tw.TokwidgetError, match="closed"):
        explorer.to_html()
