"""tiktoken rank files: a token in base64 and its rank on each line."""

import codecs
import hashlib
import re
from binascii import a2b_base64
from collections.abc import Mapping
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats import files
from tokwidget.formats.fields import Fields, Invalid, damaged
from tokwidget.formats.overlay import overlay
from tokwidget.formats.settings import LoadRequest, Settings
from tokwidget.formats.vocab import check_vocab, implied_merges

_LINE = re.compile(r"([A-Za-z0-9+/=]{4})+[ \t]+-?[0-9]+")


class _Published(NamedTuple):
    name: str
    pattern: str
    special_tokens: Mapping[str, int]


_R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CLITIC = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_O200K = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CLITIC}|{_LEAD}{_UPPER}+{_LOWER}*{_CLITIC}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# By the SHA-256 of the file as published.
_PUBLISHED = {
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930": _Published(
        "r50k_base", _R50K, {"<|endoftext|>": 50256}
    ),
    "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069": _Published(
        "p50k_base", _R50K, {"<|endoftext|>": 50256}
    ),
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7": _Published(
        "cl100k_base",
        _CL100K,
        {
            "<|endoftext|>": 100257,
            "<|fim_prefix|>": 100258,
            "<|fim_middle|>": 100259,
            "<|fim_suffix|>": 100260,
            "<|endofprompt|>": 100276,
        },
    ),
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d": _Published(
        "o200k_base", _O200K, {"<|endoftext|>": 199999, "<|endofprompt|>": 200018}
    ),
}
# tiktoken's "gpt2" is left to the Hub's repository of that name, which has the same ids.
NAMES = (*(encoding.name for encoding in _PUBLISHED.values()), "p50k_edit", "o200k_harmony")


def get_encoding(name: str) -> object:
    """tiktoken downloads, checks and caches the ranks."""
    try:
        import tiktoken
    except ImportError:
        raise Invalid(
            "the ranks of this encoding come through tiktoken. Run `pip install tiktoken`, or "
            "pass the path of its rank file."
        ) from None
    try:
        return tiktoken.get_encoding(name)
    except (OSError, ValueError) as error:
        raise Invalid(
            f"tiktoken cannot get this encoding ({type(error).__name__}). Check the connection, "
            "TIKTOKEN_CACHE_DIR and tiktoken's version, or pass the path of the rank file."
        ) from None


def holds_ranks(start: bytes) -> bool:
    lines = files.opening(start).lstrip()[:1000].splitlines()[:3]
    return bool(lines) and all(_LINE.fullmatch(line.strip()) for line in lines if line.strip())


def read_rank_file(path: Path, request: LoadRequest) -> spec.Spec:
    settings = request.settings or Settings()
    pattern, special_tokens = request.pattern, request.special_tokens
    if special_tokens is None and settings.added:
        special_tokens = {}
    words = files.decode(files.read_bytes(path)).split()
    try:
        ranks = dict(zip(map(a2b_base64, words[::2]), map(int, words[1::2]), strict=True))
    except ValueError:
        raise Invalid(
            "a line is not a token in base64 and a rank: the file is truncated or damaged. "
            "Download it again."
        ) from None
    tidy = "".join(map("{} {}\n".format, words[::2], words[1::2]))
    published = _PUBLISHED.get(hashlib.sha256(tidy.encode()).hexdigest())
    notes: list[Finding] = []
    if published:
        pattern = published.pattern if pattern is None else pattern
        special_tokens = published.special_tokens if special_tokens is None else special_tokens
        notes.append(
            spec.note("history", f"The ranks are recognised as tiktoken's {published.name}.")
        )
    elif pattern is None:
        raise Invalid(
            "this tiktoken rank file is none of the published encodings (or a truncated one), and "
            "holds no split pattern. Pass `pattern=`, and `special_tokens=` as {token: id}."
        )
    elif special_tokens is None:
        advice = "A rank file holds no special tokens: pass `special_tokens=` to add them."
        notes.append(spec.note("added_tokens", advice))
    tokenizer = read_ranks(ranks, request.name, pattern, special_tokens or {}, tuple(notes))
    return overlay(tokenizer, settings, path.name)


def read_ranks(
    ranks: Mapping[bytes, int],
    name: str,
    pattern: str,
    special_tokens: Mapping[str, int],
    notes: tuple[Finding, ...] = (),
) -> spec.Spec:
    decoded = map(codecs.charmap_decode, ranks, repeat("strict"), repeat(spec.BYTE_TO_CHAR))
    spelled = dict(zip(map(itemgetter(0), decoded), ranks.values(), strict=True))
    vocab = check_vocab(Fields(spelled))
    specials = check_vocab(Fields(special_tokens, "special_tokens"))
    taken = set(vocab.values())
    if len(taken) < len(vocab):
        raise damaged("two tokens have the same rank")
    for token, token_id in specials.items():
        if token_id in taken and vocab.get(token) != token_id:
            raise Invalid(f"the special token id {token_id} is also a rank. Give it a free id.")
    return spec.Spec(
        name,
        spec.BPE(vocab, implied_merges(vocab), ignore_merges=True),
        tuple(spec.AddedToken(i, token, special=True) for token, i in specials.items() if token),
        # Text that the pattern does not match is left out.
        pre_tokenizers=(
            spec.Split(spec.Pattern(pattern, "fancy_regex"), "Removed", invert=True),
            spec.ByteLevel(),
        ),
        decoders=(spec.ByteLevel(literal=frozenset(specials)),),
        special_tokens={"eos": "<|endoftext|>"} if "<|endoftext|>" in specials else {},
        remarks=spec.Remarks(notes),
    )
