"""Each table against the stage of `tokenizers` that it stands for, on every character."""

import itertools
import unicodedata

import numpy as np
import pytest
import regex
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

from pattern_oracles import probe_characters
from tokwidget import unicode

CHARS = probe_characters()


def members(name):
    return {char for char in CHARS if unicode.mask(name)[ord(char)]}


def changed_by(normalizer):
    return {char for char in CHARS if normalizer.normalize_str(char) != char}


def cut_from(neighbour, pre_tokenizer):
    return {char for char in CHARS if len(pre_tokenizer.pre_tokenize_str(neighbour + char)) == 2}


def bert(**options):
    off = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    return normalizers.BertNormalizer(**off | options)


def as_dict(name):
    keys, first, values = unicode.mapping(name)
    assert (np.diff(keys) > 0).all()
    return {
        chr(key): "".join(map(chr, values[start:end]))
        for key, (start, end) in zip(keys, itertools.pairwise(first), strict=True)
    }


def test_white_space():
    assert members("white_space") == changed_by(normalizers.Strip())


def test_word():
    cut = cut_from("a", pre_tokenizers.Whitespace())
    assert members("word") == set(CHARS) - cut - members("white_space")


def test_word_is_also_what_single_word_tests_for():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<t>", single_word=True)])
    encodings = tokenizer.encode_batch_fast(["<t>" + char for char in CHARS])
    blocked = {char for char, found in zip(CHARS, encodings, strict=True) if found.ids == [0]}
    assert members("word") == blocked


def test_numeric():
    assert members("numeric") == cut_from("a", pre_tokenizers.Digits())


def test_punctuation():
    assert members("punctuation") == cut_from("a", pre_tokenizers.BertPreTokenizer())


def test_mark():
    assert members("mark") == changed_by(normalizers.StripAccents())


def test_bert_mark():
    decomposing = set(as_dict("nfd"))
    assert members("bert_mark") - decomposing == changed_by(bert(strip_accents=True)) - decomposing


def test_bert_control():
    cleaner = bert(clean_text=True)
    assert members("bert_control") == {char for char in CHARS if not cleaner.normalize_str(char)}


def test_bert_chinese():
    assert members("bert_chinese") == changed_by(bert(handle_chinese_chars=True))


@pytest.mark.parametrize(
    ("name", "normalizer"),
    [
        ("lowercase", normalizers.Lowercase()),
        ("nfd", normalizers.NFD()),
        ("nfkd", normalizers.NFKD()),
    ],
)
def test_mapping(name, normalizer):
    expected = {char: normalizer.normalize_str(char) for char in changed_by(normalizer)}
    assert as_dict(name) == expected


def test_uppercase_has_all_that_python_has():
    expected = {char: char.upper() for char in CHARS if char.upper() != char}
    assert expected.items() <= as_dict("uppercase").items()


def test_combining_classes():
    nfd, classes = normalizers.NFD(), unicode.combining_classes()
    chars = set(CHARS) - set(as_dict("nfd"))
    # U+0345 alone has the highest class, so every other mark moves in front of it.
    moving = {char for char in chars if nfd.normalize_str("\u0345" + char)[0] == char}
    assert {char for char in chars if classes[ord(char)]} == moving
    assert all(classes[ord(char)] == unicodedata.combining(char) for char in moving)


def test_compositions():
    nfc, nfd, rows = normalizers.NFC(), as_dict("nfd"), unicode.compositions().tolist()
    assert all(nfc.normalize_str(chr(a) + chr(b)) == chr(both) for a, b, both in rows)
    composed = {char for char in nfd if nfc.normalize_str(nfd[char]) == char}
    assert {chr(both) for _, _, both in rows} == composed


def test_pretokenizer_scripts():
    scripts, splitter = unicode.pretokenizer_scripts(), pre_tokenizers.UnicodeScripts()
    assert {c for c in CHARS if not scripts[ord(c)]} == {
        char for char in CHARS if not splitter.pre_tokenize_str(char)
    }
    runs = {}
    for char in CHARS:
        runs.setdefault(scripts[ord(char)], []).append(char)
    del runs[0]
    assert all(len(splitter.pre_tokenize_str("".join(run))) == 1 for run in runs.values())
    for one, other in itertools.combinations(runs.values(), 2):
        assert len(splitter.pre_tokenize_str(one[0] + other[0])) == 2


def test_script_names():
    scripts, names = unicode.scripts()
    found = [names[scripts[ord(char)]] for char in "aяક中1\u0301\U00010940\U000e0080"]
    assert found == [
        *["Latin", "Cyrillic", "Gujarati", "Han"],
        *["Common", "Inherited", "Sidetic", "Unknown"],
    ]


def test_graphemes():
    classes, steps = unicode.grapheme_automaton()
    # A virama comes only after a consonant: elsewhere Unicode 17 and later versions differ.
    alphabet = [*"a\r\n\0\u0301\u200d\u200c\u0600\u0903ष\u1100\u1161\u11a8가각🇫🇷👩🏽", "क्"]
    for row in np.random.default_rng(0).choice(len(alphabet), (5_000, 6)):
        text, state, starts = "".join(alphabet[index] for index in row), 0, []
        for at, char in enumerate(text):
            state, begins = divmod(steps[state, classes[ord(char)]], 2)
            starts += [at] * int(begins)
        assert starts == [found.start() for found in regex.finditer(r"\X", text)], ascii(text)
