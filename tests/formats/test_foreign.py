"""A sound file of a format that we do not read is named, and never called corrupt."""

import io
import json
import pickle
import struct
import tarfile
import zipfile

import numpy as np
import pytest

import tokwidget as tw
from tokwidget.spec import BYTE_TO_CHAR


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def checkpoint(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("pytorch_model/data.pkl", pickle.dumps({}))


def nemo(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("./model_config.yaml"))


FILES = {
    "minbpe": b"minbpe v1\n\n0\n111 120\n",
    "subword-nmt": b"#version: 0.2\no x</w>\n",
    "YouTokenToMe": b"3 1\n9601 4\n97 5\n98 6\n4 5 7\n1 0 2 3\n",
    "fastBPE": b"t h 902\nth e</w> 700\ni n 512\n",
    "fairseq": "▁the 9021\r\n, 8000\r\n. 7000\r\n".encode(),
    ".vocab": "<unk>\t0\n<s>\t0\n▁the\t-3.21\n".encode(),
    "RWKV": b"1 '\\x00' 1\n2 '\\x01' 1\n3 b'\\x80' 1\n",
    "word vectors": b"2 9\nthe" + b" -0.0382" * 9 + b"\n",
    "Morfessor": b"# Output from Morfessor Baseline 2.0.6\n1 un + do\n",
    "llama2.c": struct.pack("<ifi", 27, 0, 5) + b"<unk>",
    "GGML": b"tjgg" + struct.pack("<ii", 3, 32000),
    "safetensors": struct.pack("<Q", 17) + b'{"__metadata__":{}}',
    "PyTorch": written(checkpoint),
    "pickle": pickle.dumps({"a": 0}),
    "ONNX": b"\x08\x07\x12\x07pytorch",
    "TensorFlow Lite": b"\x1c\0\0\0TFL3",
    "HDF5": b"\x89HDF\r\n\x1a\n",
    "NumPy": written(lambda file: np.save(file, np.arange(3))),
    "fastText": struct.pack("<ii", 793712314, 12),
    "NeMo": written(nemo),
}


@pytest.mark.parametrize("file", ["a.model", "tokenizer.bin", "codes.txt"])
@pytest.mark.parametrize("name", FILES)
def test_is_named(tmp_path, name, file):
    (tmp_path / file).write_bytes(FILES[name])
    with pytest.raises(tw.TokwidgetError) as refusal:
        tw.load(tmp_path / file)
    message = str(refusal.value).removeprefix(str(tmp_path / file))
    assert name in message and "corrupt" not in message


@pytest.mark.parametrize("first", ["GGUF", "minbpe", "tjgg", "1\n2\n3\n4"])
def test_a_word_list_is_no_other_format(tmp_path, first):
    (tmp_path / "vocab.txt").write_text(f"{first}\n[UNK]\n[CLS]\n[SEP]\na\n")
    assert tw.load(tmp_path / "vocab.txt").encode("a").tokens == ["[CLS]", "a", "[SEP]"]


@pytest.mark.parametrize("first", ["#version: 0.2\n", ""])
def test_merges_are_no_other_format(tmp_path, first):
    tokens = [*BYTE_TO_CHAR, "00", "01", "10", "<|endoftext|>"]
    (tmp_path / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (tmp_path / "merges.txt").write_text(f"{first}0 0\n0 1\n1 0\n")
    assert tw.load(tmp_path / "merges.txt").encode("0001").tokens == ["00", "01"]
