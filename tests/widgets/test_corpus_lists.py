"""A corpus view's lists: the rows that they select, and what is saved of them."""

import html
import json

import pandas as pd
import pytest

import tokwidget as tw
from tokwidget.widgets import markup

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAME = 'it\'s \\ "numbers"'
TEXTS = ["one", "one two", None, "ten 4 two", " ", "two 4 5", "six six six one", "ten ten"] * 2
TABLE = pd.DataFrame(
    {"body": TEXTS, "lang": ["e'n", "fr", "fr", None] * 4, "year": [2023, 2024] * 8},
    range(115, 99, -1),
)
TEMPLATE = "{% for m in messages %}{{ m.role[0] }} {{ m.content + ' fin ' }}{% endfor %}"


@pytest.fixture(scope="module")
def tok():
    return tw.load("numbers-bpe")


def each_list(stats):
    """Opens every list of the view in turn."""
    view = tw.CorpusView(stats)
    groups = view._data.overview["groups"]
    for listing in dict.fromkeys(view._data._listings([*range(groups["total"])] if groups else [])):
        view._listing = listing._asdict()
        yield view, listing, view._answer("corpus.list", view._listing)["result"]


@pytest.mark.parametrize("by", ["lang", ["lang", "year"]])
def test_selected_has_the_lists_rows_of_documents_under_the_frames_labels(tok, by):
    stats, kinds = tw.stats({NAME: tok}, TABLE, column="body", by=by), set()
    pd.testing.assert_frame_equal(tw.CorpusView(stats).selected, stats.documents.iloc[:0])
    for view, listing, found in each_list(stats):
        kinds.add(listing.kind)
        rows = view.selected
        pd.testing.assert_frame_equal(rows, stats.documents.loc[rows.index])
        shown = [int(entry["source"]["text"].rpartition(" ")[2]) for entry in found["entries"]]
        assert TABLE.body[shown].tolist() == [entry["preview"] for entry in found["entries"]]
        assert rows.index[: len(shown)].tolist() == shown
        assert len(rows) == (found["total"] if listing.is_counted else len(shown))
        if listing.kind == "token":
            assert all(listing.key in tok.encode(text).ids for text in TABLE.body[rows.index])
        elif listing.kind == "character":
            assert TABLE.body[rows.index].str.contains(chr(listing.key // 2)).all()
        elif listing[1:3] == ("loss", None):
            assert set(rows.index) == set(TABLE.index[TABLE.body.fillna("").str.contains("4")])
    assert kinds == {"bin", "token", "character", "loss", "length", "fertility"}


def test_selected_says_when_it_has_only_the_kept_documents(tok):
    view = tw.CorpusView(tw.stats(tok, ["one"] * 100))
    view._listing = {"tokenizer": 0, "kind": "token", "key": tok.token_to_id("one")}
    with pytest.warns(UserWarning, match="only the 5 documents") as caught:
        assert len(view.selected) == 5
    assert caught[0].filename == __file__


def test_selected_has_as_many_as_the_list_says_for_several_columns_of_a_file(tok, tmp_path):
    TABLE.assign(other="one").dropna().to_csv(tmp_path / "a.csv", index=False)
    stats = tw.stats(tok, tmp_path / "a.csv", column=["body", "other"], by="year")
    for view, _, found in each_list(stats):
        assert len(view.selected) == (found["total"] or len(found["entries"])) > 0


def test_selected_is_lazy_for_dask_and_has_the_same_rows(tok):
    lazy = pytest.importorskip("dask.dataframe").from_pandas(TABLE, 2, sort=False)
    views = [tw.CorpusView(tw.stats(tok, corpus, column="body")) for corpus in (TABLE, lazy)]
    for kind, key in ("loss", None), ("token", tok.token_to_id("six")):
        for view in views:
            view._listing = {"tokenizer": 0, "kind": kind, "key": key}
        assert sorted(views[1].selected.compute().index) == sorted(views[0].selected.index) != []


def test_selected_follows_the_limit_for_conversations_with_no_answer():
    def row(question):
        return [{"role": "user", "content": question}, {"role": "assistant", "content": "oui"}]

    df = pd.DataFrame({"messages": [row("un"), row("le chat " * 9), row("zut ☃ " * 20), row(None)]})
    stats = tw.stats("french-bpe", df, chat={"chat_template": TEMPLATE})
    for view, listing, found in each_list(stats):
        if listing.kind != "unanswered":
            assert len(view.selected) == (found["total"] or len(found["entries"]))
    view._listing = {"tokenizer": 0, "kind": "unanswered", "key": None}
    for view._limit, rows in (2, [0, 1, 2]), (20, [1, 2]), (1000, []):
        assert sorted(view.selected.index) == rows
        assert stats.length_limits(view._limit).no_assistant_rate.item() == len(rows) / 3


def test_an_opened_plain_prompt_has_the_tokens_that_it_is_listed_with():
    tok = tw.edit("protein-wordpiece", special_tokens={"eos": "[MASK]"})
    frame = pd.DataFrame({"prompt": ["M K "], "completion": ["T A"]})
    view, trained = tw.CorpusView(tw.stats(tok, frame)), tw.encode_chats(tok, frame).iloc[0]
    assert list(trained.input_ids) == tok.encode("M K T A[MASK]").ids
    view._listing, view._place = {"tokenizer": 0, "kind": "length", "key": None}, 0
    opened = view._answer("corpus.document", {**view._listing, "place": 0})["result"]
    view._comparison = opened["state"]
    (row,) = view._snapshot(False)["comparisons"][0]["readings"][0]["rows"]
    assert row["ids"] == list(trained.input_ids)
    ((start, end),) = row["chat"]["assistant"]
    assert row["ids"][start:end] == [id for id in trained.labels if id != -100]
    view._limit = 6
    assert "7 tokens, nothing lost; cut to 6" in view._static_copy()


def test_the_lists_of_preference_pairs_keep_to_their_side():
    rows = {"prompt": ["un", "le"], "chosen": ["oui", "☃"], "rejected": ["non", "zut"]}
    roles = {"prompt": "user", "chosen": "assistant", "rejected": "assistant"}
    df = pd.DataFrame({k: [[{"role": roles[k], "content": t}] for t in rows[k]] for k in rows})
    stats = tw.stats(["french-bpe", "numbers-bpe"], df, chat={"chat_template": TEMPLATE})
    for view, listing, found in each_list(stats):
        if listing.kind in ("length", "loss") and listing.key is not None:
            assert len(view.selected) == found["total"] > 0
            assert set(view.selected.group) == {["chosen", "rejected"][listing.key]}


@pytest.mark.parametrize(
    ("corpus", "options"),
    [
        (TABLE, {"column": "body"}),
        ([[{"role": "user", "content": "ten 4"}]], {"chat": {"chat_template": TEMPLATE}}),
    ],
)
def test_the_lost_tab_gives_a_call_that_ends_the_loss(tok, corpus, options):
    stats = tw.stats(tok, corpus, **options)
    (repair,) = tw.CorpusView(stats)._answer("corpus.repairs", {})["result"]
    repaired = eval(repair["code"], {"tw": tw, "corpus": corpus})
    assert tw.stats(repaired, corpus, **options).summary.lost_rate.item() == 0


def test_a_full_report_opens_a_document_behind_every_figure_and_stores_each_once(tok):
    texts = [f"{'one ' * (number % 7 + 1)}{number if number % 6 else ''}" for number in range(60)]
    frame = pd.DataFrame({"text": texts, "group": [number % 6 for number in range(60)]})
    view = tw.CorpusView(tw.stats([tok, "french-bpe"], frame, by="group", reference=0))
    held = view._report()
    stored = [comparison["text"] for comparison in held["comparisons"]]
    assert len(set(stored)) == len(stored)
    for measure in held["overview"]["groups"]["measures"]:
        for group, (_, *cells) in enumerate(measure["rows"]):
            for at, cell in enumerate(cells):
                kind = cell.get("lists", measure["lists"])
                assert held["lists"][f"{at} {kind} {group}"]["entries"][0]["place"] == 0
    entries = [entry for found in held["lists"].values() for entry in found["entries"]]
    assert all(stored[entry["opened"]["at"]] == entry["preview"] for entry in entries)
    count = len({entry["source"]["text"] for entry in entries})
    assert count < 60
    assert f"holds text from {count} documents" in view.to_html(documents=True).split("<main>")[0]
    json.dumps(held, allow_nan=False)


def test_the_static_copy_has_the_open_tab_its_order_and_the_open_list(tok):
    frame = pd.DataFrame({"text": ["one", "oneone 7"], "group": ["first", "second"]})
    view = tw.CorpusView(tw.stats(tok, frame, by="group"))

    def copy(**state):
        for name, value in state.items():
            setattr(view, name, value)
        return html.unescape(markup.to_html(view._static()))

    assert copy().index("first") < copy().index("second")
    assert copy(_order=[0, True]).index("first") > copy().index("second")
    assert "Cut at 2 tokens" in copy(_chart="Lengths", _limit=2)
    assert "50% (1)" in copy()
    assert "second" not in copy()
    assert "lost characters" in copy(_chart="Lost")
    assert "most text lost (1 of 1)" in copy(_listing={"tokenizer": 0, "kind": "loss", "key": None})


def test_nothing_lost_is_said_only_where_it_is_known():
    overview = tw.CorpusView(tw.stats(["arabic-ctc", "numbers-bpe"], ["one\ntwo"]))._data.overview
    untold, breaks = (remark for *_, remark in overview["losses"]["rows"])
    assert "cannot be told" in untold
    assert breaks == "No visible character is lost, but it loses line breaks."
