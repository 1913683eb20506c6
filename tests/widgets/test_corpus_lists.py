"""A corpus view's lists: the lines of Python that they give, and what is saved of them."""

import html
import json

import pandas as pd
import pytest

import tokwidget as tw
from tokwidget.widgets import markup
from tokwidget.widgets.corpus import saving
from tokwidget.widgets.corpus.selections import LIMIT

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAME = 'it\'s \\ "numbers"'
TEXTS = ["one", "one two", None, "ten 4 two", " ", "two 4 5", "six six six one", "ten ten"] * 2
TABLE = pd.DataFrame(
    {"body": TEXTS, "lang": ["e'n", "fr", "fr", None] * 4, "year": [2023, 2024] * 8},
    range(100, 116),
)
TEMPLATE = "{% for m in messages %}{{ m.role[0] }} {{ m.content + ' fin ' }}{% endfor %}"


@pytest.fixture(scope="module")
def tok():
    return tw.load("numbers-bpe")


def lists_of(stats):
    lists = tw.CorpusView(stats)._snapshot(True)["lists"]
    return {tuple(key.split(" ")[1:]): found for key, found in lists.items()}


def selected(found, limit=None, **names):
    return eval(found["code"].replace(LIMIT, str(limit)), {"tw": tw, **names})


@pytest.mark.parametrize("by", ["lang", ["lang", "year"]])
def test_each_list_gives_the_line_that_selects_as_many_as_it_says(tok, by):
    stats = tw.stats({NAME: tok}, TABLE, column="body", by=by)
    lists = lists_of(stats)
    assert {kind for kind, _ in lists} == {
        "bin",
        "token",
        "character",
        "loss",
        "length",
        "fertility",
    }
    for (kind, key), found in lists.items():
        rows = selected(found, stats=stats, tok=tok, df=TABLE).index.get_level_values(0)
        # A table of figures goes by row number, and the others by the corpus's index.
        first = TABLE.index[0] if "by='row'" in found["code"] else 0
        shown = {int(entry["source"].rpartition(" ")[2]) - first for entry in found["entries"]}
        assert shown <= set(rows)
        if kind == "token":
            having = [int(key) in tok.encode(text).ids for text in TABLE.body.fillna("")]
            assert rows.tolist() == TABLE.index[having].tolist()
        elif kind == "character":
            having = TABLE.body.fillna("").str.contains(chr(int(key) // 2))
            assert rows.tolist() == TABLE.index[having].tolist()
        else:
            assert len(rows) == found["total"]
    assert lists["loss", ""]["total"] == 4


def test_the_lines_fit_a_file_whose_labels_pandas_reads_as_numbers(tok, tmp_path):
    TABLE.assign(other="one").dropna().to_csv(tmp_path / "a.csv", index=False)
    stats = tw.stats(tok, tmp_path / "a.csv", column=["body", "other"], by="year")
    for (kind, _), found in lists_of(stats).items():
        rows = selected(found, stats=stats, tok=tok, df=pd.read_csv(tmp_path / "a.csv"))
        assert len(rows) == found["total"] or (kind in ("token", "character") and len(rows))


def test_the_lines_for_conversations_select_as_many_as_the_view_says():
    def row(question):
        return [{"role": "user", "content": question}, {"role": "assistant", "content": "oui"}]

    df = pd.DataFrame({"messages": [row("un"), row("le chat " * 9), row("zut ☃ " * 20), row(None)]})
    tok, chat = tw.load("french-bpe"), {"chat_template": TEMPLATE}
    stats = tw.stats(tok, df, chat=chat)
    names = {"stats": stats, "tok": tok, "df": df, "corpus": df, "chat": chat}
    lists = lists_of(stats)
    unanswered = lists.pop(("unanswered", ""))
    for limit, rows in (2, [0, 1, 2]), (20, [1, 2]), (1000, []):
        assert selected(unanswered, limit, **names).index.tolist() == rows
        assert stats.length_limits(limit).no_assistant_rate.item() == len(rows) / 3
    for found in lists.values():
        count = len(selected(found, **names))
        assert count == (len(found["entries"]) if found["total"] is None else found["total"])


def test_the_lines_for_preference_pairs_keep_to_their_side():
    df = pd.DataFrame({"prompt": ["un", "le"], "chosen": ["oui", "☃"], "rejected": ["non", "zut"]})
    tok, chat = tw.load("french-bpe"), {"chat_template": TEMPLATE}
    stats = tw.stats(tok, df, chat=chat)
    for found in lists_of(stats).values():
        if found["total"] is not None:
            assert len(selected(found, stats=stats, tok=tok, df=df, chat=chat)) == found["total"]
    held = tw.CorpusView(tw.stats([tok, "numbers-bpe"], df, chat=chat))._snapshot(True)
    for measure in held["overview"]["groups"]["measures"]:
        assert held["lists"][f"1 {measure['kind']} 0"]["entries"]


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
    repaired = eval(repair["call"], {"tw": tw, "tok": tok, "corpus": corpus, "stats": stats})
    assert tw.stats(repaired, corpus, **options).summary.lost_rate.item() == 0


def test_the_budget_goes_to_the_figures_in_sight_and_a_document_is_stored_once(tok, monkeypatch):
    monkeypatch.setattr(saving, "SAVED_BYTES", 0)
    texts = [f"{'one ' * (number % 7 + 1)}{number}" for number in range(60)]
    frame = pd.DataFrame({"text": texts, "group": [number % 6 for number in range(60)]})
    held = tw.CorpusView(tw.stats([tok, "french-bpe"], frame, by="group"))._snapshot(True)
    stored = [comparison["text"] for comparison in held["comparisons"]]
    assert len(set(stored)) == len(stored) < 20
    for key in (f"{at} fertility {group}" for at in (0, 1) for group in range(6)):
        assert "opened" in held["lists"][key]["entries"][0]
    for found in held["lists"].values():
        for entry in found["entries"]:
            assert ("opened" in entry) == (entry["preview"] in stored)
    assert f"opens {len(stored)} of the" in held["holds"]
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
    untold, breaks = (tokenizer["lossNote"] for tokenizer in overview["tokenizers"])
    assert "cannot be told" in untold
    assert breaks == "No visible character is lost, but it loses line breaks."
