import contextlib
import json
import os
import random

import pandas as pd
import pytest
import tokenizers

import tokwidget as tw
from pipeline_comparison import NoAnswer, asking_the_reference
from random_pipelines import AWKWARD, COMMON, random_case
from resources import corpus, hub, shared
from tiny_configs import (
    BYTE_LEVEL,
    METASPACE,
    WHITESPACE,
    added,
    bpe,
    config,
    unigram,
    wordlevel,
    wordpiece,
)
from tokwidget.samples import sample_path


def details(frame, finding="unreachable"):
    rows = frame[frame.finding == finding]
    return dict(zip(rows.token, rows.detail.str.split(". Repair: ").str[0], strict=True))


@pytest.mark.parametrize("name", tw.SAMPLES)
def test_the_samples_are_sound(name):
    frame = tw.audit(name)
    assert list(frame.columns) == ["id", "token", "finding", "detail"]
    assert frame.empty


def test_without_its_last_merge_a_token_is_unreachable():
    numbers = json.loads(sample_path("numbers-bpe").read_bytes())
    numbers["model"]["merges"].pop()
    detail = (
        "no merge builds it: it comes out as “hundre” “d”. "
        "Repair: `tw.edit(tok, add=[{'content': 'hundred', 'normalized': False}])"
        "  # tok: this tokenizer`"
    )
    assert tw.audit(numbers).to_numpy().tolist() == [[78, "hundred", "unreachable", detail]]


def test_gpt2_has_only_the_bytes_that_utf8_never_uses():
    tok = tw.load(hub("openai-community/gpt2"))
    frame = tw.audit(tok)
    assert set(frame.finding) == {"unreachable"}
    expected = [f"<0x{byte:02X}>" for byte in (0xC0, 0xC1, *range(0xF5, 0x100))]
    assert tok.vocab().text[frame.id].tolist() == expected


def test_bert():
    causes = details(tw.audit(hub("google-bert/bert-base-uncased")))
    assert sum(token.startswith("[unused") for token in causes) == 994
    assert "pre-tokenizer always splits it" in causes["..."]
    assert causes["##!"].endswith("always splits it: BertPreTokenizer turns “a!” into “a” “!”")
    assert not [token for token in causes if token.isascii() and token.lstrip("#").isalnum()]


def test_smollm2_drops_a_byte():
    missing = details(tw.audit(hub("HuggingFaceTB/SmolLM2-135M-Instruct")), "missing_byte")
    assert missing["Ą"] == "byte 0x04 has no token and is silently dropped"


@pytest.mark.parametrize(
    "name", ["clip", "mistral-v0.1-legacy", "mistral-v0.3", "qwen3", "xlnet", "google-t5/t5-small"]
)
def test_the_reference_never_produces_an_accused_token(name):
    path = (hub(name) if "/" in name else shared(f"tokenizers/{name}")) / "tokenizer.json"
    tok, oracle = tw.load(path), tokenizers.Tokenizer.from_file(str(path))
    frame = tw.audit(tok)
    accused = frame.id[frame.finding == "unreachable"]
    neighbours = ["", "z", "Q", "S", "7", "-", " ", "\n", "語"]
    texts = [
        left + text + right
        for text in tok.vocab().text[accused][:: len(accused) // 200 + 1]
        for left in neighbours
        for right in neighbours
    ]
    texts += corpus("multilingual")[::50] + corpus("code")[::100]
    produced = {id for each in oracle.encode_batch_fast(texts) for id in each.ids}
    assert produced.isdisjoint(accused)


def split(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def replace(pattern, content):
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def normalizers(*steps):
    return {"type": "Sequence", "normalizers": list(steps)}


LOWERCASE = {"type": "Lowercase"}
FALLBACK = [f"<0x{byte:02X}>" for byte in range(256)]


@pytest.mark.parametrize(
    ("tokenizer", "expected"),
    [
        (
            config(bpe(["a", "b", "c", "bc", "ab", "abc"], ["b c", "a b", "ab c"])),
            {"abc": "an earlier merge wins: it comes out as “a” “bc”"},
        ),
        (config(bpe(["a", "b", "ab"], ignore_merges=True)), {}),
        (config(bpe(["a", "A"]), normalizer=LOWERCASE), {"A": "the normalizer removes it"}),
        (
            config(bpe(["a", ".", "a."], ["a ."]), pre_tokenizer=WHITESPACE),
            {"a.": "the pre-tokenizer always splits it"},
        ),
        (config(bpe(["a", " "]), pre_tokenizer=WHITESPACE), {" ": "the pre-tokenizer removes it"}),
        (
            config(bpe(["a", "b", "ab"], ["a b"]), added_tokens=[added(1, "b")]),
            {"ab": "the added token “b”"},
        ),
        (
            config(unigram([("<unk>", 0), ("a", -1), ("b", -1), ("ab", -5), ("ba", -1)])),
            {"ab": "other pieces score higher"},
        ),
        (
            config(unigram([("a", -1), ("b", -1), ("ab", -5)], unk_id=None)),
            {"ab": "other pieces score higher"},
        ),
        (
            config(bpe(["▁", "a", "▁a", "a▁"], ["▁ a", "a ▁"]), pre_tokenizer=METASPACE),
            {"a▁": "the pre-tokenizer always splits it"},
        ),
        (
            config(
                bpe(["a", "b", "b$", "ab", "ab$", "aa"], ["a b", "a b$"], end_of_word_suffix="$")
            ),
            {"aa": "no merge builds it"},
        ),
        (
            config(
                bpe(["a", "#a", "#b", "#ab", "#ba"], ["#a #b"], continuing_subword_prefix="#"),
                pre_tokenizer=WHITESPACE,
            ),
            {"#ba": "no merge builds it"},
        ),
        (
            config(wordpiece(["[UNK]", "a", "##b", "aaaa"], max_input_chars_per_word=3)),
            {"aaaa": "it is longer"},
        ),
        (
            config(wordlevel(["[UNK]", "new", "new york"]), pre_tokenizer=WHITESPACE),
            {"new york": "the pre-tokenizer always splits it"},
        ),
        # Only after "a." is "xx" left whole, and "a.xx" then comes out as "a." "xx".
        (
            config(
                bpe(["a", ".", "x", "xx", "a.", "a.x"], ["x x", "a .", "a. x"]),
                pre_tokenizer={
                    "type": "Split",
                    "pattern": {"Regex": r"a\.x+|."},
                    "behavior": "Isolated",
                    "invert": False,
                },
            ),
            {},
        ),
        (config(bpe(["a", ".", "x", "xx"], ["x x"]), pre_tokenizer=split(r"a\.x+|.")), {}),
        (
            config(bpe(["a", "x", "xx", "xa"], ["x x", "x a"]), pre_tokenizer=split(r"a\.x+|.")),
            {"xa": "the pre-tokenizer always splits it: Split turns “xa” into “x” “a”"},
        ),
        # The slow path proves nothing.
        (config(bpe(["x", "y", "xy"], ["x y"]), pre_tokenizer=split(r"(q)\1xy|.")), {}),
        (config(bpe(["q", "x"]), normalizer=replace("(?<!q)x", "")), {}),
        (config(bpe(["q", "x"]), normalizer=replace("x+", "")), {"x": "the normalizer removes"}),
        (config(bpe(["a", "A"]), normalizer=normalizers(LOWERCASE, replace("1", "A"))), {}),
        (
            config(bpe(["e", "é"]), normalizer=normalizers({"type": "NFKD"}, LOWERCASE)),
            {"é": "the normalizer removes it"},
        ),
        # "ℍ" has no lower case, and NFKC then turns it into "H".
        (
            config(
                bpe(["h", "H"]),
                normalizer={"type": "Sequence", "normalizers": [LOWERCASE, {"type": "NFKC"}]},
            ),
            {},
        ),
    ],
)
def test_each_cause(tokenizer, expected):
    causes = details(tw.audit(tokenizer))
    assert causes.keys() == expected.keys()
    assert all(causes[token].startswith(cause) for token, cause in expected.items()), causes


def test_no_text_gives_an_accused_token_in_random_pipelines():
    accusations = 0
    for seed in range(1500 if os.environ.get("TOKWIDGET_LONG_TESTS") else 40):
        rng = random.Random(seed)
        try:
            with asking_the_reference():
                pipeline, texts = random_case(rng)
        except NoAnswer:
            continue
        tok = tw.load(pipeline)
        frame = tw.audit(tok)
        accused = frame[frame.finding == "unreachable"]
        vocab, ids_accused = tok.vocab().loc[accused.id], set(accused.id)
        parts = [*COMMON, *AWKWARD, *vocab.text, *vocab.token, *vocab.text.str.upper()]
        texts += ["".join(rng.choices(parts, k=rng.randint(1, 4))) for _ in range(1000)]
        with contextlib.suppress(tw.TokwidgetError):
            for text, ids in zip(texts, tok.encode_batch(texts), strict=True):
                assert ids_accused.isdisjoint(ids), (seed, text, accused[accused.id.isin(ids)])
            accusations += len(accused)
    assert accusations > 100


def test_an_unused_token_that_builds_used_ones_says_so():
    unused = details(tw.audit("french-bpe", ["sourd"]), "unused")
    assert "build “sourd”" in unused["sou"]
    assert "build “sourd”" in unused["s"]
    assert unused["a"] == "does not occur in the corpus's 1 token"


def test_fallback_bytes():
    tokens = ["a", *(token for token in FALLBACK if token != "<0xC3>")]
    frame = tw.audit(config(bpe(tokens, byte_fallback=True)))
    assert list(details(frame, "missing_byte")) == ["<0xC3>"]
    assert list(details(frame)) == ["<0x61>", "<0xC0>", "<0xC1>", *FALLBACK[0xF5:]]


def test_a_partial_character_is_accused_only_with_a_cause():
    model = bpe(["à", "¤", "¥", "à¤", "à¥"], ["à ¤"])
    assert list(details(tw.audit(config(model, pre_tokenizer=BYTE_LEVEL)))) == ["à¥"]


def test_duplicates_and_gaps():
    frame = tw.audit(config(bpe({"a": 0, "b": 0, "c": 4, "d": 6})))
    assert details(frame, "duplicate").keys() == {"a", "b"}
    gaps = frame[frame.finding == "id_gap"]
    assert gaps.detail.tolist() == ["no token has the ids 1 to 3", "no token has id 5"]
    assert gaps.id.tolist() == [1, 5] and gaps.token.tolist() == ["", ""]

    twice = tw.audit(config(unigram([("<unk>", 0), ("a", -1), ("a", -2)])))
    assert twice[["id", "token", "finding"]].to_numpy().tolist() == [[1, "a", "duplicate"]]
    merges = tw.audit(config(bpe(["a", "b", "ab"], ["a b", "a b"])))
    assert merges[["token", "finding"]].to_numpy().tolist() == [["ab", "duplicate"]]


def test_a_repeated_line_of_vocab_txt(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\na\nc\n")
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    frame = tw.audit(tmp_path)
    assert frame[["id", "token", "finding"]].to_numpy().tolist() == [[5, "a", "duplicate"]]


def test_a_missing_unknown_token_does_not_stop_the_audit():
    frame = tw.audit(config(wordpiece(["a", "##a", "a."]), pre_tokenizer=WHITESPACE))
    assert frame[["token", "finding"]].to_numpy().tolist() == [
        ["[UNK]", "missing_unknown"],
        ["a.", "unreachable"],
    ]


def test_files_that_disagree(tmp_path):
    tokenizer = config(bpe(["a", "<s>"]), added_tokens=[added(1, "<s>", special=True)])
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    (tmp_path / "added_tokens.json").write_text('{"<s>": 7}')
    assert list(details(tw.audit(tmp_path), "config_conflict")) == ["<s>"]


def test_unused_and_rare():
    model = bpe(["[UNK]", "a", "b", "c", "ab"], unk_token="[UNK]")
    documents = pd.DataFrame({"title": ["c", "c"], "body": ["aa", "b"]})
    frame = tw.audit(config(model), documents, column="body")
    assert dict(zip(frame.token, frame.finding, strict=True)) == {
        "ab": "unreachable",
        "c": "unused",
        "b": "rare",
    }


def test_a_column_needs_a_corpus():
    with pytest.raises(tw.TokwidgetError, match="corpus"):
        tw.audit("french-bpe", column="text")
