"""vocab.json with merges.txt: GPT-2 and its byte-level relatives."""

from collections.abc import Mapping
from dataclasses import replace

from tokwidget import spec
from tokwidget.formats.classes.assembly import (
    ROBERTA_LAYOUT,
    Layout,
    assemble,
    name_tokens,
    required_token,
)
from tokwidget.formats.fields import Fields, Invalid, wrong
from tokwidget.formats.settings import Settings

CLASSES = ("GPT2", "GPTNeoX", "Whisper", "Qwen2", "Qwen3_5", "Cohere", "CLIP", "Roberta", "Deberta")

_CLIP_WORDS = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)
_QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# Qwen 3.5 keeps marks in their words.
_QWEN_MARKED_WORDS = _QWEN_WORDS.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(
    r"[^\s\p{L}", r"[^\s\p{L}\p{M}"
)
_WORD_END = "</w>"
DROP_TIMESTAMPS = spec.Replace(spec.Pattern(r"<\|\d+\.\d+\|>", "oniguruma"), "")


def guess_class(vocab: Mapping[str, int]) -> str:
    if "<|startoftext|>" in vocab and f"a{_WORD_END}" in vocab:
        return "CLIP"
    if "Ġ" not in vocab:
        raise Invalid(
            "the vocabulary is not byte-level, and no file names its class. "
            "Save the tokenizer as a tokenizer.json, which states its stages."
        )
    return "Roberta" if {"<s>", "</s>", "<mask>"} <= vocab.keys() else "GPT2"


def read_byte_pairs(model: spec.BPE, kind: str, settings: Settings, name: str) -> spec.Spec:
    options = settings.options
    named = name_tokens(settings, kind)
    prefix_space = options.flag("add_prefix_space", False)
    nfc = spec.NormalForm("NFC")
    tokenizer = spec.Spec(
        name,
        model,
        normalizers=(nfc,) if kind in ("GPTNeoX", "Qwen2", "Qwen3_5", "Cohere") else (),
        pre_tokenizers=(spec.ByteLevel(prefix_space, use_regex=True),),
        decoders=(spec.ByteLevel(),),
    )
    layout: Layout | None = None
    match kind:
        case "Roberta":
            layout = ROBERTA_LAYOUT
            if options.flag("trim_offsets", True):
                tokenizer = replace(tokenizer, post_processors=(spec.TrimOffsets(prefix_space),))
        case "Deberta":
            layout = ROBERTA_LAYOUT
        case "Whisper":
            prefix = _whisper_prefix(options)
            layout = (f"{prefix} A eos", f"{prefix} A B:1 eos:1")
            tokenizer = replace(tokenizer, decoders=(spec.ByteLevel(), DROP_TIMESTAMPS))
        case "Cohere":
            splits = (spec.Digits(individual_digits=True), *tokenizer.pre_tokenizers)
            tokenizer = replace(tokenizer, pre_tokenizers=splits)
        case "Qwen2" | "Qwen3_5":
            pattern = _QWEN_WORDS if kind == "Qwen2" else _QWEN_MARKED_WORDS
            words = spec.Split(spec.Pattern(pattern, "oniguruma"))
            tokenizer = replace(tokenizer, pre_tokenizers=(words, spec.ByteLevel(prefix_space)))
        case "CLIP":
            layout = ("bos A eos", "bos A eos eos B eos")
            one_space = spec.Replace(spec.Pattern(r"\s+", "oniguruma"), " ")
            words = spec.Split(spec.Pattern(_CLIP_WORDS, "oniguruma"), "Removed", invert=True)
            unk_token = required_token(named, "unk")
            tokenizer = spec.Spec(
                name,
                replace(model, unk_token=unk_token, end_of_word_suffix=_WORD_END),
                normalizers=(nfc, one_space, spec.Lowercase()),
                pre_tokenizers=(words, spec.ByteLevel(use_regex=True)),
                decoders=(spec.ByteLevel(), spec.WordEnds(_WORD_END)),
            )
    tokenizer = assemble(tokenizer, settings, named, layout)
    if kind != "Qwen2":
        return tokenizer
    # This class adds its special tokens once more, which resets their flags.
    special = {token.content for token in (*named.values(), *settings.extra_special)}
    added = [
        spec.AddedToken(t.id, t.content, special=True) if t.content in special else t
        for t in tokenizer.added_tokens
    ]
    return replace(tokenizer, added_tokens=tuple(added))


def missing_merges(model: spec.BPE) -> tuple[str, ...]:
    """A note if many tokens have no merge: the only sign of a merges.txt that lost whole lines."""
    merged = set(model.merges.merged.tolist())
    unreachable = sum(
        token_id not in merged and len(token.removesuffix(_WORD_END)) > 1 and token[0] not in "<["
        for token, token_id in model.vocab.items()
    )
    if unreachable <= len(model.vocab) // 100:
        return ()
    return (f"No merge makes {unreachable:,} of the tokens: merges.txt may be truncated.",)


def _whisper_prefix(options: Fields) -> str:
    words = ["startoftranscript"]
    if "language" in options:
        language = options.text("language").lower()
        if not (language.isalpha() and len(language) <= 3):
            raise wrong(options.path("language"), language, "a code such as 'en'")
        words.append(language)
    if "task" in options:
        words.append(options.choice("task", ("transcribe", "translate")))
    if not options.flag("predict_timestamps", False):
        words.append("notimestamps")
    return " ".join(f"<|{word}|>" for word in words)
