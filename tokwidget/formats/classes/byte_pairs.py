"""vocab.json with merges.txt: GPT-2 and its byte-level relatives."""

from collections.abc import Mapping
from dataclasses import replace

from tokwidget import spec
from tokwidget.formats.classes.assembly import (
    BERT_ROLES,
    ROBERTA_LAYOUT,
    ROBERTA_ROLES,
    Layout,
    assemble,
    name_tokens,
    required_token,
)
from tokwidget.formats.fields import Fields, Invalid, wrong
from tokwidget.formats.settings import Settings

_END = "<|endoftext|>"
_GPT2_ROLES = {"bos": _END, "eos": _END, "unk": _END}
_ROLES = {
    "GPT2": _GPT2_ROLES,
    "GPTNeoX": _GPT2_ROLES | {"pad": "<|padding|>"},
    "Whisper": _GPT2_ROLES,
    "Qwen2": {"eos": _END, "unk": _END, "pad": _END},
    "CLIP": _GPT2_ROLES | {"bos": "<|startoftext|>", "pad": _END},
    "Roberta": ROBERTA_ROLES,
    "Deberta": BERT_ROLES | {"bos": "[CLS]", "eos": "[SEP]"},
}
CLASSES = tuple(_ROLES)

_CLIP_WORDS = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)
_QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_WORD_END = "</w>"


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
    named = name_tokens(settings, _ROLES[kind])
    prefix_space = options.flag("add_prefix_space", False)
    nfc = spec.NormalForm("NFC")
    tokenizer = spec.Spec(
        name,
        model,
        normalizers=(nfc,) if kind in ("GPTNeoX", "Qwen2") else (),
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
        case "Qwen2":
            words = spec.Split(spec.Pattern(_QWEN_WORDS, "oniguruma"))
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
    return assemble(tokenizer, settings, named, layout)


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
