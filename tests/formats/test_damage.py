"""A damaged file of any format loads and works, or is refused in a few words."""

import base64
import json
import random
import re
from fnmatch import fnmatchcase

import pytest

import tokwidget as tw
from format_checks import train_pieces
from gguf_files import piece_keys, write_gguf
from tokwidget.formats.format_table import FORMATS
from tokwidget.samples import sample_path

ROUNDS = 50
TEXT = ">>fr<< ab c<s> é\n你"
ODD_VALUES = [b"null", b"-1", b"99999999999", b"1e999", b'""', b'"\\ud800"', b"[]", b"{}", b"true"]
JSON_VALUE = re.compile(rb'"[^"]*"|-?[\d.]+|true|false|null')
BYTES = [base64.b64encode(bytes([byte])).decode() for byte in range(256)]


def as_json(**contents):
    return {f"{stem}.json": json.dumps(content).encode() for stem, content in contents.items()}


def settings(kind, **options):
    listed = {"90": {"content": "<new>", "lstrip": True, "special": True}}
    config = {"tokenizer_class": f"{kind}Tokenizer", "added_tokens_decoder": listed}
    return as_json(tokenizer_config=config | {"model_max_length": 9, "pad_token": "a", **options})


def whole(_):
    stored = {"tokenizer.json": sample_path("protein-wordpiece").read_bytes()}
    return stored | settings("Bert") | as_json(config={"model_type": "bert", "vocab_size": 9})


def byte_pairs(_):
    vocab = as_json(vocab={"Ġ": 0, "a": 1, "b": 2, "ab": 3, "Ġab": 4})
    return vocab | {"merges.txt": "#version: 0.2\na b\nĠ ab\n".encode()} | settings("Roberta")


def letters(_):
    older = as_json(added_tokens={"<s>": 4}, special_tokens_map={"pad_token": "_"})
    vocab = as_json(vocab={"_": 0, "a": 1, "|": 2, "<unk>": 3})
    return vocab | older | as_json(config={"model_type": "wav2vec2"})


def marian(_):
    vocab = as_json(vocab={"</s>": 0, "<unk>": 1, "▁": 2, "a": 3, ">>fr<<": 4})
    return vocab | {"source.spm": few_rules("unigram")} | settings("Marian")


def words(_):
    return {"vocab.txt": b"[UNK]\n[CLS]\n[SEP]\na\n##b\n"} | settings("Bert", do_lower_case=True)


def few_rules(model_type):
    """Without the large character map, which would take nearly all of the damage."""
    return train_pieces(model_type=model_type, normalization_rule_name="identity")


def pieces(_):
    return {"tokenizer.model": few_rules("bpe")} | settings("Llama", legacy=False)


def mapped_pieces(_):
    return {"spiece.model": train_pieces(model_type="unigram", user_defined_symbols=["ﬁ"])}


def ranks(_):
    lines = (f"{token} {rank}\n" for rank, token in enumerate([*BYTES, "YWI="]))
    return {"a.tiktoken": "".join(lines).encode()}


def tekken(_):
    sizes = {"default_vocab_size": 287, "default_num_special_tokens": 30, "num_vocab_tokens": 257}
    vocab = [{"rank": rank, "token_bytes": token} for rank, token in enumerate([*BYTES, "YWI="])]
    return as_json(
        tekken={"config": {"pattern": r"\S+|\s", "version": "v3", **sizes}, "vocab": vocab}
    )


def gguf(folder):
    return {"a.gguf": write_gguf(folder / "a.gguf", **piece_keys()).read_bytes()}


FOLDERS = [whole, byte_pairs, letters, marian, words, pieces, mapped_pieces, ranks, tekken, gguf]


def damage(data, rng):
    # The start and the end hold most of a file's structure.
    edge = rng.randrange(min(len(data), 300))
    at = rng.choice([edge, len(data) - 1 - edge, rng.randrange(len(data))])
    end = at + rng.randint(1, 12)
    value = JSON_VALUE.search(data, at) if data.startswith(b"{") else None
    if value and rng.random() < 0.6:
        return data[: value.start()] + rng.choice(ODD_VALUES) + data[value.end() :]
    return rng.choice(
        [
            data[:at],
            data[:at] + data[end:],
            data[:end] + data[at:],
            data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :],
            data[:at] + rng.randbytes(end - at) + data[end:],
        ]
    )


def use(folder, **options):
    tok = tw.load(folder, **options)
    ids = tok.encode(TEXT, truncation=True).ids
    tok.decode(ids)
    assert tok.count([TEXT])[0] >= len(ids)


def test_every_format_is_tried(tmp_path):
    names = [name for make in FOLDERS for name in make(tmp_path)]
    for row in FORMATS:
        assert not row.files or any(fnmatchcase(name, own) for name in names for own in row.files)


@pytest.mark.parametrize("make", FOLDERS)
def test_a_damaged_file_loads_or_is_refused(make, tmp_path):
    sound, rng, refused = make(tmp_path), random.Random(4), 0
    options = {"pattern": r"\S+|\s"} if make is ranks else {}
    for name, data in sound.items():
        (tmp_path / name).write_bytes(data)
    use(tmp_path, **options)
    for _ in range(ROUNDS):
        name = rng.choice(list(sound))
        (tmp_path / name).write_bytes(damage(sound[name], rng))
        try:
            use(tmp_path, **options)
        except tw.TokwidgetError as error:
            assert len(str(error).replace(str(tmp_path), "").encode()) < 350
            refused += 1
        (tmp_path / name).write_bytes(sound[name])
    assert 0 < refused < ROUNDS
