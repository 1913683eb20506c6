"""Real patterns get small DFAs; unreasonable ones fall back or are refused."""

import gzip
import json
import re

import numpy as np
import pytest
from tiktoken_ext import openai_public

from pattern_oracles import FancyRegex, Oniguruma, scan
from resources import hub, shared
from tokwidget import TokwidgetError
from tokwidget.patterns import Dfa, SlowPattern, class_pattern, compile_pattern, limits
from tokwidget.spec import Pattern

TEXTS = [
    "It'S  they'LL 12345 HTTPServer/\r\n\n",
    "  x\t \n é中文あ કે ½!?\u0301 a_b  ",
    "CC(=O)[Na+]",
]


def compiled(source, syntax="oniguruma"):
    return compile_pattern(Pattern(source, syntax))


def patterns_in(paths):
    for path in filter(lambda path: path.is_file(), paths):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        yield from map(json.loads, re.findall(rb'"Regex":\s*("(?:[^"\\]|\\.)*")', data))


@pytest.mark.parametrize(
    "folder",
    [
        lambda: shared("tokenizers"),
        lambda: shared("samples"),
        lambda: hub("onnx-community/Kokoro-82M-v1.0-ONNX"),
    ],
    ids=["tokenizers", "samples", "kokoro"],
)
def test_patterns_of_real_tokenizers(folder):
    sources = set(patterns_in(folder().rglob("*")))
    assert sources
    for source in sources:
        assert isinstance(compiled(source), Dfa), source
        for text in TEXTS:
            spans = scan(compiled(source), text)
            assert Oniguruma.predict(text, spans) == Oniguruma(source).observe(text)


@pytest.mark.parametrize("name", ["r50k_base", "cl100k_base", "o200k_base"])
def test_patterns_of_tiktoken(name, monkeypatch):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *args, **kwargs: {})
    source = getattr(openai_public, name)()["pat_str"]
    dfa, oracle = compiled(source, "fancy_regex"), FancyRegex(source, TEXTS)
    assert isinstance(dfa, Dfa)
    assert len(dfa.transitions) < 32
    assert all(oracle.predict(text, scan(dfa, text)) == oracle.observe(text) for text in TEXTS)


@pytest.mark.parametrize(
    ("source", "states"),
    [("a+|aa+|b+a*(?!)", 3), ("ac|bc", 4), ("(?:a|aa)*", 2), ("a{300}", 302), (r"[^\s\S]", 1)],
)
def test_tables_are_minimal(source, states):
    dfa = compiled(source)
    assert dfa.transitions.shape == dfa.accepts.shape == (states, len(dfa.starts))
    assert not dfa.transitions[0].any() and not dfa.accepts[0].any()
    assert not dfa.transitions[:, -1].any()
    assert len(set(dfa.starts)) == 1


def test_a_literal_has_no_syntax():
    assert scan(compiled(r"a.\(", "literal"), r"ab\( a.\(") == [(5, 9)]


@pytest.mark.parametrize("syntax", ["oniguruma", "fancy_regex"])
@pytest.mark.parametrize(
    ("ranges", "negate", "expected"),
    [
        (np.array([[45, 45], [92, 94], [0x1F600, 0x10FFFF]]), False, "-]^😀"),
        ([(45, 45), (92, 94)], True, "a😀"),
        ([], False, ""),
        ([], True, "a-]^😀"),
    ],
)
def test_class_pattern(syntax, ranges, negate, expected):
    text = "a-]^😀"
    spans = scan(compiled(class_pattern(ranges, negate=negate), syntax), text)
    assert "".join(text[start:end] for start, end in spans) == expected


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (r"(.)\1", "backreference"),
        ("(?=ab)", "more than one character"),
        ("(?:a|b)*a.{20}", "automaton"),
        ("(?:a{,1000}){,1000}", "expands"),
        ("(?:(?:(?:){,9999}){,9999}){,9999}", "expands"),
        ("|".join(map(chr, range(0x4E00, 0x5E00))), "kinds of character"),
    ],
    ids=range(6),
)
def test_reason_for_the_slow_path(source, reason):
    assert isinstance(compiled(source), SlowPattern)
    assert reason in compiled(source).reason


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a" * (limits.MAX_LENGTH + 1), "longer than"),
        ("(" * 5000 + ")" * 5000, "nests"),
        ("[" * 5000 + "a" + "]" * 5000, "nests"),
        ("a" + "{1}" * 5000, "nests"),
        ("a{" + "9" * 5000 + "}", "repeat count"),
        ("(?:(?:a{1000}){1000}){1000}", "written out"),
        (r"\p{L}" * 10_000, "ranges"),
    ],
    ids=range(7),
)
def test_refused_past_the_limits(source, cause):
    with pytest.raises(TokwidgetError, match=cause) as error:
        compiled(source)
    assert len(str(error.value)) < 200


def test_the_slow_path_times_out(monkeypatch):
    monkeypatch.setattr(limits, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(TokwidgetError, match="backtracks too much"):
        compiled(r"(a|aa)+\1$").spans("a" * 200 + "b")
