"""`Stats.documents`, and the rows of it that a list of the view stands for."""

import dask
import dask.bag
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from tokwidget.analysis.stats import measurements, totals
from tokwidget.analysis.stats.kept_documents import length_bin_ends
from tokwidget.pipeline.bulk import word_cache

SUMMED = ["bytes", "characters", "words", "tokens"]
TEMPLATE = (
    "{% for m in messages %}{% if m.content == 'e' %}{{ raise_exception('no') }}{% endif %}"
    "d {{ m.content }} d {% endfor %}"
)


@pytest.fixture(scope="module")
def corpus():
    rng = np.random.default_rng(0)
    words = ["a", "b", "é", "x7", "deux"]
    texts = [" ".join(rng.choice(words, size)) for size in rng.integers(0, 30, 200)]
    texts[7] = None
    frame = pd.DataFrame({"text": texts, "lang": rng.choice(["en", "fr", None], 200)})
    return frame.set_axis(pd.Index([f"d{n}" for n in rng.permutation(200)], name="id"))


def spread(corpus):
    return dd.from_pandas(corpus, npartitions=4, sort=False)


def computed(lazy):
    assert isinstance(lazy, dd.DataFrame)
    return lazy.compute(scheduler="synchronous")


def test_worked_values(letters):
    stats = tw.stats(letters, pd.Series({"p": "a7 é  b", "q": None, "r": ""}))
    assert stats.documents.columns.tolist() == ["tokenizer", "group", *SUMMED, "lost"]
    assert stats.documents.drop(columns="group").T.to_dict("list") == {
        "p": ["letters", 8, 7, 3, 3, 2],
        "r": ["letters", 0, 0, 0, 0, 0],
    }
    assert stats.documents.group.isna().all()


def test_its_rows_are_the_corpus_and_its_sums_the_summary(pair, corpus):
    stats = tw.stats(pair, corpus, by="lang")
    present = corpus.dropna(subset="text")
    for tok in pair:
        own = stats.documents[stats.documents.tokenizer == tok.name]
        assert own.index.equals(present.index)
        assert own.tokens.tolist() == tok.count(present.text, add_special_tokens=False).tolist()
        assert own.group.astype(object).fillna("-").tolist() == present.lang.fillna("-").tolist()
        assert own[SUMMED].sum().tolist() == stats.summary.loc[tok.name, SUMMED].tolist()
        assert own.lost.sum() == stats.lost["count"][stats.lost.tokenizer == tok.name].sum()


def test_several_columns_have_the_labels_of_lengths(pair):
    frame = pd.DataFrame({"en": ["a", "b c"], "fr": ["d", "e"]}, [5, 3])
    stats = tw.stats(pair, frame, column=["en", "fr"])
    assert stats.documents.index.equals(stats.lengths.index.repeat(2))
    assert stats.documents.group.tolist() == ["en", "en", "fr", "fr"] * 2


def test_a_loss_that_cannot_be_told_is_missing(letters):
    assert tw.stats([letters, "arabic-ctc"], ["x"]).documents.lost.tolist() == [1, pd.NA]


def test_an_empty_corpus_has_the_columns(pair):
    assert tw.stats(pair, []).documents.dtypes.equals(tw.stats(pair, ["a"]).documents.dtypes)


def test_a_number_takes_four_bytes_and_the_text_is_held_once(pair, corpus):
    table = measurements(tw.stats(pair, corpus.text.dropna())).total.documents
    # Bytes, characters, words and visible characters; then tokens and lost for each tokenizer.
    assert table.nbytes == 4 * table.rows * (4 + 2 * 2)


def test_conversations_have_each_templates_own_text(letters):
    rows = [[{"role": "user", "content": content}] for content in ("a b", "e")] + [None]
    stats = tw.stats(letters, rows, chat={"chat_template": TEMPLATE})
    assert stats.documents[SUMMED].T.to_dict("list") == {0: [8, 8, 4, 4]}
    assert stats.tokens["count"].sum() == 4


def test_dask_gives_the_same_lazily(pair, corpus):
    found, expected = (tw.stats(pair, c, by="lang") for c in (spread(corpus), corpus))
    pd.testing.assert_frame_equal(
        computed(found.documents), expected.documents, check_index_type=False
    )
    pd.testing.assert_frame_equal(found.intervals(), expected.intervals(), check_exact=True)
    pd.testing.assert_frame_equal(found.typical_tokens(), expected.typical_tokens())
    texts = corpus.text.tolist()
    with dask.config.set(scheduler="synchronous"):
        bag = tw.stats(pair, dask.bag.from_sequence(texts, npartitions=3))
    pd.testing.assert_frame_equal(computed(bag.documents), tw.stats(pair, texts).documents)


@pytest.mark.parametrize("form", [pd.DataFrame, spread])
def test_lists_go_by_the_frames_own_labels(letters, corpus, form):
    measured = measurements(tw.stats(letters, form(corpus), by="lang"))
    every, examples = tw.stats(letters, corpus, by="lang").documents, measured.examples()
    french, in_bin = measured.labels.index("fr"), int(np.searchsorted(length_bin_ends(), 20))
    lists = {
        ("length", None): every,
        ("loss", french): every.query("group == 'fr' and lost > 0"),
        ("fertility", None): every.query("words > 0"),
        ("bin", in_bin): every[(every.tokens + 2).between(17, 20)],
        ("token", letters.token_to_id("b")): None,
    }
    for (kind, key), expected in lists.items():
        shown = examples.listed(0, kind, key)
        labels = [example.row_name.split("'")[1] for example in shown]
        assert corpus.text[labels].tolist() == [example.text for example in shown] != []
        rows = measured.document_rows.listed(0, kind, key, kept=[each.row for each in shown])
        if form is spread:
            rows = computed(rows)
        else:
            assert rows.index[: len(labels)].tolist() == labels
        pd.testing.assert_frame_equal(
            rows.sort_index(),
            (every.loc[labels] if expected is None else expected).sort_index(),
            check_index_type=False,
        )


@pytest.mark.parametrize(
    ("module", "limit"), [(word_cache, "_MOST_WORDS"), (totals, "_MOST_WAITING_TOKENS")]
)
def test_tokens_are_counted_whenever_the_chunks_cannot_wait(monkeypatch, module, limit):
    rng, tok = np.random.default_rng(0), tw.load("french-bpe")
    words = ["".join(letters) for letters in rng.choice(list("aeinrst"), (3000, 5))]
    texts = [" ".join(rng.choice(words, 50)) for _ in range(500)] * 80
    corpus = pd.DataFrame({"text": texts, "half": np.arange(len(texts)) // 20_000})
    monkeypatch.setattr(module, limit, 100)
    stats = tw.stats(tok, corpus, by="half")
    ids = np.concatenate(tok.encode_batch(texts[:500], add_special_tokens=False))
    assert dict(zip(stats.tokens.id, stats.tokens["count"], strict=True)) == dict(
        pd.Series(ids).value_counts() * 80
    )
    assert stats.groups.vocab_used.nunique() == 1 and stats.typical_tokens().empty


def test_the_special_token_of_a_plain_prompt_is_in_every_count(letters):
    tok = tw.edit(letters, special_tokens={"eos": "[SEP]"})
    rows = [{"prompt": "a b", "completion": " c"}]
    stats, (ids,) = tw.stats(tok, rows), tw.encode_chats(tok, rows).input_ids
    assert sorted(np.repeat(stats.tokens.id, stats.tokens["count"])) == sorted(ids)
    assert stats.documents.tokens.item() == stats.lengths.iloc[0, 0] == len(ids)
    assert tok.token_to_id("[CLS]") in ids
