import json

import pytest

import tokwidget as tw
from tokwidget.widgets.markup import to_html


def overview(explorer, corpus):
    return explorer._answer("corpus.overview", {"corpus": corpus})["result"]


@pytest.mark.filterwarnings("error::UserWarning")
def test_each_sample_is_measured_on_text_that_it_does_not_lose():
    explorer = tw.Explorer()
    assert explorer._corpus_of == explorer._vocabulary_of == explorer._example
    for sample in tw.SAMPLES:
        measured = overview(explorer, sample)
        (own,) = measured["tokenizers"]
        assert (own["name"], measured["losses"]["rows"][0][1]) == (sample, [])
        assert measured["documents"] >= 9


def test_a_reference_asks_for_the_parallel_text():
    explorer = tw.Explorer(["french-bpe", "numbers-bpe"], reference="French")
    assert "Tokens relative to French" in json.dumps(overview(explorer, ""))


@pytest.mark.parametrize(("special", "length"), [(True, 4), (False, 2)])
def test_add_special_tokens_is_as_in_stats(special, length):
    explorer = tw.Explorer(["protein-wordpiece"], ["M K"], add_special_tokens=special)
    assert overview(explorer, "")["tokenizers"][0]["lengths"] == [length]
    assert explorer._compared["_special_tokens"] is special


def test_a_vocabulary_has_the_counts_of_the_users_corpus():
    explorer = tw.Explorer(["french-bpe", "numbers-bpe"], iter(["one one two"]))
    table = tw.VocabTable("numbers-bpe", ["one one two"])
    assert explorer._table("numbers-bpe").table.frame.equals(table.to_frame())


def test_selected_is_the_open_list():
    explorer = tw.Explorer(["numbers-bpe"], ["one", "one two"])
    assert explorer.selected.empty
    explorer._corpus = {"_listing": {"tokenizer": 0, "kind": "length", "key": None}}
    assert explorer.selected.tokens.to_dict() == {1: 2, 0: 1}


def test_the_static_copy_is_of_the_open_tab():
    explorer = tw.Explorer(["numbers-bpe", "french-bpe"], ["one"])
    marks = {"Compare": "Tokenizers compared", "Vocabulary": "stored", "Corpus": "1 document"}
    for explorer._tab in marks:
        page = to_html(explorer._static())
        assert [tab for tab, mark in marks.items() if mark in page] == [explorer._tab]
