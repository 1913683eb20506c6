"""Format 2.0's own stages. The expected values are those of `tokenizers` 1.0.0."""

import pytest

import tokwidget as tw
from tokwidget.spec import BYTE_TO_CHAR

TEXTS = ["a  b ", " a\nb", "  ", "aXb", "Xa X b", "▁a ▁b▁▁a"]


def load(letters, **parts):
    model = {"type": "BPE", "vocab": {letter: i for i, letter in enumerate(letters)}, "merges": []}
    added = [{"id": 999, "content": parts.pop("added", "X"), "control": False}]
    model |= parts.pop("model", {})
    return tw.load({"version": "2.0", "model": model, "added_tokens": added, **parts})


@pytest.mark.parametrize(
    ("whitespace_match", "prepend", "expected"),
    [
        ("only_space", "always", "▁a▁▁b▁|▁a\nb|▁▁|▁aX▁b|X▁a▁X▁b|▁a▁▁b▁▁a"),
        ("only_space", "first", "▁a▁▁b▁|▁a\nb|▁▁|▁aXb|Xa▁X▁b|▁a▁▁b▁▁a"),
        ("only_space", "never", "a▁▁b▁|▁a\nb|▁▁|aXb|Xa▁X▁b|▁a▁▁b▁▁a"),
        ("any_unicode", "always", "▁a▁b|▁a▁b||▁aX▁b|X▁aX▁b|▁a▁b▁▁a"),
        ("any_unicode", "first", "▁a▁b|▁a▁b||▁aXb|XaXb|▁a▁b▁▁a"),
        ("any_unicode", "never", "a▁b|a▁b||aXb|XaXb|▁a▁b▁▁a"),
    ],
)
def test_metaspace_piece_normalizer(whitespace_match, prepend, expected):
    options = {"replacement": "▁", "prepend": prepend, "whitespace_match": whitespace_match}
    tok = load("ab▁ \n", piece_normalizer={"type": "Metaspace", **options})
    assert ["".join(tok.encode(text).tokens) for text in TEXTS] == expected.split("|")


def test_byte_level_model_decodes_by_itself():
    decoder = {"type": "WordPiece", "prefix": "##", "cleanup": False}
    tok = load(BYTE_TO_CHAR, model={"byte_level": True}, decoder=decoder, added="<éĠ>")
    ids = tok.encode(" a é<éĠ>b").ids
    assert ids == [32, 97, 32, 195, 169, 256, 98]
    assert tok.decode(ids) == " a é<éĠ>b"


def test_roles():
    assert load("ab", role_to_token={"eos_token": "X"}).special_tokens == {"eos": "X"}
