"""What people type out of habit works, or fails with a line that does."""

import re

import pytest
from transformers import AutoTokenizer

import tokwidget as tw
from resources import hub

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT, IDS, TOKENS = "Hello doormat", [19556, 905], ["Hello", "Ġworld"]
MESSAGES = [{"role": "user", "content": "Hi"}]


@pytest.fixture(scope="module")
def pair():
    return tw.load(hub(SMOL)), AutoTokenizer.from_pretrained(hub(SMOL))


def followed(habit, subject, **names):
    """What the line in the habit's error gives."""
    with pytest.raises(tw.TokwidgetError) as refusal:
        habit(subject)
    line = re.search(r"Write `(.*)`", str(refusal.value))[1]
    inputs = {"text": TEXT, "ids": IDS, "batch": [IDS], "tokens": TOKENS, "messages": MESSAGES}
    return eval(line, {"tw": tw, "tok": subject, **inputs, **names})


@pytest.mark.parametrize(
    "habit",
    [
        lambda tok: tok(TEXT)["input_ids"],
        lambda tok: tok.tokenize(TEXT),
        lambda tok: tok.batch_decode([IDS]),
        lambda tok: tok.convert_tokens_to_ids(TOKENS),
        lambda tok: tok.convert_ids_to_tokens(IDS),
        lambda tok: tok.convert_tokens_to_string(TOKENS),
        lambda tok: tok.get_vocab(),
        lambda tok: tok.eos_token,
        lambda tok: tok.pad_token_id,
        lambda tok: tok.apply_chat_template(MESSAGES)["input_ids"],
    ],
)
def test_the_advice_gives_what_transformers_gives(pair, habit):
    tok, reference = pair
    assert followed(habit, tok) == habit(reference)


def test_advice_on_a_batch_and_on_an_encoding(pair):
    tok, reference = pair
    batch = followed(lambda tok: tok([TEXT]), tok, texts=[TEXT])
    assert [ids.tolist() for ids in batch] == reference([TEXT]).input_ids
    encoding = tok.encode(TEXT)
    assert followed(lambda each: each.input_ids, encoding, encoding=encoding) == encoding.ids


def test_other_names_fail_as_usual():
    tok = tw.load("french-bpe")
    assert not hasattr(tok, "tokenize")
    with pytest.raises(AttributeError, match="has no attribute 'encoed'"):
        _ = tok.encoed


def test_size_limit_and_template(pair):
    tok, reference = pair
    assert len(tok) == len(reference)
    assert tok.model_max_length == reference.model_max_length
    assert tok.chat_template == reference.chat_template
    bare = tw.load("french-bpe")
    assert (bare.model_max_length, bare.chat_template) == (None, None)


def test_equal_encodings_are_equal():
    tok = tw.load("french-bpe")
    assert tok.encode("zut") == tok.encode("zut") != tok.encode("ah")
    assert len({tok.encode("zut"), tok.encode("zut"), tok.encode(" zut")}) == 2
