"""`premium` and `gini` are for translations only."""

import io
import json
import random
import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sentencepiece

import tokwidget as tw
from tokwidget.analysis.stats import measurements, run


def by_language(**sizes):
    return pd.DataFrame(
        [{"lang": lang, "text": "a " * size} for lang, own in sizes.items() for size in own]
    )


def premiums(stats):
    return stats.groups.premium.droplevel("tokenizer").to_dict()


def findings(stats):
    return [(finding.kind, finding.severity) for finding in measurements(stats).findings]


def test_equal_counts_of_unrelated_texts_have_no_premium(letters):
    sizes = random.Random(1).choices(range(5, 60), k=120)
    corpus = by_language(en=sizes[:60], same=sizes[:60], other=sizes[60:])
    with pytest.warns(UserWarning, match="bytes_per_token"):
        stats = tw.stats(letters, corpus, by="lang", reference="en")
    assert premiums(stats) == pytest.approx({"en": 1, "same": 1, "other": np.nan}, nan_ok=True)
    assert stats.summary.gini.isna().all()
    assert findings(stats) == [("unpaired", "flaw")]
    rank = pd.Series(sizes[:60]).rank().corr(pd.Series(sizes[60:]).rank())
    assert measurements(stats).pairing.correlations[2] == pytest.approx(rank)
    bounds = stats.intervals().query("measure == 'premium' and group == 'other'")
    assert bounds[["value", "low", "high"]].isna().all(axis=None)


@pytest.mark.parametrize(("pairs", "premium"), [(29, 1), (30, np.nan)])
def test_few_pairs_cannot_show_that_they_are_none(letters, pairs, premium):
    corpus = by_language(en=range(1, pairs + 1), fr=range(pairs, 0, -1))
    found = premiums(tw.stats(letters, corpus, by="lang", reference="en"))["fr"]
    assert found == pytest.approx(premium, nan_ok=True)


def test_unequal_counts_warn_only_under_a_reference(letters):
    corpus = by_language(en=[1, 2], fr=[3], de=[2, 4])
    with pytest.warns(UserWarning, match="'fr' has 1 and 'en' has 2"):
        stats = tw.stats(letters, corpus, by="lang", reference="en")
    assert premiums(stats) == pytest.approx({"en": 1, "fr": np.nan, "de": 2}, nan_ok=True)
    with warnings.catch_warnings(action="error"):
        stats = tw.stats(letters, corpus, by="lang")
    assert stats.summary.gini.isna().all() and "bytes_per_token" in stats.notes[-1]


def test_a_corpus_sorted_by_length_pairs_up(letters):
    rng = np.random.default_rng(0)
    sizes = np.sort(rng.integers(5, 15, 20_000))
    corpus = by_language(en=sizes, fr=sizes + rng.integers(0, 4, len(sizes)))
    assert premiums(tw.stats(letters, corpus, by="lang", reference="en"))["fr"] > 1


def test_blank_lines_between_translations_do_not_count(letters):
    corpus = by_language(en=[1, 0, 2], fr=[2, 4])
    assert premiums(tw.stats(letters, corpus, by="lang", reference="en"))["fr"] == 2


@pytest.mark.parametrize("options", [{"by": "lang"}, {"column": ["text", "other"]}])
def test_groups_without_any_text_have_no_gini(letters, options):
    corpus = by_language(en=[0], fr=[0]).assign(other=" ")
    assert tw.stats(letters, corpus, **{"column": "text"} | options).summary.gini.isna().all()


@pytest.mark.parametrize("gap", [None, "", " "])
def test_columns_leave_out_a_row_without_its_translation(letters, gap):
    corpus = pd.DataFrame({"en": ["a b", "a b c", gap], "fr": ["a b c d", gap, "a"]})
    stats = tw.stats(letters, corpus, column=["en", "fr"], reference="en")
    assert premiums(stats) == {"en": 1, "fr": 2}
    assert stats.summary.gini.item() == pytest.approx(1 / 6)
    assert ("lone rows", "remark") in findings(stats)


@pytest.mark.parametrize("gap", [None, ""])
@pytest.mark.parametrize("gaps", [[2, 4], [4]], ids=["one in each group", "one in all"])
def test_a_gap_in_a_group_does_not_shift_its_later_translations(letters, gap, gaps):
    corpus = by_language(en=[1, 2, 9, 3], fr=[2, 4, 18, 6])
    corpus.loc[gaps, "text"] = gap
    stats = tw.stats(letters, corpus, by="lang", reference="en")
    assert premiums(stats) == {"en": 1, "fr": 2}
    assert ("lone rows", "remark") in findings(stats)


def test_columns_of_questions_and_answers_do_not_pair_up(letters):
    sizes = np.random.default_rng(0).integers(1, 50, (80, 2))
    corpus = pd.DataFrame([["a " * n for n in row] for row in sizes], columns=["q", "a"])
    assert np.isnan(premiums(tw.stats(letters, corpus, column=["q", "a"], reference="q"))["a"])


@pytest.mark.parametrize(
    ("reference", "french", "reads"), [("en", 40, 1), (None, 40, 2), (None, 39, 1)]
)
def test_dask_reads_again_only_for_a_gini(letters, monkeypatch, reference, french, reads):
    monkeypatch.setattr(run, "SENT_UNASKED", 5)
    corpus, read = by_language(en=range(1, 41), de=range(2, 42), fr=range(3, french + 3)), []
    lazy = dd.from_pandas(corpus, npartitions=3)
    lazy = lazy.map_partitions(lambda rows: read.append(1) or rows, meta=lazy._meta)
    options = {"column": "text", "by": "lang", "reference": reference}
    with dask.config.set(scheduler="synchronous"):
        found = tw.stats(letters, lazy, **options)
    expected = tw.stats(letters, corpus, **options)
    pd.testing.assert_frame_equal(found.summary, expected.summary, check_exact=True)
    pd.testing.assert_frame_equal(found.intervals(), expected.intervals(), check_exact=True)
    assert found.summary.gini.notna().all() == (french == 40)
    assert len(read) == 3 * reads


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    folder, vocab = tmp_path_factory.mktemp("marian"), {"</s>": 0, "<unk>": 1, "<pad>": 2}
    for side, text in (("source", "hello big world"), ("target", "bonjour le monde")):
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([text] * 50),
            model_writer=model,
            model_type="bpe",
            vocab_size=30,
            minloglevel=2,
        )
        (folder / f"{side}.spm").write_bytes(model.getvalue())
        pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        for number in range(pieces.get_piece_size()):
            vocab.setdefault(pieces.id_to_piece(number), len(vocab))
    (folder / "vocab.json").write_text(json.dumps(vocab))
    config = {"tokenizer_class": "MarianTokenizer", "source_lang": "en", "target_lang": "fr"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ({"fr": "bonjour"}, {"column": "fr"}),
        ({"target": "bonjour"}, {}),
        ({"t": {"en": "hello", "fr": "bonjour"}}, {"column": ["t.en", "t.fr"]}),
        ({"en": "hello", "French": "bonjour"}, {"column": ["en", "French"]}),
        ({"text": "bonjour", "lang": "fr"}, {"by": "lang"}),
    ],
)
def test_marian_refuses_its_target_language(marian, row, options):
    with pytest.raises(tw.TokwidgetError, match=r"target\.spm"):
        tw.stats(marian, [row], **options)


def test_the_advice_for_marians_target_gives_the_lengths_of_transformers(marian):
    transformers = pytest.importorskip("transformers")
    theirs, text = transformers.AutoTokenizer.from_pretrained(marian), "bonjour le monde"
    lengths = tw.stats(marian / "target.spm", [{"fr": text}], column="fr").lengths
    assert lengths.iloc[0, 0] + 1 == len(theirs(text_target=text).input_ids)
    source = tw.stats(marian, [{"en": "hello world"}], column="en")
    assert source.lengths.iloc[0, 0] == len(theirs("hello world").input_ids)
    assert findings(source) == []
