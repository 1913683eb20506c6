"""Every figure against a slow computation that uses `tokenizers` and plain Python."""

import csv
import math
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import regex
from tokenizers import Tokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode

import tokwidget as tw
from resources import hub, shared

BYTE_OF = {character: byte for byte, character in bytes_to_unicode().items()}
NAMES = ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-bert/bert-base-cased"]


def is_fragment(token):
    return "\ufffd" in bytes(BYTE_OF[character] for character in token).decode(errors="replace")


def lost_characters(oracle, text, encoding):
    """BERT's normalizer treats each character alone, so it can be asked about each."""
    if oracle.normalizer is None:
        return 0
    lost = set()
    for token, (start, end) in zip(encoding.tokens, encoding.offsets, strict=True):
        if token == "[UNK]":
            lost.update(range(start, end))
    for place, character in enumerate(text):
        marks = [
            c for c in unicodedata.normalize("NFD", character) if unicodedata.category(c) == "Mn"
        ]
        if (marks and oracle.normalizer.lowercase) or not oracle.normalizer.normalize_str(
            character
        ):
            lost.add(place)
    return sum(not text[place].isspace() for place in lost)


def measured(oracle, text):
    encoding = oracle.encode(text, add_special_tokens=False)
    lost = lost_characters(oracle, text, encoding)
    return {
        "text": text,
        "tokens": encoding.tokens,
        "lost": lost,
        "pieces": len(set(encoding.word_ids)),
        "length": len(oracle.encode(text)),
    }


def figures(oracle, documents):
    texts = [document["text"] for document in documents]
    counts = Counter(token for document in documents for token in document["tokens"])
    lengths = [document["length"] for document in documents]
    words = [word for text in texts for word in regex.findall(r"\P{White_Space}+", text)]
    tokens, size = counts.total(), oracle.get_vocab_size()
    characters, data = len("".join(texts)), len("".join(texts).encode())
    byte_level = oracle.normalizer is None
    renyi = math.log2(sum((count / tokens) ** 2.5 for count in counts.values())) / (1 - 2.5)
    return {
        "documents": len(texts),
        "missing": 0,
        "bytes": data,
        "characters": characters,
        "words": len(words),
        "tokens": tokens,
        "fertility": tokens / len(words),
        "chars_per_token": characters / tokens,
        "bytes_per_token": data / tokens,
        "fragment_rate": sum(n for t, n in counts.items() if byte_level and is_fragment(t))
        / tokens,
        "unknown_rate": counts["[UNK]"] / tokens,
        "lost_rate": sum(document["lost"] for document in documents) / len("".join(words)),
        "vocab_used": len(counts) / size,
        "renyi_efficiency": renyi / math.log2(size),
        **{f"length_p{p}": np.percentile(lengths, p) for p in (50, 95, 99)},
        "length_max": max(lengths),
    }


def later_figures(oracle, documents):
    has_newline = any("\n" in document["text"] for document in documents)
    return {
        "vocab_size": oracle.get_vocab_size(),
        "pieces": sum(document["pieces"] for document in documents),
        "newline_lost_rate": float(oracle.normalizer is not None) if has_newline else math.nan,
    }


@pytest.fixture(scope="module")
def stats():
    tokenizers = {name: hub(name) for name in NAMES}
    path = shared("corpora/udhr.csv")
    return tw.stats(tokenizers, path, column="text", by="language", reference="English")


@pytest.mark.parametrize("name", NAMES)
def test_every_figure(stats, name):
    oracle = Tokenizer.from_file(str(hub(name) / "tokenizer.json"))
    with shared("corpora/udhr.csv").open(encoding="utf-8", newline="") as file:
        rows = [{**row, **measured(oracle, row["text"])} for row in csv.DictReader(file)]

    languages = pd.Index(dict.fromkeys(row["language"] for row in rows), name="group")
    members = [[row for row in rows if row["language"] == each] for each in languages]
    groups = pd.DataFrame([figures(oracle, documents) for documents in members], languages)
    groups["premium"] = groups.tokens / groups.tokens["English"]
    later = pd.DataFrame([later_figures(oracle, documents) for documents in members], languages)
    groups = groups.join(later)
    pd.testing.assert_frame_equal(stats.groups.xs(name, level="tokenizer"), groups, rtol=1e-9)

    totals = groups.tokens.tolist()
    gini = sum(abs(a - b) for a in totals for b in totals) / (2 * len(totals) * sum(totals))
    assert stats.summary.loc[name].to_dict() == pytest.approx(
        {**figures(oracle, rows), "gini": gini, **later_figures(oracle, rows)}, nan_ok=True
    )

    lengths = [row["length"] for row in rows]
    assert stats.lengths[name].tolist() == lengths
    assert stats.length_limits([128]).loc[name, 128].tolist() == pytest.approx(
        [
            sum(length > 128 for length in lengths) / len(lengths),
            sum(max(length - 128, 0) for length in lengths) / sum(lengths),
            1 - sum(min(length, 128) for length in lengths) / (len(lengths) * 128),
        ]
    )

    tokens = stats.tokens[stats.tokens.tokenizer == name]
    expected = Counter(token for row in rows for token in row["tokens"])
    assert dict(zip(tokens.token, tokens["count"], strict=True)) == expected
    assert tokens.id.tolist() == list(map(oracle.token_to_id, tokens.token))


@pytest.mark.filterwarnings("error")
def test_all_its_languages_pair_up_with_no_warning():
    stats = tw.stats(hub(NAMES[0]), shared("corpora/udhr.csv"), by="language", reference="English")
    assert stats.intervals().low.notna().all()
