"""What the four kinds of GGUF vocabulary share: tokens, roles, templates, decoders and spaces."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from tokwidget import spec
from tokwidget.formats.fields import Invalid, brief
from tokwidget.formats.gguf.header import Keys, corrupt
from tokwidget.formats.gguf.pre_tokenizers import STRIPPING_MASK
from tokwidget.formats.sentencepiece import BYTE, CONTROL, MARKER, NORMAL, UNKNOWN, USER_DEFINED

_ROLE_KEYS = {
    "bos": ".bos_token_id",
    "eos": ".eos_token_id",
    "unk": ".unknown_token_id",
    "sep": ".seperator_token_id",
    "pad": ".padding_token_id",
    "mask": ".mask_token_id",
}

# llama.cpp makes control tokens of these, whatever their type: always, or if a key is missing.
_ALWAYS_CONTROL = (
    "</s> <|endoftext|> <|end_of_text|> <|im_end|> <|eot_id|> <|eom_id|> <|end|> <|return|> "
    "<|call|> <|calls|> <|flush|> <end_of_turn> <end_of_utterance> <EOT> _<EOT> [EOT] [EOS] <eos> "
    "<turn|> <|tool_response> <｜end▁of▁sentence｜>"
)
_CONTROL_WITHOUT = {
    ".fim_pre_token_id .prefix_token_id": "<|fim_prefix|> <fim-prefix> <fim_prefix> <PRE> ▁<PRE> "
    "<｜fim▁begin｜> <|code_prefix|> <|prefix|>",
    ".fim_suf_token_id .suffix_token_id": "<|fim_suffix|> <fim-suffix> <fim_suffix> <SUF> ▁<SUF> "
    "<｜fim▁hole｜> <|code_suffix|> <|suffix|>",
    ".fim_mid_token_id .middle_token_id": "<|fim_middle|> <fim-middle> <fim_middle> <MID> ▁<MID> "
    "<｜fim▁end｜> <|code_middle|> <|middle|>",
    ".fim_pad_token_id": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    ".fim_rep_token_id": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    ".fim_sep_token_id": "<|file_sep|>",
}
_ALWAYS_SHOWN = ["<|channel|>", "<|message|>", "<|start|>", "<|constrain|>"]


class TokenList:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.texts = [text or f"[EMPTY_{i}]" for i, text in enumerate(keys.strings(".tokens"))]
        count = len(self.texts)
        if not count:
            raise corrupt("tokenizer.ggml.tokens is missing or empty")
        self.ids = dict(zip(self.texts, range(count), strict=True))
        if len(self.ids) < count:
            twice = next(text for i, text in enumerate(self.texts) if self.ids[text] != i)
            raise Invalid(
                f"the token {brief(twice)} occurs twice, for which llama.cpp refuses the file too. "
                "Convert the model again."
            )
        types = keys.numbers(".token_type", count, "iu")
        # As the file has them. `types` has what llama.cpp makes of them.
        self.written_types = np.full(count, NORMAL) if types is None else types[:count].astype(int)
        self.types = self.written_types.copy()
        self._retype()

    @cached_property
    def scores(self) -> np.ndarray:
        scores = self._keys.numbers(".scores", len(self.texts), "fi")
        if scores is None:
            return np.zeros(len(self.texts))
        if not np.isfinite(scores).all():
            raise corrupt("a token's score is not a number")
        return scores[: len(self.texts)].astype(np.float64)

    def of_type(self, *types: int) -> list[str]:
        return [self.texts[i] for i in np.flatnonzero(np.isin(self.types, types)).tolist()]

    def without_text(self) -> frozenset[str]:
        """The unused tokens, and those of no known type."""
        known = np.isin(self.types, [NORMAL, UNKNOWN, CONTROL, USER_DEFINED, BYTE])
        return frozenset(self.texts[i] for i in np.flatnonzero(~known).tolist())

    def roles(self, defaults: Mapping[str, int]) -> dict[str, str]:
        """An id that no token has gives way to the default."""
        roles = {}
        for role, key in _ROLE_KEYS.items():
            for token_id in (defaults.get(role), self._keys.integer(key)):
                if token_id is not None and 0 <= token_id < len(self.texts):
                    roles[role] = self.texts[token_id]
        return roles

    def added(self) -> tuple[spec.AddedToken, ...]:
        texts = self.of_type(UNKNOWN, CONTROL, USER_DEFINED)
        # No key says which tokens take the spaces beside them: llama.cpp goes by the model's name.
        model, left, right = self._keys.text("general.name").lower(), "", set()
        is_retriever = self._keys.text("general.architecture") in ("nomic-bert-moe", "jina-bert-v3")
        if is_retriever or self._keys.text(".pre") in STRIPPING_MASK:
            left = "<mask>"
        elif "phi-3" in model or "phi3" in model:
            right = set(texts) - {"<unk>", "<s>", "<|endoftext|>"}
        elif "modern-bert" in model:
            left = "[MASK]"
        return tuple(
            spec.AddedToken(
                self.ids[text],
                text,
                lstrip=text == left,
                rstrip=text in right,
                special=bool(self.types[self.ids[text]] != USER_DEFINED),
            )
            for text in texts
        )

    def notes(self) -> Iterator[str]:
        promoted = np.flatnonzero((self.written_types == NORMAL) & (self.types != NORMAL))
        if len(promoted):
            shown = ", ".join(repr(self.texts[i]) for i in promoted[:3])
            yield f"llama.cpp looks for {shown} in a text, though the file marks it as ordinary."

    def _retype(self) -> None:
        self._set_type(_ALWAYS_CONTROL.split(), CONTROL)
        for keys, texts in _CONTROL_WITHOUT.items():
            if not any(key in self._keys for key in keys.split()):
                self._set_type(texts.split(), CONTROL)
        self._set_type(_ALWAYS_SHOWN, USER_DEFINED)
        has = self.ids.__contains__
        if (has("<|call|>") or has("<|calls|>")) and (has("<|return|>") or has("<|flush|>")):
            self._set_type(["<|end|>"], USER_DEFINED)
        if has("<|tool_response>"):
            self._set_type(["</s>"], NORMAL)

    def _set_type(self, texts: list[str], kind: int) -> None:
        self.types[[self.ids[text] for text in texts if text in self.ids]] = kind


ESCAPE_SPACES = spec.Replace.literal(" ", MARKER)
SPLIT_AT_MARKERS = spec.Split(spec.Pattern(MARKER, "literal"), "MergedWithNext")
MARK_THE_START = spec.Metaspace(MARKER, "first", split=False, first_is_stretch=True)

_CLEAN_SPACES = (
    spec.Replace(spec.Pattern(" (?=[?!.,])", "oniguruma"), ""),
    *(
        spec.Replace.literal(spaced, spaced.strip())
        for spaced in (" ' ", " 's", " 'm", " 're", " 've")
    ),
)


def prepend_scheme(keys: Keys, default: str = "never") -> str:
    scheme = keys.text(".metaspace.prepend_scheme", default)
    if scheme not in ("never", "first", "always"):
        raise Invalid(f"the prepend scheme {scheme[:40]!r} is unknown. Convert the model again.")
    return scheme


def role_token(roles: Mapping[str, str], role: str) -> str:
    if role not in roles:
        raise Invalid(
            f"the vocabulary needs a {role} token, and has none. Convert the model again."
        )
    return roles[role]


def template(
    tokens: TokenList, roles: Mapping[str, str], *, bos: bool, eos: bool
) -> tuple[spec.Template, ...]:
    """llama.cpp has no pairs, so here each text of one is framed as it would be alone."""

    def framed(sequence: Literal["A", "B"]) -> tuple[spec.TemplateText | spec.TemplateToken, ...]:
        type_id = int(sequence == "B")
        before = [role_token(roles, "bos")] if bos else []
        after = [role_token(roles, "eos")] if eos else []
        return (
            *(spec.TemplateToken(tokens.ids[text], text, type_id) for text in before),
            spec.TemplateText(sequence, type_id),
            *(spec.TemplateToken(tokens.ids[text], text, type_id) for text in after),
        )

    return (spec.Template(framed("A"), framed("A") + framed("B")),) if bos or eos else ()


def decoders(
    keys: Keys,
    tokens: TokenList,
    spelling: str,
    *,
    strip_space: bool = False,
    clean_spaces: bool = False,
) -> tuple[spec.Decoder, ...]:
    verbatim = tokens.of_type(UNKNOWN, CONTROL, USER_DEFINED)
    steps: list[spec.Decoder] = [spec.Omit(omitted)] if (omitted := tokens.without_text()) else []
    if spelling == "bytes":
        steps.append(spec.ByteLevel(literal=frozenset(verbatim)))
    elif spelling == "marker":
        surfaces = {text: text for text in verbatim if MARKER in text}
        steps += [spec.SentencePieceDecoder(surfaces, True, "none"), spec.Fuse()]
    else:
        steps += [spec.ByteFallback(), spec.Fuse()]
    if keys.flag(".add_space_prefix", False) or strip_space:
        steps.append(spec.StripDecoder(" ", 1, 0))
    if keys.flag(".clean_spaces", clean_spaces):
        steps += _CLEAN_SPACES
    return tuple(steps)
