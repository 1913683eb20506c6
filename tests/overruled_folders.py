"""Folders whose tokenizer_config.json changes what their tokenizer.json says. Both transformers
4 and 5 are checked on them."""

import json
from pathlib import Path

from tokwidget.spec import BYTE_TO_CHAR

TEXTS = ["Ab a", "a <m> b .", "é中b", "b <new>a"]


def _added(id, content, **flags):
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": id, "content": content, **off, "special": True, **flags}


def _file(model, specials, **stages):
    added = [_added(model["vocab"][token], token) for token in specials]
    return {"version": "1.0", "added_tokens": added, "model": model, **stages}


def _numbered(tokens):
    return {token: number for number, token in enumerate(tokens)}


_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
_ENDS = ["<|endoftext|>", "<m>"]
_BYTES = _file(
    {"type": "BPE", "vocab": _numbered([*BYTE_TO_CHAR, *_ENDS]), "merges": []},
    _ENDS,
    pre_tokenizer=_BYTE_LEVEL,
    decoder=_BYTE_LEVEL,
)
_BERT_ROLES = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]
_WORDS = _file(
    {
        "type": "WordPiece",
        "vocab": _numbered([*_BERT_ROLES, *"Aabeé中.", "##b", "##中"]),
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    },
    _BERT_ROLES,
    normalizer={
        "type": "BertNormalizer",
        **dict.fromkeys(("clean_text", "handle_chinese_chars", "lowercase"), True),
    },
    pre_tokenizer={"type": "BertPreTokenizer"},
    post_processor={"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
    decoder={"type": "WordPiece", "prefix": "##", "cleanup": True},
)
_MBART = json.loads((Path(__file__).parent / "data/saved-mbart/tokenizer.json").read_bytes())


def _as(kind, **options):
    return {"tokenizer_class": f"{kind}TokenizerFast", **options}


_DIGITS = {"type": "Digits", "individual_digits": True}
_STRIPPING = _added(257, "<m>", lstrip=True)
# Name -> the contents of tokenizer.json and of tokenizer_config.json.
CASES = {
    "prefix": (_BYTES, _as("GPT2", add_prefix_space=True)),
    "no prefix": (
        _BYTES | {"pre_tokenizer": _BYTE_LEVEL | {"add_prefix_space": True}},
        _as("GPT2"),
    ),
    "prefix in a sequence": (
        _BYTES | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [_DIGITS, _BYTE_LEVEL]}},
        _as("Cohere", add_prefix_space=True, add_bos_token=False),
    ),
    "case": (_WORDS, _as("Bert", do_lower_case=False)),
    "accents": (_WORDS, _as("Bert", strip_accents=False)),
    "chinese": (_WORDS, _as("Bert", tokenize_chinese_chars=False)),
    "flags": (
        _BYTES,
        _as("PreTrained", added_tokens_decoder={str(_STRIPPING.pop("id")): _STRIPPING}),
    ),
    "roles": (_BYTES, _as("PreTrained", pad_token="<new>", eos_token="b")),
    "clean-up": (_WORDS | {"decoder": None}, _as("PreTrained", clean_up_tokenization_spaces=True)),
    "language": (_MBART, _as("MBart50", src_lang="de_DE")),
}
