"""The flags and badges that a corpus and a text get, which one rule decides."""

import itertools
import random

import pytest

import tokwidget as tw
from resources import hub, shared
from tokwidget.widgets.badges import Badge, badge_among, badges
from tokwidget.widgets.corpus.summary import summary_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SOURCES = {
    "gpt2": "openai-community/gpt2",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "bert": "google-bert/bert-base-uncased",
}


@pytest.fixture(scope="module")
def loaded():
    return {name: tw.load(hub(source)) for name, source in SOURCES.items()}


def said_of_corpus(tokenizers, corpus, **options):
    rows = summary_of(tw.stats(tokenizers, corpus, **options))["tokenizers"]
    return {r["name"]: [f["text"] for f in [*r["flags"], r["badge"]] if f] for r in rows}


def said_of_text(view):
    said = {}
    for row in view._snapshot(False)["readings"][0]["rows"]:
        badge = badge_among([Badge(**each) for each in row["badges"]], view._texts.tokenizers)
        said[row["name"]] = [flag["text"] for flag in row["flags"]] + (
            [badge.text] if badge else []
        )
    return said


@pytest.mark.parametrize(
    ("other", "text", "of_gpt2", "of_other"),
    [
        ("xlm-r", "        return x", ["no loss"], ["loses indentation"]),
        ("xlm-r", "a\tb\t\tc        d", ["no loss"], ["loses runs of spaces and tabs"]),
        ("xlm-r", "Bonjour tout le monde", [], ["fewest"]),
        ("bert", "HELLO EVERYBODY", [], ["drops capitals", "fewest"]),
        ("bert", "the cat", [], []),
    ],
)
def test_a_text_and_a_corpus_get_the_same_words(loaded, other, text, of_gpt2, of_other):
    tokenizers = {name: loaded[name] for name in ("gpt2", other)}
    view = tw.CompareView(tokenizers, text)
    view._special_tokens = False
    assert said_of_text(view) == {"gpt2": of_gpt2, other: of_other}
    assert said_of_corpus(tokenizers, [text]) == {"gpt2": of_gpt2, other: of_other}


def test_one_tab_deep_in_a_corpus_is_found_and_spaces_do_not_join_across_documents(loaded):
    corpus = ["a ", " b"] * 400
    assert said_of_corpus({"x": loaded["xlm-r"]}, corpus) == {"x": []}
    assert said_of_corpus({"x": loaded["xlm-r"]}, [*corpus, "a\tb"]) == {"x": ["loses tabs"]}


def test_a_template_that_drops_the_tools_gets_no_badge():
    tokenizers = {
        "qwen": shared("tokenizers/qwen3"),
        "smol": hub("HuggingFaceTB/SmolLM2-135M-Instruct"),
    }
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    chat = {"tools": [{"type": "function", "function": {"name": "weather", "parameters": {}}}]}
    expected = {"qwen": ["no loss"], "smol": ["drops messages or tools"]}
    assert said_of_corpus(tokenizers, [messages], chat=chat) == expected
    assert said_of_text(tw.CompareView(tokenizers, messages=messages, chat=chat)) == expected


def test_a_loss_that_cannot_be_told_is_a_dash():
    summary = summary_of(tw.stats("arabic-ctc", ["abc"]))
    (row,), table = summary["tokenizers"], summary["summary"]
    assert (table["header"][2]["text"], table["rows"][0][2]["text"]) == ("Lost", "–")
    assert [flag["text"] for flag in row["flags"]] == ["no vocab"]


def test_a_badge_is_true_among_any_tokenizers_that_are_switched_on():
    generator = random.Random(0)
    for _ in range(200):
        tokens = {name: generator.randint(1, 3) for name in "abcd"}
        flawed = {name for name in tokens if generator.random() < 0.4}
        flags = {
            name: [{"kind": "", "severity": "flaw" if name in flawed else "remark"}]
            for name in tokens
        }
        earned = badges(tokens, flags)
        for on in (c for size in (1, 2, 3, 4) for c in itertools.combinations(tokens, size)):
            sound = [name for name in on if name not in flawed]
            is_tie = len(sound) == len(on) and len({tokens[name] for name in on}) == 1
            for name in on:
                expected = None
                if name in sound and tokens[name] == min(map(tokens.get, sound)) and not is_tie:
                    is_least = tokens[name] == min(map(tokens.get, on))
                    expected = "fewest" if is_least else "fewest without loss"
                    expected = "no loss" if len(sound) == 1 else expected
                badge = badge_among(earned[name], on)
                assert (badge and badge.text) == expected
