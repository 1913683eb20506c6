"""What CorpusView and Explorer do without a browser."""

import gc
import html
import weakref

import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from resources import hub
from tokwidget.widgets.corpus import summary as corpus_summary


@pytest.fixture(scope="module")
def letters():
    """Knows the words a to e, and adds two special tokens."""
    vocab = {token: id for id, token in enumerate(["[UNK]", "[CLS]", "[SEP]", *"abcde"])}
    config = {
        "model": {"type": "WordLevel", "vocab": vocab, "unk_token": "[UNK]"},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 2], "cls": ["[CLS]", 1]},
    }
    return tw.load(config, name="letters")


def test_stats_display_as_a_view_with_a_static_table(letters):
    data, _ = tw.stats({"<s>": letters}, ["a x"])._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in data
    assert "&lt;s&gt; (lossy)" in data["text/html"]
    assert "50%" in data["text/html"]


def summary_of(*arguments, **options):
    return corpus_summary.summary_of(tw.stats(*arguments, **options))


def cell(summary, key, row=0):
    table = summary["summary"]
    return table["rows"][row][1 + [column["key"] for column in table["header"][1:]].index(key)]


def flags_of(summary):
    rows = {row["name"]: [*row["flags"], row["badge"]] for row in summary["tokenizers"]}
    return {name: [flag["text"] for flag in flags if flag] for name, flags in rows.items()}


def test_a_slight_loss_shows_as_its_rate(letters):
    summary = summary_of(letters, ["a " * 99_999 + "x"])
    assert flags_of(summary) == {"letters": ["loses 0.001%"]}
    assert cell(summary, "lost_rate")["text"] == "0.001%"


@pytest.mark.parametrize(
    ("words", "other", "said"),
    [
        (40_000, "french-bpe", ["loses 0.005%", "fewest"]),
        (10_000, "french-bpe", ["loses 0.02%"]),
        (40_000, "arabic-ctc", ["loses 0.005%", "almost no loss"]),
    ],
)
def test_a_negligible_loss_is_plain_and_costs_no_badge(letters, words, other, said):
    summary = summary_of([letters, other], ["a " * (words - 2) + "zb"])
    assert flags_of(summary)["letters"] == said
    assert cell(summary, "lost_rate")["isLoss"] == (len(said) == 1)


@pytest.mark.parametrize(
    ("won", "lost", "has_badge"), [(16, 14, False), (28, 2, True), (3, 2, True)]
)
def test_fewest_needs_a_lead_beyond_the_paired_interval(won, lost, has_badge):
    pair = {word: tw.edit("numbers-bpe", add=[word]) for word in ("oneten", "twoten")}
    summary = summary_of(pair, ["oneten"] * won + ["twoten"] * lost)
    assert flags_of(summary) == {"oneten": ["fewest"] * has_badge, "twoten": []}


def test_the_intervals_on_hover_are_those_of_stats():
    frame = pd.DataFrame({"text": [f"one {'twoten ' * (n % 7)}" for n in range(29)]})
    frame["group"] = ["many"] * 20 + ["few"] * 9
    stats = tw.stats(["numbers-bpe", "french-bpe"], frame, by="group")
    overview, found = tw.CorpusView(stats)._data.overview, stats.intervals()
    fertility = found.query("measure == 'fertility' and tokenizer == 'french-bpe'")
    whole, many = (
        fertility[mask].iloc[0] for mask in (fertility.group.isna(), fertility.group == "many")
    )
    rows = {row[0]: row[2] for row in overview["groups"]["measures"][0]["rows"]}
    for shown, row in (cell(overview, "fertility", 1), whole), (rows["many"], many):
        assert shown["interval"] == f"95% interval: {row.low:.2f} to {row.high:.2f}"
    assert "interval" not in rows["few"]
    relative = found[found.group.isna() & (found.measure == "relative_tokens")].iloc[1]
    assert f"{relative.low:.3f} to {relative.high:.3f}" in cell(overview, "tokens", 1)["interval"]


def test_of_many_groups_a_measure_holds_only_those_that_its_own_orders_draw():
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(["one", "twoten", "le", "ж"], 30)) for _ in range(3000)]
    frame = pd.DataFrame({"text": texts, "group": range(3000)})
    stats = tw.stats(["numbers-bpe", "french-bpe"], frame, by="group")
    for measure in tw.CorpusView(stats)._data.overview["groups"]["measures"]:
        # Two orders for the labels, which are in the corpus's order, and two for each tokenizer.
        assert len(measure["rows"]) <= 6 * 256
        assert [row[0] for row in measure["rows"]] == list(map(str, measure["numbers"]))
        if measure["key"] in stats.groups:
            for _, column in stats.groups[measure["key"]].unstack().items():
                drawn = {*column.nlargest(256).index, *column.nsmallest(256).index}
                assert drawn <= set(measure["numbers"])


def test_the_tokens_tab_has_a_groups_typical_tokens():
    frame = pd.DataFrame({"text": ["one one ten", "two two ten six"], "group": ["a", "b"]})
    stats = tw.stats("numbers-bpe", frame, by="group")
    view = tw.CorpusView(stats)
    view._chart, view._typical_of = "Tokens", 1
    ((_, bars, _),) = view._snapshot(False)["typical"]["1"]["rows"]
    expected = stats.typical_tokens().query("group == 'b'")
    assert [bar["text"] for bar in bars] == expected.text.tolist() == ["two", "six"]
    assert "most mark b against" in view._static_copy()
    listing = {"tokenizer": 0, "kind": "token", "key": bars[0]["key"], "group": 1}
    assert view._answer("corpus.list", listing)["result"]["title"].endswith("2 times in b")


def test_95_percent_do_fit_in_the_length_shown(letters):
    texts = ["a"] * 17 + ["a " * 100]
    assert tw.stats(letters, texts).summary["length_p95"].item() < 20
    assert cell(summary_of(letters, texts), "fitting")["text"] == "102"


def test_no_badge_goes_to_a_tokenizer_that_loses_line_breaks(letters):
    summary = summary_of({"letters": letters, "gpt2": hub("openai-community/gpt2")}, ["a\nb"])
    assert flags_of(summary) == {"letters": ["loses line breaks"], "gpt2": ["no loss"]}


def test_a_floor_above_a_rivals_tokens_is_said_with_its_group():
    tokenizers = {"gpt2": hub("openai-community/gpt2"), "xlm-r": hub("FacebookAI/xlm-roberta-base")}
    frame = pd.DataFrame({"language": ["en", "hi"], "script": "any", "text": ["a b", "नमस्ते दुनिया"]})
    stats = tw.stats(tokenizers, frame, by=["language", "script"])
    pieces, tokens = stats.groups["pieces"].iloc[2], stats.groups["tokens"].iloc[3]
    page = stats._repr_mimebundle_()[0]["text/html"]
    assert f"gpt2 splits the 2 words of hi / any into {pieces} pre-tokens" in page
    assert f"the {tokens} tokens of xlm-r" in page
    (remark,) = corpus_summary.summary_of(stats)["remarks"]
    edited = eval(remark.split("`")[1], {"tw": tw, "tok": tokenizers["gpt2"]})
    assert tw.stats(edited, frame.text[1:]).summary["pieces"].item() == 2
    assert all(html.escape(note) in page for note in stats.notes)
    assert summary_of(tokenizers, ["a b"])["remarks"] == []


def test_saving_a_stats_leaves_no_view_behind(tmp_path):
    tok = tw.load("numbers-bpe")
    alive = weakref.ref(tok)
    assert "1 document" in tw.stats(tok, ["one"]).to_html(tmp_path / "page.html")
    del tok
    gc.collect()
    assert alive() is None


def test_a_stats_saves_the_view_that_is_displayed():
    stats = tw.stats("numbers-bpe", ["one"])
    fresh, view = stats.to_html(), stats._display_()
    view._limit = 777
    assert stats.to_html() == view.to_html() != fresh
    view.close()
    assert stats.to_html() == fresh


def test_a_stats_saves_the_view_of_it_that_was_changed_last():
    stats = tw.stats("numbers-bpe", ["one"])
    first, second = tw.CorpusView(stats), tw.CorpusView(stats)
    second._limit, first._limit = 555, 777
    assert "Cut at 777" in stats.to_html()
    first.close()
    assert "Cut at 555" in stats.to_html()


def test_an_explorer_takes_the_reading_options(tmp_path):
    (tmp_path / "corpus.csv").write_text("n|text\n1|one\n2|two", encoding="utf-16-le")
    (tmp_path / "corpus.txt").write_text("one\ntwo\nten")
    options = {"sep": "|", "encoding": "utf-16-le"}
    table = tw.Explorer("numbers-bpe", tmp_path / "corpus.csv", **options)
    whole = tw.Explorer("numbers-bpe", tmp_path / "corpus.txt", document="file")
    table._tab = whole._tab = "Corpus"
    assert "2 documents" in table.to_html()
    assert "1 document<" in whole.to_html()


def test_a_view_needs_stats():
    with pytest.raises(TypeError, match=r"tw\.stats"):
        tw.CorpusView(["a"])


def test_closing_an_explorer_frees_its_tokenizers():
    explorer = tw.Explorer(["french-bpe", "numbers-bpe"])
    explorer._tab = "Corpus"
    assert "15 documents" in explorer._repr_mimebundle_()[0]["text/html"]
    tokenizer = weakref.ref(explorer._tokenizers["french-bpe"])
    explorer.close()
    gc.collect()
    assert tokenizer() is None
    with pytest.raises(tw.TokwidgetError, match="closed"):
        explorer.to_html()
