"""What becomes of each character: k(ept), c(hanged), d(ropped) or u(nknown)."""

import base64
import json

import pytest
import tokenizers
from tokenizers import models, pre_tokenizers
from tokenizers import normalizers as n

import tokwidget as tw
from resources import hub, shared
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import internals


def fates(tok, text):
    """Also checks that the bulk path, which flags loss before it looks, finds the same."""
    trace = internals(tok).pipeline.trace(text)
    tally = internals(tok).pipeline.tokenize_batch(Batch.from_strings(["", text, text]))
    lost = [ord(char) for char, is_lost in zip(text, trace.lost, strict=True) if is_lost]
    assert tally.lost_characters.tolist() == lost * 2
    assert tally.lost_documents.tolist() == [1] * len(lost) + [2] * len(lost)
    return "".join(" " if char.isspace() else "kcdu"[trace.fates[k]] for k, char in enumerate(text))


def letters(normalizer=None, pre_tokenizer=None, unk_token="?"):
    vocab = {char: k for k, char in enumerate("?abefitvé12▁ ")}
    oracle = tokenizers.Tokenizer(models.BPE(vocab, [], unk_token=unk_token))
    oracle.normalizer, oracle.pre_tokenizer = normalizer, pre_tokenizer
    return tw.load(oracle)


@pytest.mark.parametrize(
    ("normalizer", "text", "expected"),
    [
        (None, "a xb", "k uk"),
        (n.Lowercase(), "aBX", "kcu"),
        (n.NFC(), "e\u0301é", "cck"),
        (n.NFC(), "a\u0301b", "uuk"),
        (n.NFKC(), "ﬁ", "c"),
        (n.Sequence([n.NFD(), n.StripAccents()]), "éa", "dk"),
        (n.BertNormalizer(), "viê\u0323t", "kkddk"),
        (n.BertNormalizer(), "a\u200db", "kdk"),
        (n.Replace("abe", "12"), "tabet", "kccck"),
        (n.Replace("ab", "x"), "abt", "uuk"),
        (n.Replace("ab", ""), "abt", "ddk"),
        (n.Prepend("x"), "ab", "kk"),
        (n.Prepend(""), "ab", "kk"),
        (n.Sequence([n.Nmt(), n.Strip()]), "\u200bab", "dkk"),
    ],
)
def test_normalizers(normalizer, text, expected):
    assert fates(letters(normalizer), text) == expected


def test_a_character_turned_into_a_separator_is_dropped():
    assert fates(letters(n.Replace("-", " "), pre_tokenizers.WhitespaceSplit()), "a-b") == "kdk"
    assert fates(letters(n.Replace("-", " ")), "a-b") == "kck"


def test_a_removed_delimiter_is_dropped():
    assert fates(letters(None, pre_tokenizers.Punctuation("removed")), "a, b") == "kd k"


def test_a_character_without_a_symbol_is_dropped_and_offsets_stay_true():
    tok = letters(unk_token=None)
    assert fates(tok, "axb") == "kdk"
    assert tok.encode("axb").offsets == [(0, 1), (2, 3)]


def test_spelling_in_bytes_changes_nothing():
    assert fates(tw.load(hub("openai-community/gpt2")), "né 😀") == "kk k"


def test_a_rule_that_replaces_a_grapheme_drops_the_rest_of_it():
    config = json.loads((hub("FacebookAI/xlm-roberta-base") / "tokenizer.json").read_bytes())
    rules = n.Precompiled(base64.b64decode(config["normalizer"]["precompiled_charsmap"]))
    assert fates(letters(rules), "e\u0301 Ａ\u0301 ﬁ\x01b") == "cc ud cdk"


@pytest.mark.parametrize(
    ("sample", "text", "expected"),
    [
        ("protein-wordpiece", "MKT M ?", "uuu k u"),
        ("gujarati-tts", "2024 કે", "dddd kk"),
        ("arabic-ctc", "b aa b", "k kk k"),
    ],
)
def test_samples(sample, text, expected):
    assert fates(tw.load(sample), text) == expected


def test_a_prefix_alone_is_inserted():
    frame = letters(None, pre_tokenizers.Metaspace()).encode("a b").to_frame()
    assert frame["kind"].tolist() == ["inserted", "normal", "normal", "normal"]


@pytest.mark.parametrize(
    ("source", "pieces", "lost"),
    [
        (lambda: hub("openai-community/gpt2"), [2, 5, 0], [0, 0, 0]),
        (lambda: hub("google-bert/bert-base-uncased"), [2, 2, 0], [0, 3, 0]),
        (lambda: hub("FacebookAI/xlm-roberta-base"), [2, 2, 0], [0, 3, 0]),
        (lambda: shared("tokenizers/mistral-v0.1-legacy"), [1, 1, 0], [0, 0, 0]),
        (letters, [1, 1, 0], [0, 3, 0]),
    ],
)
def test_pieces_and_newlines(source, pieces, lost):
    texts = Batch.from_strings(["the doormat", "a\n\nb\n", ""])
    tally = internals(tw.load(source())).pipeline.tokenize_batch(texts)
    assert tally.pre_tokens.tolist() == pieces
    assert ([0, 3, 0] - tally.kept_newlines).tolist() == lost


def test_a_trace_names_the_stage_that_changed_each_character():
    kinds = ["NFD", "NFC", "Lowercase", "NFKC"]
    normalizer = {"type": "Sequence", "normalizers": [{"type": kind} for kind in kinds]}
    model = {"type": "BPE", "vocab": {char: k for k, char in enumerate("aé2")}, "merges": []}
    pipeline = internals(tw.load({"normalizer": normalizer, "model": model})).pipeline
    causes = [
        pipeline.stage_names[k] if k >= 0 else None for k in pipeline.trace("aAé²zZ").changed_by
    ]
    assert causes == [None, "Lowercase", None, "NFKC", None, "Lowercase"]
