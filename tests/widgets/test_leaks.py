"""A page, widget state and the static copy hold no text that is not on screen, and no path."""

import base64
import gzip
import json
import re

import pandas as pd
import pytest

import tokwidget as tw
from resources import hub

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PRIVATE = [f"Patient {number} " + "one two " * (number % 40) for number in range(200)]
LONGEST = {"tokenizer": 0, "kind": "length", "key": None}


def unpacked(page):
    packed = (base64.b64decode(part) for part in re.findall(r'"(H4sI[^"]*)"', page))
    return page + "".join(gzip.decompress(part).decode() for part in packed)


def saved(view):
    """All three ways of saving it."""
    copy = view._repr_mimebundle_()[0]["text/html"]
    return copy + json.dumps(view.get_state()) + unpacked(view.to_html())


def patients(text):
    return set(re.findall(r"Patient \d+", text))


def test_a_page_holds_documents_that_were_not_shown_only_on_request():
    stats = tw.stats(hub("openai-community/gpt2"), PRIVATE)
    assert not patients(saved(tw.CorpusView(stats)) + unpacked(stats.to_html()))
    report = stats.to_html(documents=True)
    assert f"holds text from {len(patients(unpacked(report)))} documents" in report


VIEWS = {
    "corpus": lambda tok, corpus: tw.CorpusView(tw.stats(tok, corpus, by="folder")),
    "explorer": lambda tok, corpus: tw.Explorer([tok], corpus),
    "vocabulary": tw.VocabTable,
    "size": tw.SizeView,
    "edit": tw.EditView,
    "token": lambda tok, _: tw.TokenView(tok),
    "compare": lambda tok, _: tw.CompareView([tok, tok]),
}


@pytest.mark.parametrize("make", VIEWS.values(), ids=VIEWS)
def test_no_view_saves_a_path_or_a_document_that_it_does_not_show(make, tmp_path):
    (corpus := tmp_path / "Patient 999/notes").mkdir(parents=True)
    for number, text in enumerate(PRIVATE[:12]):
        (corpus / f"{number}.md").write_text(text)
    (corpus / "b.bin").write_bytes(b"\0\0")
    tw.load("french-bpe").save(tok := tmp_path / "Patient 999/model")
    view = make(tok, corpus)
    found = saved(view)
    assert patients(found) == patients(getattr(view, "text", ""))
    assert tmp_path.name not in found
    assert tmp_path.name not in unpacked(view.to_html(documents=True))


def test_an_open_list_holds_only_what_it_shows_of_its_documents():
    texts = [
        f"Patient {number} {'one ' * (60 + number)}Patient {100 + number}" for number in range(9)
    ]
    view = tw.CorpusView(tw.stats("french-bpe", texts))
    view._listing = LONGEST
    starts = {f"Patient {number}" for number in range(4, 9)}
    assert patients(saved(view)) == starts
    view._place = 1
    view._comparison = view._answer("corpus.document", {**LONGEST, "place": 1})["result"]["state"]
    assert patients(saved(view)) == starts | {"Patient 107"}
    view._comparison = {"text": "The user has typed over it"}
    assert patients(saved(view)) == starts


def test_a_list_of_conversations_holds_only_those_that_the_limit_shows():
    answer = {"role": "assistant", "content": "oui"}
    rows = [
        [{"role": "user", "content": f"Patient {n}{' zut' * 40 * n}"}, answer] for n in range(4)
    ]
    template = "{% for m in messages %}{{ m.role[0] }} {{ m.content + ' fin ' }}{% endfor %}"
    view = tw.CorpusView(tw.stats("french-bpe", rows, chat={"chat_template": template}))
    view._limit = int(view._data.overview["tokenizers"][0]["chat"]["depths"][1])
    view._listing = {**LONGEST, "kind": "unanswered"}
    assert patients(saved(view)) == {"Patient 2", "Patient 3"}


def test_an_explorer_holds_no_list_of_a_tab_that_is_not_open():
    explorer = tw.Explorer(["french-bpe"], PRIVATE)
    explorer._corpus = {"_listing": LONGEST}
    assert not patients(saved(explorer))
    explorer._tab = "Corpus"
    assert len(patients(saved(explorer))) == 5


def test_the_typical_tokens_of_a_small_group_are_saved_only_on_request():
    frame = pd.DataFrame({"text": ["one"] * 10 + ["two"], "ward": ["large"] * 10 + ["small"]})
    view = tw.CorpusView(tw.stats("numbers-bpe", frame, by="ward"))
    assert list(view._snapshot(roomy=True)["typical"]) == ["0"]
    assert list(view._report()["typical"]) == ["0", "1"]
