"""Tiny tokenizer.json configs for tests of the analyses."""

WHITESPACE = {"type": "Whitespace"}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}


def numbered(tokens):
    return tokens if isinstance(tokens, dict) else {token: id for id, token in enumerate(tokens)}


def bpe(tokens, merges=(), **options):
    return {"type": "BPE", "vocab": numbered(tokens), "merges": list(merges), **options}


def wordpiece(tokens, **options):
    return {
        "type": "WordPiece",
        "vocab": numbered(tokens),
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        **options,
    }


def wordlevel(tokens):
    return {"type": "WordLevel", "vocab": numbered(tokens), "unk_token": "[UNK]"}


def unigram(pieces, unk_id=0, **options):
    return {"type": "Unigram", "vocab": list(map(list, pieces)), "unk_id": unk_id, **options}


def added(id, content, **flags):
    defaults = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return {"id": id, "content": content, **defaults, **flags}


def config(model, **stages):
    return {"version": "1.0", "added_tokens": [], "model": model, **stages}
