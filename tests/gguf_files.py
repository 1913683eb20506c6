"""Writes GGUF files for the tests, with the `gguf` package."""

import pytest

from tokwidget.spec import BYTE_TO_CHAR

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def write_gguf(path, others=None, *, big_endian=False, **keys):
    """Each keyword is a key after `tokenizer.ggml.`. `others` has keys by their full names."""
    gguf = pytest.importorskip("gguf")
    order = gguf.GGUFEndian.BIG if big_endian else gguf.GGUFEndian.LITTLE
    writer = gguf.GGUFWriter(path, "llama", endianess=order)
    values = {f"tokenizer.ggml.{key}": value for key, value in keys.items()} | (others or {})
    adders = {bool: writer.add_bool, int: writer.add_uint32, str: writer.add_string}
    for key, value in values.items():
        if value is not None:
            adders.get(type(value), writer.add_array)(key, value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    # The tensors start at a multiple of 32.
    with path.open("ab") as file:
        file.write(bytes(-path.stat().st_size % 32))
    return path


def byte_pair_keys(merges=("a b", "ab c"), specials=None, alphabet=BYTE_TO_CHAR):
    """`specials` gives the type of each further token."""
    specials = {"<|end_of_text|>": CONTROL} if specials is None else specials
    tokens = [*dict.fromkeys([*alphabet, *(merge.replace(" ", "") for merge in merges)])]
    return {
        "model": "gpt2",
        "pre": "gpt-2",
        "tokens": [*tokens, *specials],
        "token_type": [NORMAL] * len(tokens) + list(specials.values()),
        "merges": list(merges),
    }


def piece_keys(pieces=("▁", "a", "b", "c", "ab", "▁ab", "bc"), specials=None):
    """A SentencePiece vocabulary whose earlier pieces score better."""
    specials = {"<unk>": UNKNOWN, "<s>": CONTROL, "</s>": CONTROL} | (specials or {})
    tokens = [*specials, *BYTE_TOKENS, *pieces]
    return {
        "model": "llama",
        "tokens": tokens,
        "token_type": [*specials.values()] + [BYTE] * 256 + [NORMAL] * len(pieces),
        "scores": [-float(i) for i in range(len(tokens))],
    }
