import pandas as pd
import pytest

import tokwidget as tw
from resources import hub
from tokwidget.widgets import markup
from tokwidget.widgets import size as size_chart

CORPUS = pd.DataFrame({"kind": ["<b>fr</b>", "ta"], "text": ["le monde entier", "தமிழ் les"]})


@pytest.fixture
def view():
    return tw.SizeView("french-bpe", CORPUS, by="kind")


def test_the_tokenizer_follows_the_size(view):
    assert (view.text, view.vocab_size) == ("le monde entier", len(tw.load("french-bpe")))
    view.vocab_size = 50
    expected = tw.prune("french-bpe", vocab_size=50)
    pd.testing.assert_frame_equal(view.tokenizer.vocab(), expected.vocab())


def test_an_impossible_size_is_refused_and_changes_nothing(view):
    with pytest.raises(tw.TokwidgetError, match="is 5, but must be from 33 to 96"):
        view.vocab_size = 5
    with pytest.raises(TypeError, match="must be an int"):
        view.vocab_size = 50.0
    assert view.vocab_size == 96


def test_the_static_form_has_the_chosen_size_and_warns_of_lost_text(view):
    view.vocab_size = 47
    html = markup.to_html(view._static())
    for tokens in tw.size_curve("french-bpe", CORPUS, by="kind").loc[47]:
        assert f"<b>{tokens}</b>" in html
    assert "&lt;b&gt;fr" in html
    assert "without special tokens" in html
    assert "does not know some characters of ta." in html


def test_only_the_dearest_groups_are_drawn(monkeypatch):
    monkeypatch.setattr(size_chart, "MOST_LINES", 1)
    corpus = CORPUS.assign(text=["le", "le monde entier"])
    chart = tw.SizeView("french-bpe", corpus, by="kind")._snapshot(False)["chart"]
    assert chart["labels"] == ["ta"]
    assert any("Of 2 groups" in note for note in chart["notes"])


def test_the_handle_has_stops_among_an_extensions_tokens():
    gpt2, corpus = tw.load(hub("openai-community/gpt2")), ["தமிழ் மொழி மிகவும் பழமையான மொழி"] * 3
    extended = tw.extend(gpt2, corpus, 30)
    chart = tw.SizeView(extended, corpus)._snapshot(False)["chart"]
    assert chart["stretched"] == len(gpt2)
    assert len([size for size in chart["sizes"] if size > len(gpt2)]) > 15


def test_a_vocabulary_of_one_size():
    view = tw.SizeView(tw.train(["a"], 256), ["a b"])
    assert view._snapshot(True)["chart"]["sizes"] == [256]


def test_a_closed_view_says_so(view):
    view.close()
    with pytest.raises(tw.TokwidgetError, match="closed"):
        _ = view.tokenizer
