"""`tw.encode_corpus`: the ids, Megatron's index, and what a failure leaves."""

import errno
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

import dask.bag
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import tokwidget as tw
from resources import ROOT
from tokwidget.pipeline.text import batch

TEXTS = ["a b c", "", "b", None, "  ", "c c z a"]
IDS = [[3, 4, 5, 1], [4, 1], [5, 5, 0, 3, 1]]


def oracle(template=None, size=6):
    tokens = ["<unk>", "</s>", "<s>", *"abc", *map(str, range(6, size))]
    tokenizer = Tokenizer(models.WordLevel({t: id for id, t in enumerate(tokens)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if template:
        specials = [("</s>", 1), ("<s>", 2)]
        tokenizer.post_processor = processors.TemplateProcessing(template, None, specials)
    return tokenizer


def with_eos(tokenizer):
    return tw.edit(tokenizer, special_tokens={"eos": "</s>"})


@pytest.fixture(scope="module")
def tok():
    return with_eos(oracle())


def documents(path):
    """Reads by the index, as Megatron does."""
    index = Path(path).with_suffix(".idx").read_bytes()
    magic, version, code, count, bounds = struct.unpack_from("<9sQBQQ", index)
    assert (magic, version, len(index)) == (b"MMIDIDX\0\0", 1, 34 + 12 * count + 8 * bounds)
    lengths = np.frombuffer(index, np.int32, count, 34)
    starts = np.frombuffer(index, np.int64, count, 34 + 4 * count)
    assert np.frombuffer(index, np.int64, -1, 34 + 12 * count).tolist() == list(range(count + 1))
    data, dtype = Path(path).read_bytes(), {8: np.uint16, 4: np.int32}[code]
    assert lengths.sum() == len(np.memmap(path, dtype, "r"))
    return [
        np.frombuffer(data, dtype, *place).tolist() for place in zip(lengths, starts, strict=True)
    ]


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_files_are_those_that_megatron_wrote(tok, tmp_path):
    with pytest.warns(UserWarning, match="missing: 1"):
        files = tw.encode_corpus(tok, TEXTS, path := tmp_path / "new/train.bin")
    assert files.to_dict("records") == [
        {"path": str(path), "documents": 3, "tokens": 11, "dtype": "uint16"}
    ]
    assert documents(path) == IDS
    assert contents(path.parent) == contents(ROOT / "tests/data/training-files")


@pytest.mark.parametrize(
    ("template", "ending"), [(None, [1]), ("<s> $A", [1]), ("<s> $A </s>", []), ("$A <s>", [])]
)
def test_a_document_is_ended_once_and_never_cut(tmp_path, monkeypatch, template, ending):
    monkeypatch.setattr(batch, "BATCH_BYTES", 16)
    rng, tokenizer = random.Random(0), oracle(template)
    texts = [" ".join(rng.choices("abcz", k=rng.choice([0, 0, 1, 12]))) for _ in range(200)]
    expected = [tokenizer.encode(text).ids + ending for text in texts if text]
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=20, pad_token="<unk>")
    tw.encode_corpus(with_eos(tokenizer), iter(texts), tmp_path / "a.bin")
    assert documents(tmp_path / "a.bin") == expected


@pytest.mark.parametrize(("size", "dtype"), [(2**16, "uint16"), (2**16 + 1, "int32")])
def test_the_highest_id_fits(tmp_path, size, dtype):
    files = tw.encode_corpus(oracle("$A </s>", size), ["a", str(size - 1)], tmp_path / "a.bin")
    assert files.dtype.item() == dtype and documents(tmp_path / "a.bin") == [[3, 1], [size - 1, 1]]


@pytest.mark.filterwarnings("ignore:arabic-ctc")
def test_what_cannot_be_written_rightly_is_refused(tok, tmp_path):
    (tmp_path / "train.txt").write_text("a")
    (tmp_path / "test.txt").write_text("b")
    before, path = contents(tmp_path), tmp_path / "out/a.bin"
    for arguments, message in [
        ((oracle(), ["a"], path), "no eos token"),
        (("arabic-ctc", ["بب"], path), "vocabulary file"),
        ((tok, tmp_path, path), "several splits"),
        ((tok, ["", " "], path), "no document"),
        ((tok, ["a"], tmp_path), "is a folder"),
        ((tok, ["a"], "s3://bucket/a.bin"), "URL"),
        ((tok, ["a"], tmp_path / "train.txt/a.bin"), "Cannot write"),
        ((tok, ["a"], tmp_path / ("a" * 300)), "Cannot write"),
    ]:
        with pytest.raises(tw.TokwidgetError, match=message):
            tw.encode_corpus(*arguments)
    assert contents(tmp_path) == before


def test_earlier_files_are_replaced_only_on_request(tok, tmp_path):
    (tmp_path / "a.idx").write_text("mine")
    with pytest.raises(tw.TokwidgetError, match="overwrite=True"):
        tw.encode_corpus(tok, ["a"], tmp_path / "a.bin")
    for text, ids in (("a", [3, 1]), ("b", [4, 1])):
        tw.encode_corpus(tok, [text], tmp_path / "a.bin", overwrite=True)
        assert documents(tmp_path / "a.bin") == [ids]
    assert sorted(contents(tmp_path)) == ["a.bin", "a.idx"]


@pytest.mark.parametrize("failure", ["interrupt", "full disk", "open file"])
def test_a_failure_leaves_the_earlier_files(tok, tmp_path, monkeypatch, failure):
    tw.encode_corpus(tok, ["a"], path := tmp_path / "a.bin")
    before, replace = contents(tmp_path), Path.replace

    def texts():
        yield from ["b c"] * 100
        if failure == "interrupt":
            raise KeyboardInterrupt

    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def as_on_windows(source, target):
        if source == path:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    if failure == "full disk":
        monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    message = {"full disk": "No space left", "open file": "Access is denied"}.get(failure)
    with pytest.raises(tw.TokwidgetError if message else KeyboardInterrupt, match=message):
        tw.encode_corpus(tok, texts(), path, overwrite=True)
    assert contents(tmp_path) == before


KILLED = """
import os, pathlib, sys, tokwidget as tw

def texts():
    while not any(file.stat().st_size for file in pathlib.Path().glob("*/*")):
        yield "a b c " * 10_000
    os._exit(9)

tw.encode_corpus(sys.argv[1], texts(), "a.bin")
"""


def test_a_killed_process_leaves_no_file_of_the_final_name(tok, tmp_path):
    (out := tmp_path / "out").mkdir()
    command = [sys.executable, "-c", KILLED, tok.save(tmp_path / "tok")]
    assert subprocess.run(command, cwd=out).returncode == 9
    assert [path.name.partition("-")[0] for path in out.iterdir()] == ["unfinished"]


@pytest.fixture
def in_this_process():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.filterwarnings("ignore:Documents skipped")
def test_dask_writes_a_pair_for_each_partition_and_leaves_no_stale_one(
    tok, tmp_path, in_this_process
):
    (tmp_path / "notes.md").write_text("mine")
    many = dask.bag.from_sequence(["a"] * 70, npartitions=70)
    assert tw.encode_corpus(tok, many, tmp_path).path.is_monotonic_increasing
    frame = dd.from_pandas(pd.DataFrame({"text": TEXTS}), npartitions=6)
    with pytest.raises(tw.TokwidgetError, match="overwrite=True"):
        tw.encode_corpus(tok, frame, tmp_path)
    files = tw.encode_corpus(tok, frame, tmp_path, overwrite=True)
    assert [documents(path) for path in files.path] == [[ids] for ids in IDS]
    assert len(before := contents(tmp_path)) == 7 and "notes.md" in before
    with pytest.raises(tw.TokwidgetError, match="not text"):
        tw.encode_corpus(tok, dask.bag.from_sequence(["a", 7], 1), tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_the_ids_never_replace_a_corpus(tmp_path):
    (path := tmp_path / "train.txt").write_text("twenty one")
    tok = tw.edit("numbers-bpe", special_tokens={"eos": "</s>"})
    with pytest.raises(tw.TokwidgetError, match="named like a corpus"):
        tw.encode_corpus(tok, path, path, overwrite=True)
    assert path.read_text() == "twenty one"
