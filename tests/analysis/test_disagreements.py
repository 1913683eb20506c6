"""`tw.disagreements`: its rows against `encode_batch`, its examples, and its causes."""

import json
import pickle
import random
import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import resources
import tokwidget as tw
from format_checks import awkward_texts, natural_texts
from gguf_files import CONTROL, USER_DEFINED, byte_pair_keys, write_gguf
from tiny_configs import added, config, wordpiece
from tokwidget.tokenizer.differences import shrink

GPT_2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
SPLIT_AT_DASH = {"type": "Split", "pattern": {"String": "-"}, "behavior": "Isolated"}
WITH_BOS = {
    "type": "TemplateProcessing",
    "single": [
        {"SpecialToken": {"id": "?", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ],
    "special_tokens": {"?": {"id": "?", "ids": [0], "tokens": ["?"]}},
}


def tiny(name="b", tokens="? a b c A - ab bc a-", merges=("a b", "b c", "a -"), unk="?", **stages):
    vocab = {token: number for number, token in enumerate(tokens.split())}
    model = {"type": "BPE", "vocab": vocab, "merges": list(merges), "unk_token": unk}
    return tw.load({"version": "1.0", "model": model, **stages}, name=name)


def assert_examples_hold(found, a, b, add_special_tokens=True):
    def ids(tok, text):
        return tok.encode(text, add_special_tokens=add_special_tokens).ids

    examples = found.examples
    assert list(examples) == ["text", "tokens_a", "tokens_b", "ids_a", "ids_b", "cause"]
    assert 0 < len(examples) <= 20 and examples.text.is_unique
    assert examples.cause[: examples.cause.nunique()].is_unique
    for text, ids_a, ids_b in zip(examples.text, examples.ids_a, examples.ids_b, strict=True):
        assert ids(a, text) == ids_a != ids_b == ids(b, text)
        for shorter in {text[:k] + text[k + 1 :] for k in range(len(text))}:
            assert ids(a, shorter) == ids(b, shorter), text


@pytest.mark.xdist_group("qwen3")
def test_qwen3_with_the_pattern_of_gpt_2():
    path = resources.shared("tokenizers/qwen3/tokenizer.json")
    config = json.loads(path.read_bytes())
    config["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = GPT_2
    a, b = tw.load(path), tw.load(config)
    found = tw.disagreements(a, b)
    assert_examples_hold(found, a, b)
    row = found.examples.set_index("text").loc["-i"]
    assert (row.tokens_a, row.tokens_b) == (["-i"], ["-", "i"])
    assert (
        row.cause == f"Split pre-tokenizer: only {b.name} splits between punctuation and letters."
    )
    assert found.examples.cause.str.startswith("Split pre-tokenizer: only ").all()

    texts = [*natural_texts(), *awkward_texts()]
    found = tw.disagreements(a, b, texts)
    expected = [k for k, text in enumerate(texts) if a.encode(text).ids != b.encode(text).ids]
    assert found.rows.tolist() == expected and found.rate == len(expected) / len(texts)
    assert_examples_hold(found, a, b)


def test_the_two_files_of_mistral():
    folder = resources.shared("tokenizers/mistral-v0.3")
    a, b = folder / "tokenizer.model", folder / "tokenizer.json"
    found = tw.disagreements(a, b, add_special_tokens=False)
    assert_examples_hold(found, tw.load(a), tw.load(b), add_special_tokens=False)
    assert found.examples.text[0] == " "
    assert found.examples.cause[0].startswith("Prepend normalizer of tokenizer.model")
    # Only tokenizer.json adds `<s>`, which must not hide the rest.
    found = tw.disagreements(a, b)
    assert found.rate == 1 and found.examples.text[:2].tolist() == ["", " "]
    assert "add_special_tokens=False" in repr(found)


def test_legacy_mistral_with_and_without_as_transformers():
    folder = resources.shared("tokenizers/mistral-v0.1-legacy")
    a, b = tw.load(folder), tw.load(folder, as_transformers=True)
    found = tw.disagreements(a, b)
    assert_examples_hold(found, a, b)
    assert found.examples.text[0] == " "


def test_o200k_and_gpt_oss_differ_only_in_special_tokens():
    a = tw.load(resources.shared("tokenizers/tiktoken/o200k_base.tiktoken"))
    b = tw.load(resources.shared("tokenizers/gpt-oss"))
    examples = tw.disagreements(a, b).examples
    assert examples.text.str.fullmatch(r"<\|\w+\|>").all() and len(examples) > 10
    assert set(examples.cause) == {"Added tokens: only gpt-oss finds one."}


def test_gguf_files_against_their_originals():
    gguf = resources.shared("tokenizers/gguf")
    same = tw.disagreements(gguf / "gpt-2.gguf", resources.hub("openai-community/gpt2"))
    assert (len(same.rows), same.rate, len(same.examples)) == (0, 0, 0)
    bert = tw.disagreements(gguf / "bert-bge.gguf", resources.hub("google-bert/bert-base-uncased"))
    assert "LlamaCppNormalizer" in repr(bert) and "a" * 101 in bert.examples.text.tolist()
    # BERT deletes this space, and llama.cpp cuts at it.
    assert bert.examples.set_index("text").cause["a\x85b"].startswith("BertNormalizer of")


@pytest.mark.parametrize(
    "changes, text, cause",
    [
        ({"normalizer": {"type": "Lowercase"}}, "A", "Lowercase normalizer of b: the model gets"),
        ({"pre_tokenizer": SPLIT_AT_DASH}, "a-", "Split pre-tokenizer of b: only b splits"),
        ({"merges": ["b c", "a b", "a -"]}, "abc", "BPE model: the same text gives other tokens"),
        ({"tokens": "? a b c A - bc ab a-"}, "ab", "The tokens are equal, and only their ids"),
        ({"added_tokens": [{"id": 9, "content": "cc"}]}, "cc", "Added tokens: only b finds one"),
        ({"post_processor": WITH_BOS}, "", "Post-processor: the templates add other"),
        ({"unk": "<none>"}, " ", "Model: b cannot encode it"),
    ],
)
def test_each_stage_is_named(changes, text, cause):
    a, b = tiny("a"), tiny(**changes)
    examples = tw.disagreements(a, b).examples
    assert text in examples.text.tolist()
    assert examples.cause.str.startswith(cause).all()


def test_a_stage_that_changes_nothing_in_the_end_is_not_blamed():
    cut_anyway = {"type": "Split", "pattern": {"String": "c"}, "behavior": "MergedWithPrevious"}
    b = tiny(merges=["b c", "a b", "a -"], pre_tokenizer=cut_anyway)
    assert set(tw.disagreements(tiny("a"), b).examples.cause.str[:9]) == {"BPE model"}
    assert tw.disagreements(tiny("a"), tiny(pre_tokenizer=cut_anyway)).examples.empty


@pytest.mark.parametrize("add_special_tokens", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_rows_are_those_of_encode_batch(seed, add_special_tokens):
    rng = random.Random(seed)
    texts = ["".join(rng.choices("abcA-", k=rng.randint(0, 6))) for _ in range(400)]
    a = tiny("a", post_processor=WITH_BOS)
    b = tiny(
        merges=rng.sample(["a b", "b c", "a -"], 3),
        pre_tokenizer=SPLIT_AT_DASH,
        post_processor=WITH_BOS if seed else None,
    )
    ids = [tok.encode_batch(texts, add_special_tokens=add_special_tokens) for tok in (a, b)]
    expected = [k for k, both in enumerate(zip(*ids, strict=True)) if not np.array_equal(*both)]
    found = tw.disagreements(a, b, texts, add_special_tokens=add_special_tokens)
    assert found.rows.tolist() == expected


def test_every_form_of_corpus(tmp_path):
    a, b = tiny("a"), tiny(pre_tokenizer=SPLIT_AT_DASH)
    frame = pd.DataFrame({"text": ["ab", "ca-b", None, "", "a-"] * 40, "other": "a-"})
    frame.to_csv(tmp_path / "a.csv", sep=";", encoding="utf-16", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    lazy = dd.from_pandas(frame, npartitions=3)
    results = [
        tw.disagreements(a, b, iter(frame.text)),
        tw.disagreements(a, b, frame.set_index(frame.index[::-1]), column="text"),
        tw.disagreements(a, b, lazy, column="text"),
        tw.disagreements(a, b, tmp_path / "a.parquet", column="text"),
        tw.disagreements(a, b, tmp_path / "a.csv", column="text", sep=";", encoding="utf-16"),
    ]
    for found in results:
        assert found.rows.tolist() == [k for k in range(200) if k % 5 in (1, 4)]
        assert found.examples.text.tolist() == ["a-"]
    assert results[0].rate == 0.5
    assert pickle.loads(pickle.dumps(results[0])).examples.equals(results[0].examples)
    assert np.isnan(tw.disagreements(a, b, []).rate)
    with pytest.raises(tw.TokwidgetError, match="column= does not apply"):
        tw.disagreements(a, b, column="text")


@pytest.mark.parametrize("repeats", [1, 500])
def test_each_cause_has_its_count_its_groups_and_a_row(repeats):
    b = tiny(pre_tokenizer=SPLIT_AT_DASH, normalizer={"type": "Lowercase"})
    rows = [("ab", "plain"), ("a-", "dash"), ("a-", "dash"), ("a-", "more"), ("A", "upper")]
    frame = pd.DataFrame(rows * repeats, columns=["text", "kind"]).sample(frac=1, random_state=0)
    frame["text"] += [" " + f"{k:b}".replace("0", "b").replace("1", "c") for k in range(len(frame))]
    wide = frame.pivot(columns="kind", values="text").loc[frame.index]
    lazy = dd.from_pandas(wide, npartitions=2, sort=False)
    for corpus_form, kinds in ((wide, frame["kind"].loc), (lazy, frame["kind"].iloc)):
        found = tw.disagreements(tiny("a"), b, corpus_form, column=list(wide))
        html = found._repr_mimebundle_()["text/html"]
        places = re.findall(r">(About )?([\d,]+) documents? in ([\w ]+); see row \((\d+)", html)
        assert sorted(groups for _, _, groups, _ in places) == ["dash and more", "upper"]
        for about, count, groups, row in places:
            actual = frame["kind"].isin(groups.split(" and ")).sum()
            assert int(count.replace(",", "")) == pytest.approx(actual, rel=0.25 * bool(about))
            assert kinds[int(row)] in groups and bool(about) == (repeats > 1)


def test_one_difference_in_several_megabytes():
    texts = ["abc" * 100] * 9000 + ["ab" * 500_000 + "a-" + "c" * 300_000]
    found = tw.disagreements(tiny("a"), tiny(pre_tokenizer=SPLIT_AT_DASH), texts)
    assert (found.rows.tolist(), found.examples.text.tolist()) == ([9000], ["a-"])
    assert "1 of 9,001 documents (under 0.1%)" in repr(found)


def test_shrinking_leaves_no_character_that_could_go():
    def differ(texts):
        return np.array([text.count("a") % 3 == 2 and "b" in text for text in texts])

    rng = random.Random(0)
    texts = ["".join(rng.choices("abc", k=rng.randint(3, 900))) for _ in range(60)]
    for text in shrink([text for text in texts if differ([text])[0]], differ):
        assert differ([text])[0]
        assert not differ([text[:k] + text[k + 1 :] for k in range(len(text))]).any()


def test_the_display_keeps_text_as_text():
    token = "<img src=x>"
    b = tiny("<b>", added_tokens=[{"id": 9, "content": token}])
    html = tw.disagreements(tiny("a"), b, [f"ab{token}"])._repr_mimebundle_()["text/html"]
    assert "differ on 1 of 1 document (100.0%)" in html and "Added tokens: only &lt;b&gt;" in html
    assert "<img" not in html and "&lt;img" in html


TEMPLATE = (
    "{% if tools %}{{ tools | tojson }}{% endif %}{% if terse %}Be brief.{% endif %}"
    "{% for m in messages %}<open>{{ m.role }} {{ m.content }}<over>{% endfor %}"
)
CHATS = [
    [{"role": "user", "content": question}, {"role": "assistant", "content": "ab"}]
    for question in ("abc", "x-i", "12")
]


def export(path, template=TEMPLATE, kind=CONTROL, eos="<over>", pre="gpt-2"):
    specials = {"<open>": kind, "<over>": CONTROL, "<stop>": CONTROL}
    keys = byte_pair_keys(["a b", "ab c", "- i", "1 2"], specials)
    keys |= {"pre": pre, "eos_token_id": keys["tokens"].index(eos), "add_bos_token": False}
    return write_gguf(path, {"tokenizer.chat_template": template}, **keys)


@pytest.fixture
def original(tmp_path):
    """A folder with what the unchanged export has."""
    source = tw.edit(export(tmp_path / "a.gguf", pre="qwen2"), special_tokens={"bos": None})
    return tw.load(source.save(tmp_path / "original"))


def test_a_faithful_export_agrees(tmp_path, original):
    found = tw.disagreements(export(tmp_path / "b.gguf", pre="qwen2"), original, CHATS)
    assert (repr(found), found.notes) == ("b and original agree on all 3 conversations.", [])


@pytest.mark.parametrize(
    "change, name, note",
    [
        ({"eos": "<stop>"}, "eos token", "is “<stop>” (id 262) in b, and “<over>” (id 261)"),
        ({"kind": USER_DEFINED}, "special tokens", "Special only in original, so only its"),
        ({"template": None}, "chat template", "Only original has a chat template"),
        ({"template": "{% if %}"}, "chat template", "one fails"),
        ({"template": TEMPLATE.replace("<over>", "<stop>")}, "chat template", "b writes “<stop>”"),
        ({"template": TEMPLATE.replace("tools %", "0 %")}, "chat template", "renders tools"),
        ({"template": "{{ raise_exception('No') }}"}, "chat template", "only b refuses"),
    ],
)
def test_an_export_that_would_be_served_otherwise(tmp_path, original, change, name, note):
    found = tw.disagreements(export(tmp_path / "b.gguf", pre="qwen2", **change), original, ["ab"])
    assert found.rate == 0 and len(found.notes) == 1 and note in found.notes[0]
    assert "agree" not in repr(found) and f"but differ in their {name}." in repr(found)
    assert found.notes[0] in repr(found)
    assert name in found._repr_mimebundle_()["text/html"]


def test_a_template_that_is_only_written_otherwise_agrees(tmp_path, original):
    path = export(tmp_path / "b.gguf", TEMPLATE + "{# remark #}", pre="qwen2")
    assert tw.disagreements(path, original, ["ab"]).notes == []


def test_conversations_differ_where_their_chats_do(tmp_path, original):
    other = TEMPLATE.replace("Be brief.", "Be short.")
    other += "{% if messages[0].content == 'abc' %}{{ raise_exception('No') }}{% endif %}"
    path = export(tmp_path / "b.gguf", other, pre="dbrx")
    frame = pd.DataFrame({"messages": [*CHATS, None, [{"role": "user"}, 5]]})
    found = tw.disagreements(path, original, frame)
    assert found.rows.tolist() == [0, 2] and found.rate == 2 / 3
    assert found.examples.cause[0].startswith("Chat template: only b refuses")
    assert found.examples.text[1] == "12" and "both chat templates refuse them: 1" in repr(found)
    lazy = pytest.importorskip("dask.bag").from_sequence([{"messages": c} for c in CHATS], 2)
    found = tw.disagreements(path, original, lazy, chat={"terse": True})
    assert found.rate == 1 and "b writes “short” where original writes “brief”" in repr(found)
    assert "short" in found._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize("corpus", [None, ["x-i"]])
def test_the_pre_tokenizer_that_would_agree_is_named(tmp_path, original, corpus):
    (note,) = tw.disagreements(original, export(tmp_path / "b.gguf"), corpus).notes
    assert "tokenizer.ggml.pre = 'qwen2' in b, the two would agree" in note


def test_a_pruned_tokenizer_is_compared_by_its_tokens():
    tok, texts = tw.edit("numbers-bpe", special_tokens={"eos": "[EOS]"}), ["ninety one", "eight"]
    pruned = tw.prune(tok, texts[:1])
    by_ids = tw.disagreements(tok, pruned, texts)
    assert by_ids.rate == 1 and 'compare="tokens"' in by_ids.notes[0]
    found = tw.disagreements(tok, pruned, texts, compare="tokens")
    assert (found.rows.tolist(), found.notes) == ([1], [])
    assert all(found.examples.tokens_a != found.examples.tokens_b)
    with pytest.raises(tw.TokwidgetError, match="'ids' or 'tokens'"):
        tw.disagreements(tok, pruned, compare="text")


def small_bert(name, normalized=False, **options):
    flags = dict.fromkeys(["clean_text", "handle_chinese_chars", "lowercase"], True) | options
    stored = config(
        wordpiece(["[UNK]", "三", "千", "##千", "e"]),
        normalizer={"type": "BertNormalizer", **flags},
        pre_tokenizer={"type": "BertPreTokenizer"},
        added_tokens=[added(5, "[MASK]", special=True, normalized=normalized)],
    )
    return tw.load(stored, name=name)


@pytest.mark.parametrize(
    "option, text, what",
    [
        ("handle_chinese_chars", "三千", "with spaces added in a"),
        ("clean_text", "\x1c", "with invisible characters deleted in a"),
        ("lowercase", "E", "lowercased in a"),
        ("strip_accents", "é", "with marks deleted in a"),
    ],
)
def test_a_cause_names_the_stage_and_what_it_did(option, text, what):
    found = tw.disagreements(small_bert("a"), small_bert("b", **{option: False}), [text])
    assert found.examples.cause[0].startswith("BertNormalizer") and what in found.examples.cause[0]


def test_a_lone_mark_is_named():
    found = tw.disagreements(small_bert("a"), small_bert("b", strip_accents=False), ["\u0301"])
    for shown in found._repr_mimebundle_().values():
        assert "U+0301 COMBINING ACUTE ACCENT" in shown


def test_probes_try_added_tokens_as_the_normalizer_would_spell_them():
    found = tw.disagreements(small_bert("a"), small_bert("b", normalized=True))
    assert "[mask]" in found.examples.text.tolist()


@pytest.mark.parametrize(
    ("patterns", "text", "what"),
    [
        (["-", "-|b"], "ab", "only b splits a run of letters"),
        (["c", "-"], "bc", "only a splits a run of letters"),
        (["c", "-"], "a-", "only b splits between letters and punctuation"),
    ],
)
def test_a_cause_says_where_a_pre_tokenizer_splits(patterns, text, what):
    a, b = (
        tiny(name, pre_tokenizer=SPLIT_AT_DASH | {"pattern": {"Regex": pattern}})
        for name, pattern in zip("ab", patterns, strict=True)
    )
    assert tw.disagreements(a, b, [text]).examples.cause[0] == f"Split pre-tokenizer: {what}."
