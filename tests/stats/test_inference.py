"""Intervals, typical tokens and the padding of batches, against slow ways to the same numbers."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from tokwidget.analysis.stats import measurements
from tokwidget.analysis.stats.intervals import RatioSums

WORDS = ["a", "b", "un", "vingt", "nineteen", "é", "x7"]


def documents(rng, count):
    """They differ in length, and in how often they use each word."""
    sizes = np.ceil(rng.lognormal(2.5, 0.6, count)).astype(int)
    mixes = rng.dirichlet(np.ones(len(WORDS)), count)
    return [" ".join(rng.choice(WORDS, n, p=mix)) for n, mix in zip(sizes, mixes, strict=True)]


def translated(rng, texts):
    return [text + " vingt" * rng.binomial(len(text.split()), 0.3) for text in texts]


def sums_of(stats, texts):
    """By measure, what each document adds to its numerator and denominator."""
    first, rows = (stats.documents.query("group == 'fr'").iloc[at::2] for at in (0, 1))
    english = stats.documents.query("group == 'en'").iloc[1::2]
    visible = [len(text.replace(" ", "")) for text in texts]
    return {
        "fertility": (rows.tokens, rows.words),
        "chars_per_token": (rows.characters, rows.tokens),
        "bytes_per_token": (rows.bytes, rows.tokens),
        "lost_rate": (rows.lost, visible),
        "premium": (rows.tokens, english.tokens),
        "relative_tokens": (rows.tokens, first.tokens),
    }


def test_intervals_agree_with_a_bootstrap(pair):
    rng = np.random.default_rng(0)
    english = documents(rng, 400)
    corpus = pd.DataFrame({"en": english, "fr": translated(rng, english)})
    stats = tw.stats(pair, corpus, column=["en", "fr"], reference="en")
    draws = rng.integers(0, 400, (4000, 400))
    for level in (0.95, 0.8):
        found = stats.intervals(level).query("group == 'fr' and tokenizer == 'french-bpe'")
        found = found.set_index("measure")
        for measure, both in sums_of(stats, corpus.fr).items():
            y, x = map(np.array, both)
            low, high = np.quantile(
                y[draws].sum(1) / x[draws].sum(1), [0.5 - level / 2, 0.5 + level / 2]
            )
            assert found.value[measure] == pytest.approx(y.sum() / x.sum())
            bounds = found.loc[measure, ["low", "high"]].tolist()
            assert bounds == pytest.approx([low, high], abs=0.05 * (high - low)), measure


def test_95_percent_of_the_intervals_cover_the_truth(pair):
    rng = np.random.default_rng(1)
    english = documents(rng, 1500)
    population = pd.DataFrame({"en": english, "fr": translated(rng, english)})
    options = {"column": ["en", "fr"], "reference": "en"}
    wanted = "tokenizer == 'french-bpe' and group == 'fr'"
    truth = tw.stats(pair, population, **options).intervals().query(wanted).set_index("measure")
    # Each sample of 50 documents is a group.
    samples = population.sample(50 * 1000, replace=True, random_state=0)
    samples["sample"] = np.arange(len(samples)) // 50
    stats = tw.stats(pair, samples, column="fr", by="sample")
    found = stats.intervals().dropna(subset="group").query("tokenizer == 'french-bpe'")
    true = truth.value[found.measure].to_numpy()
    coverage = ((found.low <= true) & (true <= found.high)).groupby(found.measure).mean()
    assert len(coverage) == 5 and coverage.between(0.92, 0.97).all(), coverage
    # A corpus has one reference, so the premiums' sums are taken here.
    x, y = (pair[1].count(samples[side], add_special_tokens=False) for side in ("en", "fr"))
    x, y = (tokens.to_numpy().reshape(-1, 50) for tokens in (x, y))
    _, low, high = RatioSums(50, *(v.sum(1) for v in (y, x, y * y, x * y, x * x))).interval(0.95)
    assert 0.92 < np.mean((low <= truth.value["premium"]) & (truth.value["premium"] <= high)) < 0.97


def test_the_rows_of_intervals(pair):
    texts = documents(np.random.default_rng(0), 19)
    corpus = pd.DataFrame({"text": texts, "lang": ["en"] * 10 + [None] * 9})
    stats = tw.stats(pair, corpus, by="lang")
    found = stats.intervals()
    assert found.columns.tolist() == ["group", "tokenizer", "measure", "value", "low", "high"]
    assert found.group.unique().tolist() == [None, "en", "(missing)"]
    assert found.low.isna().tolist() == (found.group == "(missing)").tolist()
    whole = found[found.group.isna()].pivot(index="tokenizer", columns="measure", values="value")
    relative = stats.summary.tokens / stats.summary.tokens.iloc[0]
    expected = stats.summary.assign(relative_tokens=relative).loc[whole.index, whole.columns]
    assert whole.equals(expected) and len(whole.columns) == 5
    there, back = (
        measurements(stats).relative_tokens(*names)
        for names in itertools.permutations(stats.summary.index)
    )
    assert there == pytest.approx([1 / back[0], 1 / back[2], 1 / back[1]])


def test_what_cannot_be_told_has_no_interval():
    found = tw.stats("arabic-ctc", ["ab"] * 20).intervals().set_index("measure")
    assert found.loc["lost_rate", ["value", "low", "high"]].isna().all()
    assert tw.stats("french-bpe", []).intervals().value.isna().all()


def test_typical_tokens_are_those_of_the_papers_formula(pair):
    rng = np.random.default_rng(2)
    corpus = pd.DataFrame({"text": documents(rng, 30), "set": list("xyz") * 10})
    stats = tw.stats(pair, corpus, by="set")
    for most, tok, group in itertools.product((1, 20), pair, "xyz"):
        own, rest = (
            Counter(np.concatenate(tok.encode_batch([*texts], add_special_tokens=False)).tolist())
            for texts in (corpus.text[corpus.set == group], corpus.text[corpus.set != group])
        )
        prior, scores = own + rest, {}
        for id in own:
            counts = [side[id] + prior[id] for side in (own, rest)]
            totals = [side.total() + prior.total() for side in (own, rest)]
            a, b = (math.log(n / (total - n)) for n, total in zip(counts, totals, strict=True))
            scores[id] = (a - b) / math.sqrt(1 / counts[0] + 1 / counts[1])
        ids = sorted((id for id in sorted(own) if scores[id] > 0), key=lambda id: -scores[id])[
            :most
        ]
        found = stats.typical_tokens(most).query("group == @group and tokenizer == @tok.name")
        assert found.id.tolist() == ids != []
        assert found.z.tolist() == pytest.approx([scores[id] for id in ids])
        assert found["count"].tolist() == [own[id] for id in ids]
        assert found.rate.tolist() == [own[id] / own.total() for id in ids]
        assert found.other_rate.tolist() == [rest[id] / rest.total() for id in ids]
    columns = ["group", "tokenizer", "id", "text", "count", "rate", "other_rate", "z"]
    assert found.columns.tolist() == columns


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("texts", [{"x": "a b"}, {"x": "a", "y": "a a"}, {"x": "a b", "y": ""}, {}])
def test_no_token_is_typical_without_a_contrast(letters, texts):
    corpus = pd.DataFrame({"set": list(texts), "text": list(texts.values())}, dtype=str)
    assert tw.stats(letters, corpus, column="text", by="set").typical_tokens().empty


@pytest.mark.parametrize("batch_size", [1, 2, 4, 6, 100])
def test_padding_is_the_mean_over_all_shuffles(letters, batch_size):
    lengths = [3, 4, 4, 7, 9, 20]
    stats = tw.stats(letters, ["a " * (length - 2) for length in lengths])
    found = stats.length_limits([8, 64], batch_size=batch_size)
    for limit in (8, 64):
        kept = [min(length, limit) for length in lengths]
        orders = list(itertools.permutations(kept))
        batches = (
            order[at : at + batch_size] for order in orders for at in range(0, 6, batch_size)
        )
        places = sum(len(batch) * max(batch) for batch in batches) / len(orders)
        assert found.padding_rate["letters", limit] == pytest.approx(1 - sum(kept) / places)
    assert found.cut_rate.equals(stats.length_limits([8, 64]).cut_rate)
    assert tw.stats(letters, []).length_limits(8, batch_size=batch_size).isna().all(axis=None)


@pytest.mark.parametrize(
    ("call", "error", "advice"),
    [
        (lambda s: s.intervals(95), tw.TokwidgetError, "0.95"),
        (lambda s: s.intervals("95%"), TypeError, "0.95"),
        (lambda s: s.typical_tokens(), tw.TokwidgetError, "by="),
        (lambda s: s.typical_tokens(0), tw.TokwidgetError, "at least 1"),
        (lambda s: s.length_limits(8, batch_size=0), tw.TokwidgetError, "batch_size"),
        (lambda s: s.length_limits(8, batch_size=2.5), TypeError, "batch_size"),
    ],
)
def test_wrong_arguments(letters, call, error, advice):
    with pytest.raises(error, match=advice):
        call(tw.stats(letters, ["a"]))


def test_templates_that_refuse_conversations_are_not_compared(letters):
    template = "{% if messages[0].content == 'e' %}{{ raise_exception('no') }}{% endif %}a b"
    rows = [{"set": c, "messages": [{"role": "user", "content": c}]} for c in "ae"] * 10
    stats = tw.stats({"x": letters, "y": letters}, rows, by="set", chat={"chat_template": template})
    found = stats.intervals().query("measure == 'relative_tokens' and tokenizer == 'y'")
    assert found.value.tolist() == pytest.approx([np.nan, 1, np.nan], nan_ok=True)
