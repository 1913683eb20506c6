"""Every line of Python that a finding, a note or a view offers runs as it stands."""

import html
import re

import pandas as pd
import pytest

import tokwidget as tw
from resources import hub
from tiny_configs import BYTE_LEVEL, bpe, config
from tokwidget.samples import sample_path
from tokwidget.widgets import markup

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"
XLMR = "FacebookAI/xlm-roberta-base"
TEXTS = ["Le café à Zürich, ninetyten b aa b", "cafe\u0301 नमस्ते MKV\x01", "Ж" * 90]
CALL = re.compile(r"`(tw\.\w+\([^`]*)`|<code[^>]*>(tw\.\w+\([^<]*)</code>")


def calls(*texts):
    return [plain or html.unescape(tag) for text in texts for plain, tag in CALL.findall(text)]


def of_findings(source):
    for text in TEXTS:
        for code in calls(*tw.explain(source, text).findings):
            yield code, {"tok": source, "text": text}
    by_kind = tw.audit(source, TEXTS).groupby("finding").detail
    for code in calls(*by_kind.first(), *by_kind.last()):
        yield code, {"tok": source}


def of_notes(tok):
    return [(code, {"tok": tok, "corpus": TEXTS}) for code in calls(*tok.notes)]


def of_text_view(source):
    text = " ".join(TEXTS)
    view = tw.TokenView(source, text)
    (name,) = view._texts.tokenizers
    for word in [None, *(list(found.span()) for found in re.finditer(r"café|MKV|Ж+", text))]:
        shown = markup.to_html(view._texts.explain(name, text, word)["findings"])
        for code in calls(shown):
            yield code, {"tok": source, "text": text}


def of_corpus_view(source):
    view = tw.CorpusView(tw.stats(source, TEXTS))
    for repair in filter(None, view._answer("corpus.repairs", {})["result"]):
        yield repair["code"], {"tok": source, "corpus": TEXTS}


def of_edit_view(source):
    frame = pd.DataFrame({5: TEXTS})
    view = tw.EditView(source, frame, TEXTS[0], column=frame.columns[0])
    view.edits = {"normalizer": {"type": "NFC"}}
    recipe = {"edits": view.edits, "extended_by": []}
    changed = view._handlers["edit.change"](recipe, {"control": "extend", "text": view.text})
    view._extended_by = changed["recipe"]["extended_by"]
    assert "tw.extend(" in view.code or "tw.train(" in view.code
    yield view.code, {"tok": source, "corpus": frame}
    yield from of_notes(view.tokenizer)


def of_samples(name, is_named):
    source = name if is_named else tw.load(sample_path(name))
    for offers in (of_findings, of_text_view, of_corpus_view, of_edit_view):
        yield from offers(source)
    yield from of_notes(tw.load(source))


def of_changes():
    for name in (BERT, GPT2, XLMR):
        hub(name)
    yield from of_findings(BERT)
    yield from of_findings(tw.load(config(bpe("a"), pre_tokenizer=BYTE_LEVEL)))
    hindi = ["नमस्ते दुनिया, आज मौसम बहुत अच्छा है"] * 30
    roles = {"unk": "[UNK]", "bos": "<s>", "eos": "</s>"}
    for tok in (
        tw.extend(BERT, TEXTS, 3),
        tw.extend(GPT2, hindi, 200),
        tw.train(hindi, 400),
        tw.train(TEXTS, 60, model="WordPiece", special_tokens=roles),
        tw.prune(BERT, ["the pier"], keep_alphabet=False),
        tw.edit(GPT2, add=["ing", "Zürich"], special_tokens={"pad": "<|endoftext|>"}),
    ):
        yield from of_notes(tok)
        yield from of_findings(tok) if len(tok) < 1000 else ()
    stats = tw.stats([GPT2, XLMR], hindi)
    remarks = tw.CorpusView(stats)._data.overview["remarks"]
    assert calls(*remarks)
    for code in calls(*remarks, *stats.notes, tw.Explorer()._about["corpusNote"]):
        yield code, {}


SOURCES = {
    **{
        f"{name}-{is_named}": (of_samples, name, is_named)
        for name in tw.SAMPLES
        for is_named in (True, False)
    },
    "changes": (of_changes,),
}


@pytest.mark.parametrize("source", SOURCES)
def test_it_runs_with_only_the_names_that_it_explains(source):
    collect, *arguments = SOURCES[source]
    offers = dict(collect(*arguments))
    assert len(offers) >= 5
    for code, values in offers.items():
        explained = re.findall(r"(?:# |; )(\w+): ", code)
        exec(code, {"tw": tw, **{name: values[name] for name in explained}})
