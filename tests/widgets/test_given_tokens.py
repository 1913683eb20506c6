"""TokenView with `ids=` and `values=`."""

import json
import math
import random
import re

import numpy as np
import pandas as pd
import pytest

import tokwidget as tw
from resources import hub, shared
from tokwidget.widgets.markup import to_html
from tokwidget.widgets.text.given import coloured


def row_of(view):
    answer = view._answer("text.read", {"text": view.text, "top": 0, "special": True})
    return json.loads(json.dumps(answer["result"], allow_nan=False))["rows"][0]


@pytest.fixture(scope="module")
def gpt2():
    return tw.load(hub("openai-community/gpt2"))


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, iter])
def test_ids_are_shown_as_given_and_not_encoded_again(gpt2, form):
    view = tw.TokenView(gpt2, ids=form([83, 258, 3797]))
    assert view.text == "the cat"
    assert view.encoding.ids == row_of(view)["ids"] == [83, 258, 3797]
    assert view.encoding.offsets == [(0, 1), (1, 3), (3, 7)]
    assert "other ids, from ids[0] on" in json.dumps(view._snapshot(roomy=False))
    view.text = "the dog"
    assert view.encoding.ids == gpt2.encode("the dog").ids


def test_any_bytes_give_the_decoded_text_and_each_token_a_place_in_it(gpt2):
    rng = random.Random(0)
    pool = [*range(94, 188), *gpt2.encode("a 🙂 नमस्ते 你好").ids * 5]
    for _ in range(100):
        view = tw.TokenView(gpt2, ids=(ids := rng.choices(pool, k=rng.randrange(12))))
        assert view.text == gpt2.decode(ids)
        assert all(0 <= start < end <= len(view.text) for start, end in row_of(view)["spans"])
        view.close()


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-bert/bert-base-cased"])
def test_the_ids_of_a_text_have_its_offsets(name):
    tok, text = tw.load(hub(name)), "A doormat for नमस्ते"
    encoding = tok.encode(text, add_special_tokens=False)
    view = tw.TokenView(tok, ids=encoding.ids)
    assert (view.text, view.encoding.offsets) == (text, encoding.offsets)


def test_a_text_that_decoding_would_tidy_says_so():
    tok = tw.load(hub("google-bert/bert-base-uncased"))
    view = tw.TokenView(tok, ids=tok.encode("yes, no").ids)
    assert view.text == "[CLS] yes , no [SEP]"
    assert "[CLS] yes, no [SEP]" in json.dumps(view._snapshot(roomy=False)["explanations"])


def test_the_values_of_a_text_may_leave_out_its_special_tokens():
    for labels, ids in [("abcd", [25, 17, 2, 24]), ("ab", [17, 2])]:
        view = tw.TokenView("protein-wordpiece", "M K", values=list(labels))
        row = row_of(view)
        assert (row["ids"], row["values"]["texts"]) == (ids, list(labels))
        assert len(set(row["values"]["colours"])) == len(labels)


def test_numbers_that_are_missing_or_infinite_leave_the_scale_alone():
    values = np.array([-2, -1, np.nan, -np.inf], np.float32)
    row = row_of(tw.TokenView("french-bpe", ids=[5, 6, 7, 8], values=values))
    assert row["values"]["texts"] == ["-2", "-1", None, "-inf"]
    lowest, highest, missing, infinite = row["values"]["colours"]
    assert len({lowest, infinite, highest}) == 3
    assert missing == "transparent"


def test_a_chat_takes_values():
    tok, messages = tw.load(shared("tokenizers/qwen3")), [{"role": "user", "content": "Hi"}]
    view = tw.TokenView(tok, messages=messages, values=range(len(tok.chat(messages).ids)))
    assert row_of(view)["values"]["texts"][-1] == "8"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ids": [5, 26]}, r"ids\[1\] is 26.*from 0 to 25"),
        ({"ids": [-100]}, "Leave such ids out"),
        ({"ids": np.array([[5, 6]])}, r"ids\[0\]"),
        ({"ids": [5], "text": "M"}, "Pass one of them"),
        ({"ids": [5, 6], "values": [1]}, "1 value for 2 tokens"),
        ({"text": "M K", "values": [1, 2, 3]}, "3 values for 4 tokens, or 2 without special"),
        ({"ids": [5, 6], "values": [1, "a"]}, "all numbers or all labels"),
        ({"values": [1]}, "needs its tokens"),
    ],
)
def test_wrong_ids_and_values_are_refused(arguments, message):
    with pytest.raises(tw.TokwidgetError, match=message):
        tw.TokenView("protein-wordpiece", **arguments)


@pytest.mark.parametrize("ids", ["56", [1.0], 5, [True]])
def test_ids_must_be_a_list_of_integers(ids):
    with pytest.raises(TypeError, match="ids must be"):
        tw.TokenView("protein-wordpiece", ids=ids)


def colours_and_legend(values):
    shown = coloured(values)
    chips = [chip for chip in shown.legend.children if "background" in chip.attributes["style"]]
    legend = {
        re.search("background:(.*?);", chip.attributes["style"])[1]: to_html(chip) for chip in chips
    }
    return shown.colours, {key: re.sub("<.*?>", "", html) for key, html in legend.items()}


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([-math.inf, -4.0, 0.0], ["-inf", "-4", "0"]),
        ([-math.inf, math.inf], ["-inf", "inf"]),
        ([-9.5, -1.19e-07], ["-9.5", "0"]),
        ([0.5, 0.5], ["0.5", "0.5"]),
        ([1.0001, 1.0005], ["1.0001", "1.0005"]),
        ([-100, 3, 262, -100], ["-100", "3", "262", "-100"]),
        ([0, 1, 7, 2], ["0", "1", "7", "2"]),
    ],
)
def test_the_legend_has_the_colour_of_each_extreme_value_and_each_class(values, names):
    colours, legend = colours_and_legend(values)
    assert [legend[colour] for colour in colours] == names


def test_equal_values_have_a_colour_that_can_be_seen():
    (colour, _), _ = colours_and_legend([-2.0, -2.0])
    assert float(colour.rstrip(")").split(",")[-1]) > 0.3


def test_the_labels_of_one_entity_share_a_hue():
    colours, legend = colours_and_legend(["O", "I-PER", "B-ORG", "B-PER"])
    outside, inside, other, first = (colour.split(",")[:2] for colour in colours)
    assert first == inside != other
    assert outside[1] == "0%"
    assert list(legend.values()) == ["O", "B-PER", "I-PER", "B-ORG"]
