import base64
import hashlib
import shutil
import sys

import pytest
import tiktoken
from tiktoken_ext import openai_public

import resources
import tokwidget as tw
from format_checks import awkward_texts, natural_texts

RANKS = {bytes([byte]): byte for byte in range(256)} | {b"bc": 256, b"ab": 257, b"xyz": 258}


def assert_like_tiktoken(tok, reference, texts):
    for text in texts:
        expected = reference.encode(text, allowed_special="all")
        assert tok.encode(text).ids == expected, text
        assert tok.decode(expected, skip_special_tokens=False) == reference.decode(expected)


def write_ranks(path, ranks, line_end=b"\n"):
    lines = [base64.b64encode(token) + b" %d" % rank for token, rank in ranks.items()]
    path.write_bytes(line_end.join(lines))
    return path


@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base"])
def test_published_encoding_is_recognised_by_content(name, tmp_path, monkeypatch):
    lines = resources.shared(f"tokenizers/tiktoken/{name}.tiktoken").read_bytes().splitlines()
    ranks = {base64.b64decode(line.split()[0]): int(line.split()[1]) for line in lines}
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks)
    reference = tiktoken.Encoding(**getattr(openai_public, name)())
    tok = tw.load(write_ranks(tmp_path / "tokenizer.model", ranks, b"\r\n"))
    assert name in tok.notes[0]
    texts = [*natural_texts(), *awkward_texts(reference.special_tokens_set)]
    assert_like_tiktoken(tok, reference, texts)


def test_other_ranks_need_a_pattern(tmp_path):
    path = write_ranks(tmp_path / "mine.tiktoken", RANKS)
    with pytest.raises(tw.TokwidgetError, match=r"pattern=.*special_tokens="):
        tw.load(path)
    assert "special_tokens=" in tw.load(path, pattern=r"\S+").notes[0]

    options = {"pattern": r"\w{1,3}+|\s", "special_tokens": {"<|é|>": 300}}
    reference = tiktoken.Encoding(
        "mine",
        pat_str=options["pattern"],
        mergeable_ranks=RANKS,
        special_tokens=options["special_tokens"],
    )
    texts = ["abc xyz xyzz", *awkward_texts(["<|é|>"], 40)]
    for tok in (tw.load(path, **options), tw.load(tmp_path, **options), tw.load(reference)):
        assert_like_tiktoken(tok, reference, texts)


@pytest.mark.parametrize(
    ("ranks", "special_tokens", "message"),
    [
        (RANKS | {b"zz": 5}, {}, "same rank"),
        (RANKS | {b"zz": -5}, {}, "whole number"),
        (RANKS, {"<s>": 7}, "also a rank"),
        (RANKS, {"<s>": 2**40}, "whole number"),
    ],
)
def test_bad_ids(ranks, special_tokens, message, tmp_path):
    with pytest.raises(tw.TokwidgetError, match=message):
        tw.load(write_ranks(tmp_path / "r", ranks), pattern=".", special_tokens=special_tokens)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache for tiktoken, which cannot download."""

    def offline(_):
        raise ConnectionError

    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tiktoken.load, "read_file", offline)
    monkeypatch.setattr(tiktoken.registry, "ENCODINGS", {})
    return tmp_path


def test_an_encoding_by_name(cache):
    address = "https://openaipublic.blob.core.windows.net/encodings/cl100k_base.tiktoken"
    ranks = resources.shared("tokenizers/tiktoken/cl100k_base.tiktoken")
    shutil.copyfile(ranks, cache / hashlib.sha1(address.encode()).hexdigest())
    tok, reference = tw.load("cl100k_base"), tiktoken.get_encoding("cl100k_base")
    assert tok.name == "cl100k_base"
    assert_like_tiktoken(tok, reference, awkward_texts(reference.special_tokens_set, 30))


def test_a_name_without_the_ranks(cache, monkeypatch):
    with pytest.raises(tw.TokwidgetError, match="TIKTOKEN_CACHE_DIR"):
        tw.load("o200k_harmony")
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    with pytest.raises(tw.TokwidgetError, match="pip install tiktoken"):
        tw.load("p50k_edit")


def test_special_tokens_as_plain_text():
    reference = tiktoken.Encoding(
        "mine", pat_str=r"\S+|\s", mergeable_ranks=RANKS, special_tokens={"<ab>": 300}
    )
    tok = tw.load(reference, split_special_tokens=True)
    assert tok.encode("x <ab>").ids == reference.encode_ordinary("x <ab>")
