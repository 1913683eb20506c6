"""Patterns mean what they mean to Oniguruma in `tokenizers`, and to fancy-regex in tiktoken."""

import itertools
import os
import random

import pytest
import tiktoken
from tokenizers import Regex, normalizers

from pattern_oracles import FancyRegex, Oniguruma, probe_characters, scan
from random_patterns import random_pattern, random_text
from tokwidget import TokwidgetError
from tokwidget.patterns import Dfa, SlowPattern, compile_pattern, parse
from tokwidget.spec import Pattern

SEEDS = 20_000 if os.environ.get("TOKWIDGET_LONG_TESTS") else 200
TEXTS = [
    "aab abab aaa Ab AB abc cc\n",
    "\n\na1234567 b\r\n\nc\n\n",
    "ß ss SS ſs ẞ ﬅ st ﬃ ffi İ i ı K k ǅ σςΣ",
    "x² ½ ٣\xa0 é e\u0301 a\u200db _€$ 中あ😀 pL U0001F600",
    "{a} a{,} a{1 [-] ^&~ \\ \t\x01\x08\x1b# (a(b)c) /*a*/*/",
]
IN_BOTH = r"""
    a|ab  ab|a  a*?b  a+?  a{2}  a{2}?  a{1,2}?  a{,2}  \d{1,3}+  a++a  a?+b  (?:a|b)++  (?>a)b
    ^.  .$  \A.  .\z  \b.  \B.  (?m).  (?m)^.|.$  (?<=a)b  (?<!a|^)b  a(?=\s|$)  a(?!b+)  (?<=\b).
    [a[0-9]]+  [a-z&&[^aeiou]]  [^\s\p{L}]  []a]  [^]a]  [a-]  [-a]  [\w-]  [\^&~]  [\b]
    [[:alpha:]]+  [[:punct:]]  [[:^space:]]+  [^[^a]]  [a-c&&b-z&&[^c]]  \h+  \H+  \w+  [\w]+  \W
    \x{1F600}  \u00e9  \x61  \e  \t  \pL  \U0001F600  \p{Han}  \p{^L}+  \P{^N}  \p{Lowercase_Letter}
    (?i)ss  (?i)ß  (?i)[ß]  (?i)st  (?i)ffi  (?i)i  (?i)k  (?i)σ  (?i)[^a-k]+  (?i)\p{Lu}+  (?i)ǆ
    (?i)[\P{Lu}]  (?i)[^[^a]]  (?i)s{2}  a(?i)b|c  (?i:a)b  (?i)a(?-i)b  (?:(?i)a)b  ((?i)a)b
    (?x)a\ +a#c  a(?#note)+  (?<name>a)b  a{1  \{a}  \N+  \O  (a|b?)+c  (?:a*)*b
"""
ONIGURUMA_ONLY = r"""
    (?:|a)*  (?:a??)+b  (?:a|\bb?)*  a{3,1}  a{,}  a**  a+?+  a{1,2}{2}  \xE2\x82\xAC  \141  \o{141}
    \cA  \C-a  [\1]  \p{InBasicLatin}+  \p{Word}+  \p{Punct}  (?'name'a)  \q  [a~~b]  [+--]
    (?W)\w+  (?W)\b.  (?W)[\W]  (?W)\p{Word}  (?D)\d  (?S)\s  (?P)[[:alpha:]]  (?P)\p{Alpha}  (?P)\w
"""
FANCY_ONLY = r"""
    (?s).  (?U)a+  (?P<name>a)  [a-c--b]  [a-c~~b-d]  \<.  .\>  \b{start}.  .\b{end-half}  \u{e9}
    \p{sc=Greek}  \p{Script_Extensions=Latin}+  \p{gc!=L}  \p{IsHan}  (?i)[[:upper:]]  a?{1}
"""
SLOW_IN_BOTH = r"""
    (.)\1  (?<q>[ab])\k<q>  (?i)(k) \1  (a)\k<-1>  .\Z  a(?=ab)  (?<=aa)b  (?<!ab|c).  (?>a|ab)c
    (?:ab)++  \R  a\Kb  \Ga  (a)?(?(1)b|c)  (\((?:[^()]|\g<1>)*\))  (?:a|b)*a.{20}
"""
SLOW_IN_ONIGURUMA = r"\X  /\*(?~\*/)\*/  (?<n>a)(?<n>b)\k<n>  \((?:\w|\g<0>)*\)  (?=ab)|b*"


def cases(both, oniguruma, fancy_regex):
    return [
        pytest.param(source, syntax, id=f"{syntax}-{source}")
        for syntax, own in [("oniguruma", oniguruma), ("fancy_regex", fancy_regex)]
        for source in f"{both}  {own}".replace("\n", "  ").split("  ")
        if source
    ]


def reference(source, syntax, texts):
    return Oniguruma(source) if syntax == "oniguruma" else FancyRegex(source, texts)


def assert_matches_alike(oracle, compiled, texts, source):
    for text in texts:
        assert oracle.predict(text, scan(compiled, text)) == oracle.observe(text), (source, text)


@pytest.mark.parametrize(("source", "syntax"), cases(IN_BOTH, ONIGURUMA_ONLY, FANCY_ONLY))
def test_on_both_paths(source, syntax):
    pattern, oracle = Pattern(source, syntax), reference(source, syntax, TEXTS)
    assert isinstance(compile_pattern(pattern), Dfa)
    assert_matches_alike(oracle, compile_pattern(pattern), TEXTS, source)
    assert_matches_alike(oracle, SlowPattern(parse(pattern), source, ""), TEXTS, source)


@pytest.mark.parametrize(
    ("source", "syntax"), cases(SLOW_IN_BOTH, SLOW_IN_ONIGURUMA, "(?P<q>a)(?P=q)")
)
def test_on_the_slow_path(source, syntax):
    compiled = compile_pattern(Pattern(source, syntax))
    assert isinstance(compiled, SlowPattern)
    assert_matches_alike(reference(source, syntax, TEXTS), compiled, TEXTS, source)


@pytest.mark.parametrize("syntax", ["oniguruma", "fancy_regex"])
def test_random_patterns(syntax):
    compared = 0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        source = random_pattern(rng, syntax, depth=seed % 3)
        texts = [random_text(rng) for _ in range(12)]
        try:
            oracle = reference(source, syntax, texts)
        except Exception:  # It refuses a repeated anchor, with a bare Exception.
            continue
        try:
            compiled = compile_pattern(Pattern(source, syntax))
        except TokwidgetError as error:
            assert "may match nothing" in str(error), source
            continue
        assert_matches_alike(oracle, compiled, texts, source)
        compared += 1
    assert compared > 0.9 * SEEDS


@pytest.mark.parametrize("syntax", ["oniguruma", "fancy_regex"])
def test_a_repeat_of_what_may_be_empty_is_right_or_refused(syntax):
    texts = [
        "".join(chars) for size in (1, 3, 4) for chars in itertools.product("ab ", repeat=size)
    ]
    sure = ["a?", "a*b?", "a|b?", "a|", "(?:a|b*)?"]
    doubtful = ["b*|a", "|a|b", "a??", r"a|\b", "(?=a)|a"]
    refused = set()
    for body, repeat in itertools.product(sure + doubtful, ["{2}", "{,3}", "{2,}", "+"]):
        for source in (f"({body}){repeat}", f"({body}){repeat}b"):
            try:
                compiled = compile_pattern(Pattern(source, syntax))
            except TokwidgetError:
                refused.add(body)
            else:
                assert_matches_alike(reference(source, syntax, texts), compiled, texts, source)
    assert refused == set(doubtful)


INVALID_IN_BOTH = r"""
    (  a)  [a  []  [b-a]  *a  a|+  (?z)  (?<n  \p{Nothing}  \p{L  \1  \k<n>  \u12  [a-\d]  a\
"""


@pytest.mark.parametrize(
    ("source", "syntax"),
    cases(INVALID_IN_BOTH, r"(?s)a  (?P<n>a)  a{100001}  \xE2a", r"\q  \x{110000}"),
)
def test_invalid(source, syntax):
    with pytest.raises(Exception, match=r"(?i)error|invalid"):
        reference(source, syntax, [])
    with pytest.raises(TokwidgetError, match=r"The pattern .* is invalid: "):
        compile_pattern(Pattern(source, syntax))


def members(source, syntax, chars):
    dfa = compile_pattern(Pattern(source, syntax))
    inside = dfa.transitions[dfa.starts[-1]] != 0
    flags = inside[dfa.classes[memoryview(chars.encode("utf-32-le")).cast("I")]]
    return {char for char, flag in zip(chars, flags.tolist(), strict=True) if flag}


CLASSES = (
    r"\w [\w] \s \d \p{L} \p{N} \p{M} \p{P} \p{S} \p{Lu} \p{Cn} \p{Han} \p{Emoji} (?i)[^\p{Ll}]"
)
POSIX = "alnum alpha blank cntrl graph lower print punct upper"


@pytest.mark.parametrize("source", [*CLASSES.split(), *(f"[[:{n}:]]" for n in POSIX.split())])
def test_oniguruma_class_on_every_character(source):
    chars = probe_characters()
    outside = normalizers.Replace(Regex(source + "+"), "").normalize_str(chars)
    assert members(source, "oniguruma", chars) == set(chars) - set(outside)


@pytest.mark.parametrize("source", CLASSES.split())
def test_fancy_class_on_every_character(source):
    chars, ranks = probe_characters(), {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("bytes", pat_str=source, mergeable_ranks=ranks, special_tokens={})
    inside = bytes(encoding.encode_ordinary(chars)).decode()
    assert members(source, "fancy_regex", chars) == set(inside)
