"""The public face of `Tokenizer` and `Encoding`."""

import pickle
import random
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tokenizers

import tokwidget as tw
from resources import ROOT, hub, shared
from tokwidget.pipeline.text import batch
from tokwidget.tokenizer.loading import load_several


@pytest.fixture(scope="module")
def protein():
    return tw.load("protein-wordpiece")


def test_a_pair_has_every_column(protein):
    encoding = protein.encode("M K", "T")
    assert encoding.ids == [25, 17, 2, 24, 6, 24]
    assert encoding.type_ids == [0, 0, 0, 0, 1, 1]
    assert encoding.special_tokens_mask == [1, 0, 0, 1, 0, 1]
    assert encoding.word_ids == [None, 0, 1, None, 0, None]
    assert encoding.attention_mask == [1] * len(encoding)


def test_to_frame(protein):
    assert protein.encode("M xy").to_frame().to_dict("list") == {
        "id": [25, 17, 23, 24],
        "token": ["*", "M", "?", "|"],
        "text": ["*", "M", "?", "|"],
        "start": [0, 0, 2, 0],
        "end": [0, 1, 4, 0],
        "kind": ["inserted", "normal", "unknown", "inserted"],
    }


def test_tokens_without_an_id():
    tok = tw.load("arabic-ctc")
    assert tok.encode("kaa").to_frame()["kind"].tolist() == ["no id", "added"]
    assert tok.encode_batch(["kaa"])[0].tolist() == [-1, 14]
    with pytest.raises(tw.TokwidgetError, match=r"vocab\.json"):
        tok.decode([-1, 14])


@pytest.mark.parametrize(
    "dtype", [object, "string[python]", "string[pyarrow]", "category", pd.ArrowDtype(pa.string())]
)
def test_a_series_keeps_its_index_and_missing_values(protein, dtype):
    texts = pd.Series(["x", "M K", None, ""], index=[9, 7, 7, 2], dtype=dtype)[1:]
    counts, ids = protein.count(texts), protein.encode_batch(texts, add_special_tokens=False)
    assert counts.index.tolist() == ids.index.tolist() == [7, 7, 2]
    assert counts.tolist() == [4, pd.NA, 2]
    assert ids.isna().tolist() == [False, True, False]
    assert ids.iloc[0].tolist() == [17, 2]
    assert ids.iloc[0].dtype == np.int32


def test_a_null_among_a_dictionarys_values_is_missing(protein):
    texts = pa.DictionaryArray.from_arrays([0, 1, None, 0], ["M K", None])
    assert protein.count(texts).tolist() == [4, pd.NA, pd.NA, 4]


def test_arrow_columns(protein):
    assert protein.count(pa.table({"text": ["M K", None]})["text"]).tolist() == [4, pd.NA]


def test_batches_survive_parquet(protein, tmp_path):
    protein.encode_batch(["M", None, "K T"]).to_frame("ids").to_parquet(tmp_path / "ids.parquet")
    read = pd.read_parquet(tmp_path / "ids.parquet")["ids"]
    assert [None if ids is None else ids.tolist() for ids in read] == [
        [25, 17, 24],
        None,
        [25, 2, 6, 24],
    ]


@pytest.mark.parametrize("sample", tw.SAMPLES)
def test_nothing_to_encode(sample):
    tok = tw.load(sample)
    assert tok.count([]).tolist() == tok.encode_batch([]).tolist() == []
    assert tok.count("", add_special_tokens=False) == 0
    assert len(tok.encode("", add_special_tokens=False).to_frame()) == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda tok: tok.encode(b"M"),
        lambda tok: tok.encode(["M"]),
        lambda tok: tok.encode("M", max_length=2.5),
        lambda tok: tok.count(["M", 7]),
        lambda tok: tok.count(pd.DataFrame({"text": ["M"]})),
        lambda tok: tok.encode_batch("M"),
        lambda tok: tok.decode([1.5]),
        lambda tok: tok.id_to_token("M"),
        lambda tok: tw.Tokenizer("protein-wordpiece"),
    ],
)
def test_wrong_types(protein, call):
    with pytest.raises(TypeError):
        call(protein)


def test_a_lone_surrogate_is_located(protein):
    with pytest.raises(tw.TokwidgetError, match=r"The text has .* U\+D83D, at character 2"):
        protein.encode("M \ud83d")
    with pytest.raises(tw.TokwidgetError, match=r"position 1 .* at character 0"):
        protein.count(["M", "\udc00"])


def test_a_text_past_the_limit_is_refused(protein, monkeypatch):
    monkeypatch.setattr(batch, "MAX_DOCUMENT_BYTES", 10)
    for texts in ("M" * 11, ["M", "M" * 11], pd.Series(["M" * 11], dtype="string[pyarrow]")):
        with pytest.raises(tw.TokwidgetError, match="11 bytes"):
            protein.count(texts)


def test_stored_truncation_and_padding_apply_on_request():
    tok = tw.load(hub("sentence-transformers/all-mpnet-base-v2"))
    assert len(tok.encode("two words")) == tok.count("two words") == 4
    assert len(tok.encode("two words", padding=True)) == 128
    assert len(tok.encode("word " * 500)) == 502
    assert len(tok.encode("word " * 500, truncation=True)) == 384
    assert len(tok.encode("word " * 500, max_length=9)) == 9
    assert tok.encode("two", padding="max_length", max_length=5).attention_mask == [1, 1, 1, 0, 0]


def test_padding_and_truncation_take_the_same_limit():
    stored = tw.load(hub("sentence-transformers/all-mpnet-base-v2") / "tokenizer.json")
    tok = tw.edit(stored, model_max_length=200)
    for text in ("two words", "word " * 500):
        assert len(tok.encode(text, padding="max_length", truncation=True)) == 200


def test_length_options_that_cannot_apply(protein):
    with pytest.raises(tw.TokwidgetError, match="longest_first"):
        protein.encode("M", truncation="longest")
    with pytest.raises(tw.TokwidgetError, match="no padding token"):
        protein.encode("M", padding=True, max_length=8)
    with pytest.raises(tw.TokwidgetError, match="only the second"):
        protein.encode("M K T", "M", truncation="only_second", max_length=4)


def test_decoding_is_the_same_before_and_after_all_tokens_are_worked_out():
    path = str(shared("tokenizers/mistral-v0.1-legacy/tokenizer.json"))
    rng = random.Random(0)
    for source in (path, str(hub("google-bert/bert-base-cased") / "tokenizer.json")):
        tok, oracle = tw.load(source), tokenizers.Tokenizer.from_file(source)
        for call in range(400):
            ids = [rng.randrange(rng.choice([3, 300, 40_000])) for _ in range(call % 9)]
            for skip in (True, False):
                expected = oracle.decode(ids, skip_special_tokens=skip)
                assert tok.decode(ids, skip_special_tokens=skip) == expected


def test_ids_to_decode_may_come_in_any_form(protein):
    for ids in ([17, 2], (17, 2), iter([17, 2]), np.uint16([17, 2]), [np.int64(17), 2**40, 2]):
        assert protein.decode(ids) == "M K"
    with pytest.raises(tw.TokwidgetError, match="negative id -100"):
        protein.decode(np.array([17, -100]))
    for wrong in ([17, 2.0], np.array([[17, 2]]), "17", 17):
        with pytest.raises(TypeError):
            protein.decode(wrong)


def test_lookups(protein):
    assert (protein.vocab_size, protein.token_to_id("K"), protein.id_to_token(2)) == (26, 2, "K")
    assert protein.token_to_id("k") is protein.id_to_token(26) is protein.id_to_token(-1) is None


def test_pickles_and_is_immutable(protein):
    assert pickle.loads(pickle.dumps(protein)).encode("M K").ids == [25, 17, 2, 24]
    with pytest.raises(AttributeError):
        protein.name = "other"


def test_repeated_names_get_a_suffix(protein):
    loaded = load_several([protein, "protein-wordpiece", protein])
    assert [tok.name.removeprefix(protein.name) for tok in loaded.values()] == ["", " (2)", " (3)"]
    assert list(load_several({"mine": protein})) == ["mine"]
    assert list(load_several(iter(tw.SAMPLES))) == list(tw.SAMPLES)


def test_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert tw.__version__ == project["version"]


def test_encoding_imports_nothing_heavy():
    script = (
        "import sys, tokwidget as tw; tw.load('french-bpe').encode('zut');"
        "print(*{name.split('.')[0] for name in sys.modules})"
    )
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    heavy = {"pandas", "pyarrow", "anywidget", "huggingface_hub", "jinja2", "regex", "tokenizers"}
    assert "numba" in imported
    assert not heavy & set(imported)


def test_public_names_are_documented():
    for name in set(tw.__all__) - {"SAMPLES"}:
        public = getattr(tw, name)
        members = [m for n, m in vars(public).items() if not n.startswith("_") and callable(m)]
        assert all(member.__doc__ for member in [public, *members]), name
