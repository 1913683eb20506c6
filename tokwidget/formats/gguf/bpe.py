"""BPE vocabularies, which list their merges and name their pre-tokenizer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise, repeat
from operator import add

import numpy as np

from tokwidget import spec
from tokwidget.formats.fields import Invalid, brief
from tokwidget.formats.gguf import pre_tokenizers
from tokwidget.formats.gguf.header import Keys, corrupt
from tokwidget.formats.gguf.pre_tokenizers import BUILD
from tokwidget.formats.gguf.tokens import (
    ESCAPE_SPACES,
    MARK_THE_START,
    SPLIT_AT_MARKERS,
    TokenList,
    decoders,
    prepend_scheme,
    role_token,
    template,
)
from tokwidget.formats.sentencepiece import MARKER

_DEFAULT_ID = 11
_UTF8_BYTES = [*range(0xC0), *range(0xC2, 0xF5)]


def read_bpe(keys: Keys, tokens: TokenList, name: str) -> spec.Spec:
    kind = keys.text(".model")
    stated = kind if kind == "gemma4" else keys.text(".pre")
    pre, notes = _look_up(stated)
    if ".merges" not in keys and stated != "kimi-k2":
        raise corrupt("tokenizer.ggml.merges is missing")
    merges = _read_merges(keys.strings(".merges"), tokens.ids, notes)
    if stated in pre_tokenizers.WHOLE_LINE_BREAKS:
        notes += _unmerged_line_breaks(tokens, merges)

    defaults = {} if kind == "gemma4" else {"bos": _DEFAULT_ID, "eos": _DEFAULT_ID}
    if stated in pre_tokenizers.NO_DEFAULT_BOS:
        defaults.pop("bos")
    roles = tokens.roles(defaults)
    scheme = prepend_scheme(keys, "always" if stated == "mmbert" else "never")
    if scheme != "never" and pre.spelling != "marker":
        raise Invalid(
            f"a prepend scheme under the pre-tokenizer {stated!r} is not supported. "
            "Load the model's tokenizer.json instead."
        )
    normalizers = list(pre.normalizers)
    if pre.spelling == "marker":
        normalizers.append(ESCAPE_SPACES)
    if kind == "whitespace" and keys.flag(".normalizer.lowercase", stated != "whitespace"):
        normalizers.append(spec.Lowercase())
    return spec.Spec(
        name,
        spec.BPE(
            tokens.ids,
            merges,
            role_token(roles, "unk") if stated == "soprano" else None,
            byte_fallback=pre.spelling != "bytes" and stated != "soprano",
            ignore_merges=pre.ignore_merges,
        ),
        normalizers=tuple(normalizers),
        pre_tokenizers=tuple(_pre_tokenizers(kind, pre, scheme, tokens)),
        post_processors=template(
            tokens,
            roles,
            bos=keys.flag(".add_bos_token", pre.add_bos) or stated in pre_tokenizers.ALWAYS_BOS,
            eos=keys.flag(".add_eos_token", False),
        ),
        decoders=decoders(
            keys, tokens, pre.spelling, strip_space=scheme == "first", clean_spaces=pre.clean_spaces
        ),
        special_tokens=roles,
    ).noted("reading", *notes)


def under_other_names(tokenizer: spec.Spec) -> Iterator[tuple[str, spec.Spec]]:
    """A byte-level GGUF's tokenizer under each `tokenizer.ggml.pre` that splits in its own way."""
    model, own = tokenizer.model, tokenizer.pre_tokenizers
    rest = tuple(
        stage
        for stage in own
        if not (isinstance(stage, spec.Split) and stage.pattern.syntax == "llama_cpp")
    )
    if rest == own or spec.ByteLevel() not in rest or not isinstance(model, spec.BPE):
        return
    distinct: dict[tuple[object, ...], str] = {}
    for name, pre in (pre_tokenizers.TESTED | pre_tokenizers.UNTESTED).items():
        key = pre.patterns, pre.ignore_merges, pre.normalizers
        if pre.spelling == "bytes" and distinct.setdefault(key, name) == name:
            yield (
                name,
                replace(
                    tokenizer,
                    model=replace(model, ignore_merges=pre.ignore_merges),
                    normalizers=pre.normalizers,
                    pre_tokenizers=(*_splits(pre), *rest),
                ),
            )


def _splits(pre: pre_tokenizers.Pre) -> Iterator[spec.Split]:
    return (spec.Split(spec.Pattern(source, "llama_cpp")) for source in pre.patterns)


def _look_up(stated: str) -> tuple[pre_tokenizers.Pre, list[str]]:
    if stated in ("", "default"):
        return pre_tokenizers.TESTED["default"], [
            "The file names no pre-tokenizer (tokenizer.ggml.pre), so the text is cut by "
            "llama.cpp's default, which is probably not how the model was trained. "
            "Check it with `disagreements` against the original, or convert the model again."
        ]
    if pre := pre_tokenizers.TESTED.get(stated):
        change = f"{stated!r} is cut as by llama.cpp's build {BUILD}. Later ones {pre.later}."
        return pre, [f"The pre-tokenizer {change}"] if pre.later else []
    if pre := pre_tokenizers.UNTESTED.get(stated):
        return pre, [
            f"The pre-tokenizer {stated!r} is newer than llama.cpp's build {BUILD}. "
            "It follows llama.cpp's source, and was not compared with a running one."
        ]
    raise Invalid(
        f"tokenizer.ggml.pre is {brief(stated)}, a pre-tokenizer that tokwidget does not know, and "
        "a guess could give wrong ids. Load the model's tokenizer.json instead."
    )


def _pre_tokenizers(
    kind: str, pre: pre_tokenizers.Pre, scheme: str, tokens: TokenList
) -> Iterator[spec.PreTokenizer | spec.Normalizer]:
    if kind == "whitespace":
        yield spec.WhitespaceSplit()
    if scheme == "first":
        yield MARK_THE_START
    yield from _splits(pre)
    if scheme == "always":
        yield spec.Replace(spec.Pattern(rf"\A(?=[^\n{MARKER}])", "oniguruma"), MARKER)
        yield SPLIT_AT_MARKERS
    if pre.spelling == "bytes":
        yield spec.ByteLevel()
        spelled = (spec.BYTE_TO_CHAR[byte] for byte in _UTF8_BYTES)
        # llama.cpp drops a byte that has no token only after merging, so no merge crosses it.
        if lacking := "".join(rf"\x{{{ord(c):x}}}" for c in spelled if c not in tokens.ids):
            yield spec.Split(spec.Pattern(f"[{lacking}]", "oniguruma"), "Removed")


def _read_merges(lines: list[str], ids: Mapping[str, int], notes: list[str]) -> spec.Merges:
    # A token may be a space, so the search for the one between them starts at 1.
    cuts = [line.find(" ", 1) for line in lines]
    lefts = [line[:cut] for line, cut in zip(lines, cuts, strict=True)]
    rights = [line[cut + 1 :] for line, cut in zip(lines, cuts, strict=True)]
    left, right, merged = (
        np.fromiter(map(ids.get, texts, repeat(-1)), np.int32, len(lines))
        for texts in (lefts, rights, map(add, lefts, rights))
    )
    table = spec.Merges.of(left, right, merged)
    is_pair = np.greater(cuts, 0)
    usable = is_pair & (table.ids.min(axis=1) >= 0)
    if len(strays := np.flatnonzero(is_pair & ~usable)):
        notes.append(
            f"Merges that name a missing token are left out: {len(strays):,}, such as "
            f"{brief(lines[strays[0]])}. Where llama.cpp applies one, it gives other ids."
        )
    table = table[usable]
    # Of two merges of one pair, the first counts.
    pairs = table.left.astype(np.int64) << 32 | table.right
    return table[np.sort(np.unique(pairs, return_index=True)[1])]


def _unmerged_line_breaks(tokens: TokenList, merges: spec.Merges) -> Iterator[str]:
    """A note if a run of line breaks is a token for llama.cpp, but the merges do not build it."""
    lengths = {i: len(text) for text, i in tokens.ids.items() if text == "\n" * min(len(text), 256)}
    rows = merges[np.isin(merges.merged, list(lengths))].rows.tolist()
    ranks = {(lengths[left], lengths[right]): rank for left, right, _, rank in rows}
    for length in sorted(lengths.values()):
        runs = [1] * length
        while joins := [(ranks[two], k) for k, two in enumerate(pairwise(runs)) if two in ranks]:
            k = min(joins)[1]
            runs[k : k + 2] = [runs[k] + runs[k + 1]]
        if len(runs) > 1:
            yield (
                f"llama.cpp gives one token for exactly {length} line breaks. The merges do not "
                "reach it, so here such a run gets several."
            )
            return
