"""The vocabularies that write a word's start as `▁`: SentencePiece's BPE, Unigram and WordPiece."""

from collections.abc import Iterator

import numpy as np

from tokwidget import spec
from tokwidget.formats.gguf.header import Keys
from tokwidget.formats.gguf.pre_tokenizers import BERT_SINGLES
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
from tokwidget.formats.sentencepiece import MARKER, NORMAL, UNUSED, USER_DEFINED
from tokwidget.formats.vocab import implied_merges

_UNKNOWN_PENALTY = np.float32(10)


def read_sentencepiece_bpe(keys: Keys, tokens: TokenList, name: str) -> spec.Spec:
    """Any two neighbours that spell a token merge, the best score first."""
    roles = tokens.roles({"unk": 0, "bos": 1, "eos": 2})
    merges = implied_merges(tokens.ids)
    merges = merges.ranked(np.unique(-tokens.scores[merges.merged], return_inverse=True)[1])
    prefixed = keys.flag(".add_space_prefix", True)
    only_first = prepend_scheme(keys) == "first"
    prefix = [spec.Prepend(MARKER)] if prefixed and not only_first else []
    return spec.Spec(
        name,
        spec.BPE(
            tokens.ids,
            merges.by_rank(),
            role_token(roles, "unk"),
            byte_fallback=True,
        ),
        normalizers=(*prefix, ESCAPE_SPACES),
        pre_tokenizers=(MARK_THE_START,) if prefixed and only_first else (),
        post_processors=template(
            tokens,
            roles,
            bos=keys.flag(".add_bos_token", True),
            eos=keys.flag(".add_eos_token", False),
        ),
        decoders=decoders(keys, tokens, "marker", strip_space=prefixed or only_first),
        special_tokens=roles,
    ).noted("reading", *_gaps_in_alphabet(tokens))


def _gaps_in_alphabet(tokens: TokenList) -> Iterator[str]:
    if any(f"<0x{byte:02X}>" not in tokens.ids for byte in range(256)):
        yield (
            "The vocabulary lacks byte tokens. A character that needs one is unknown here, "
            "and an error in llama.cpp."
        )
    if lacking := set("".join(tokens.of_type(NORMAL))).difference(tokens.ids):
        yield (
            f"Characters such as {min(lacking)!r} occur only within longer tokens. llama.cpp can "
            "merge them into those; here they fall back to bytes."
        )


def read_unigram(keys: Keys, tokens: TokenList, name: str) -> spec.Spec:
    roles = tokens.roles({"pad": 0, "eos": 1, "unk": 2})
    is_normal = tokens.written_types == NORMAL
    lowest = np.float32(tokens.scores[is_normal].min(initial=0))
    is_matched = np.isin(tokens.written_types, [NORMAL, USER_DEFINED, UNUSED])
    charsmap = keys.numbers(".precompiled_charsmap", 4, "iu")
    normalizers: list[spec.Normalizer] = []
    if keys.flag(".normalizer.nfc", False):
        normalizers.append(spec.NormalForm("NFC"))
    notes = []
    if charsmap is not None:
        normalizers.append(spec.Precompiled(charsmap.tobytes(), by_grapheme=False))
        if not "".join(tokens.of_type(USER_DEFINED)).isascii():
            notes.append(
                "llama.cpp does not normalize text that starts like a user-defined token, and can "
                "break a character there. Here such text is normalized like any other."
            )
    # Where no piece spans a word's start, words can be encoded, and cached, one by one.
    by_word = MARKER in tokens.ids and not any(MARKER in text[1:] for text in tokens.texts)
    return spec.Spec(
        name,
        spec.Unigram(
            tokens.texts,
            np.where(tokens.written_types == USER_DEFINED, 0, tokens.scores),
            tokens.ids[role_token(roles, "unk")],
            unmatched=frozenset(np.flatnonzero(~is_matched).tolist()),
            unk_score=float(lowest - _UNKNOWN_PENALTY),
        ),
        normalizers=(*normalizers, *_unigram_spaces(keys), ESCAPE_SPACES),
        pre_tokenizers=(SPLIT_AT_MARKERS,) if by_word else (),
        post_processors=template(
            tokens,
            roles,
            bos=keys.flag(".add_bos_token", False),
            eos=keys.flag(".add_eos_token", True),
        ),
        decoders=decoders(keys, tokens, "marker"),
        special_tokens=roles,
    ).noted("stages", *notes)


def _unigram_spaces(keys: Keys) -> Iterator[spec.Normalizer]:
    if keys.flag(".remove_extra_whitespaces", False):
        # Each word then gets its one space, the first too.
        yield spec.Replace(spec.Pattern(r"\A +|(?<= ) +", "oniguruma"), "")
        yield spec.Replace(spec.Pattern(r" \z", "oniguruma"), "")
        yield spec.Prepend(MARKER)
    elif keys.flag(".add_space_prefix", False):
        yield spec.Replace(spec.Pattern(r"\A(?= *[^ ])", "oniguruma"), MARKER)


def read_wordpiece(keys: Keys, tokens: TokenList, name: str) -> spec.Spec:
    """Where BERT has `play` and `##ing`, this has `▁play` and `ing`."""
    roles = tokens.roles({"pad": 0, "unk": 100, "bos": 101, "sep": 102, "mask": 103})
    ends = {"bos": role_token(roles, "bos"), "eos": role_token(roles, "sep")}
    (framed,) = template(tokens, ends, bos=True, eos=True)
    assert framed.pair
    lowercase = keys.flag(".normalizer.lowercase", True)
    strip_accents = keys.flag(".normalizer.strip_accents", lowercase)
    # The builds that write this key are those that delete marks.
    strip_marks = strip_accents and ".normalizer.strip_accents" in keys
    return spec.Spec(
        name,
        spec.WordPiece(tokens.ids, role_token(roles, "unk"), "", spec.MAX_ID),
        normalizers=(spec.LlamaCppNormalizer(strip_accents, strip_marks, lowercase),),
        pre_tokenizers=(
            spec.WhitespaceSplit(),
            spec.Split(spec.Pattern(BERT_SINGLES, "llama_cpp")),
            spec.Prepend(" "),
            ESCAPE_SPACES,
        ),
        # A pair has one `[CLS]`, as for BERT.
        post_processors=(spec.Template(framed.single, framed.single + framed.pair[-2:]),),
        decoders=decoders(keys, tokens, "marker", clean_spaces=True),
        special_tokens={**roles, "cls": roles["bos"]},
    )
