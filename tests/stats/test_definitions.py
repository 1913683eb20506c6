"""Worked values, and the corners of each definition."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from resources import hub
from tokwidget.analysis.stats import kept_documents, measurements, token_counts
from tokwidget.corpus import progress


def row(tokenizer, texts):
    return tw.stats(tokenizer, texts).summary.iloc[0]


def test_worked_values_of_gpt2():
    gpt2 = tw.load(hub("openai-community/gpt2"))
    assert row(gpt2, ["the cat sat on the unbelievably fluffy doormat"]).fertility == 1.25
    hindi = row(gpt2, ["नमस्ते दुनिया"])
    assert hindi.chars_per_token == pytest.approx(0.5652, abs=5e-5)
    assert hindi.bytes_per_token == pytest.approx(1.6087, abs=5e-5)
    parallel = pd.DataFrame({"lang": ["hi", "en"], "text": ["नमस्ते दुनिया", "Hello world"]})
    premium = tw.stats(gpt2, parallel, by="lang", reference="en").groups.premium
    assert premium.tolist() == [11.5, 1]


def test_renyi_efficiency_divides_by_the_whole_vocabulary(letters):
    found = row(letters, ["a a a a b b c d"])
    assert found.renyi_efficiency == pytest.approx(0.4867781475)
    assert found.vocab_used == 0.5


def test_gini(letters):
    corpus = pd.DataFrame({"group": list("xyz"), "text": ["a a", "a", "a a a a"]})
    assert tw.stats(letters, corpus, by="group").summary.gini.item() == pytest.approx(0.2857142857)


def test_only_lengths_include_the_template_and_nothing_includes_padding(letters):
    stats = tw.stats(letters, ["a b c d e a", "a"])
    assert stats.summary[["tokens", "fertility", "length_max"]].iloc[0].tolist() == [7, 1, 8]
    assert stats.lengths["letters"].tolist() == [8, 3]
    assert stats.tokens.iloc[0].tolist() == ["letters", 3, "a", "a", 3]
    assert token_counts(letters, ["a b a"], None).tolist() == [0, 0, 0, 2, 1, 0, 0, 0]


def test_loss_is_unknown_plus_dropped_over_visible_characters(letters):
    found = row(letters, ["a7 xyz  b"])
    assert (found.lost_rate, found.unknown_rate) == (4 / 6, 1 / 3)


def test_pieces_are_a_floor_and_line_breaks_can_be_lost():
    names = [
        "openai-community/gpt2",
        "google-bert/bert-base-uncased",
        "FacebookAI/xlm-roberta-base",
    ]
    gpt2, *others = (tw.load(hub(name)) for name in names)
    assert row(gpt2, ["the doormat"])[["pieces", "tokens"]].tolist() == [2, 4]
    summary = tw.stats([gpt2, *others], ["one\ntwo\n\n"]).summary
    assert summary.newline_lost_rate.tolist() == [0, 1, 1]
    assert summary.vocab_size.tolist() == [50257, 30522, 250002]


def test_lengths_without_special_tokens(letters):
    stats = tw.stats(letters, ["a b", "a"], add_special_tokens=False)
    assert stats.lengths["letters"].tolist() == [2, 1]
    assert stats.summary.length_max.item() == 2


def test_length_limits(letters):
    limits = tw.stats(letters, ["a b c d e a", "a", None]).length_limits([4, 8])
    assert limits.loc["letters", 4].tolist() == [1 / 2, 4 / 11, 1 - 7 / 8]
    assert limits.loc["letters", 8].tolist() == [0, 0, 1 - 11 / 16]


@pytest.mark.parametrize(
    ("limits", "error", "advice"),
    [([0], tw.TokwidgetError, "at least 1"), ([1.5], TypeError, "math.ceil")],
)
def test_wrong_limits(letters, limits, error, advice):
    with pytest.raises(error, match=advice):
        tw.stats(letters, ["a"]).length_limits(limits)


def test_tokens_with_no_id_are_told_apart_and_their_loss_cannot_be_told():
    stats = tw.stats("arabic-ctc", ["kaataba"])
    unlisted = stats.tokens[stats.tokens.id == -1]
    assert dict(zip(unlisted.text, unlisted["count"], strict=True)) == {
        "a": 2,
        "b": 1,
        "k": 1,
        "t": 1,
    }
    found = stats.summary.iloc[0]
    assert found.tokens == 6
    assert found[["lost_rate", "unknown_rate"]].isna().all()
    assert np.isnan(found.vocab_used) and np.isnan(found.renyi_efficiency)


@pytest.mark.parametrize(
    ("texts", "documents", "missing"),
    [([], 0, 0), (["", " "], 2, 0), ([None, np.nan, pd.NA], 0, 3), (["", pd.NA, pd.NaT], 1, 2)],
)
def test_nothing_to_count(pair, texts, documents, missing):
    stats = tw.stats(pair, texts)
    found = stats.summary.iloc[0]
    assert (found.documents, found.missing, found.tokens) == (documents, missing, 0)
    assert np.isnan(found.fertility) and np.isnan(found.lost_rate)
    assert stats.summary.dtypes.equals(tw.stats(pair, ["a"]).summary.dtypes)
    assert stats.tokens.empty and stats.groups.empty
    assert stats.length_limits([4]).cut_rate.isna().all() == (documents == 0)


def test_lengths_are_the_counts_with_the_index(letters):
    texts = pd.Series(["a b", None, ""], index=list("zyz"))
    lengths = tw.stats(letters, texts).lengths["letters"]
    pd.testing.assert_series_equal(lengths, letters.count(texts).astype("Int32"), check_names=False)
    assert tw.stats(letters, ["a"] * 1000).lengths.memory_usage(index=False).sum() == 4000


def test_a_missing_label_is_a_group_and_a_group_may_have_no_document(letters):
    corpus = pd.DataFrame({"group": ["x", None, "y", np.nan], "text": ["a", "b", None, "c c"]})
    groups = tw.stats(letters, corpus, by="group", reference="x").groups
    assert groups.tokens.tolist() == [1, 3, 0]
    assert groups.missing.tolist() == [0, 0, 1]
    assert groups.length_p50.isna().tolist() == [False, False, True]


def test_wrong_reference(letters, frame):
    with pytest.raises(tw.TokwidgetError, match="groups: 'en', 'NA', 'fr'"):
        tw.stats(letters, frame, by="lang", reference="de")
    with pytest.raises(tw.TokwidgetError, match="needs by="):
        tw.stats(letters, frame, column="text", reference="en")


def test_many_groups_do_not_cost_a_vocabulary_each():
    gpt2 = tw.load(hub("openai-community/gpt2"))
    corpus = pd.DataFrame({"group": range(20_000), "text": "one two two"})
    assert len(tw.stats(gpt2, corpus[:9], by="group").groups) == 9
    tracemalloc.start()
    stats = tw.stats(gpt2, corpus, by="group")
    assert (stats.groups.vocab_used == 2 / gpt2.vocab_size).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(corpus) * gpt2.vocab_size / 8
    assert len(measurements(stats).worst.all()) == kept_documents.RANKED_GROUPS


def test_lengths_and_the_kept_documents_are_kept_across_blocks(letters):
    sizes = np.random.default_rng(0).integers(1, 3000, 1500)
    texts = ["a " * size + "x" * (row % 7) for row, size in enumerate(sizes)]
    stats = tw.stats(letters, texts)
    lengths = stats.lengths["letters"]
    assert lengths.tolist() == letters.count(texts).tolist()
    loss = pd.Series([row % 7 / (size + row % 7) for row, size in enumerate(sizes)])
    for measure, scores in (("length", lengths), ("loss", loss)):
        kept = measurements(stats).worst.by_measure(0, measure, None)
        assert [document.row for document in kept] == scores.nlargest(5).index.tolist()
        assert [document.text for document in kept] == [texts[d.row][:4096] for d in kept]
    bins = np.searchsorted(kept_documents.length_bin_ends(), lengths)
    for length_bin, members in lengths.groupby(bins):
        kept = measurements(stats).worst.by_length_bin(0, length_bin)
        assert [lengths[document.row] for document in kept] == members.nlargest(5).tolist()


def test_a_bar_shows_only_for_long_work(letters, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 1e9)
    several_blocks = ["a " * 1000] * 1000
    tw.stats(letters, several_blocks)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    tw.stats(letters, several_blocks, progress=False)
    tw.stats(letters, ["a"])
    assert "Counting" not in capsys.readouterr().err
    tw.stats(letters, several_blocks)
    assert "Counting" in capsys.readouterr().err


def test_an_interrupt_stops_an_endless_corpus_and_leaves_no_trace(letters):
    def interrupted():
        yield from itertools.repeat("a b " * 1000, 2000)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tw.stats(letters, interrupted())
    assert tw.stats(letters, ["a"]).tokens["count"].tolist() == [1]


def test_stats_survive_pickling(pair, frame, assert_same):
    stats = tw.stats(pair, frame, by="lang")
    assert_same(pickle.loads(pickle.dumps(stats)), stats)
