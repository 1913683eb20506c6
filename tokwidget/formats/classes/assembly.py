"""What a class adds to its model and stages: the settings' tokens, its roles and its template."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tokwidget import spec
from tokwidget.findings import Finding
from tokwidget.formats.fields import Fields, check_integer, damaged
from tokwidget.formats.overlay import apply_settings, with_cleanup
from tokwidget.formats.settings import ROLE_ORDER, Settings
from tokwidget.formats.vocab import find_ids, number_tokens, special_token


def _spelled(form: str, roles: str) -> dict[str, str]:
    return {role: form.format(role=role, ROLE=role.upper()) for role in roles.split()}


_END = "<|endoftext|>"
_BERT = _spelled("[{ROLE}]", "unk sep pad cls mask")
_DEBERTA = _BERT | {"bos": "[CLS]", "eos": "[SEP]"}
_GPT2 = {"bos": _END, "eos": _END, "unk": _END}
_LLAMA = {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}
_ROBERTA = _LLAMA | {"sep": "</s>", "pad": "<pad>", "cls": "<s>", "mask": "<mask>"}
_QWEN = {"eos": _END, "unk": _END, "pad": _END}
_T5 = {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"}

_DEFAULTS = {
    "Albert": _DEBERTA | _spelled("<{role}>", "unk pad"),
    "Bert": _BERT,
    "ByT5": _T5,
    "Camembert": _ROBERTA,
    "CLIP": _GPT2 | {"bos": "<|startoftext|>", "pad": _END},
    "Cohere": _spelled("<{ROLE}>", "unk sep pad cls")
    | _spelled("<{ROLE}_TOKEN>", "bos mask")
    | {"eos": "<|END_OF_TURN_TOKEN|>"},
    "Deberta": _DEBERTA,
    "DebertaV2": _DEBERTA,
    "Esm": _spelled("<{role}>", "eos unk pad cls mask"),
    "Gemma": _spelled("<{role}>", "bos eos unk pad mask"),
    "GPT2": _GPT2,
    "GPTNeoX": _GPT2 | {"pad": "<|padding|>"},
    "Llama": _LLAMA,
    "M2M100": _LLAMA | {"sep": "</s>", "pad": "<pad>"},
    "Marian": _T5,
    "MBart": _ROBERTA,
    "MBart50": _T5 | {"sep": "</s>", "cls": "<s>", "mask": "<mask>"},
    "MPNet": _ROBERTA | {"unk": "[UNK]"},
    "Nllb": _ROBERTA,
    "Qwen2": _QWEN,
    "Qwen3_5": _QWEN,
    "Roberta": _ROBERTA,
    "T5": _T5,
    "Vits": _spelled("<{role}>", "unk pad"),
    "Wav2Vec2CTC": _LLAMA | {"pad": "<pad>", "word_delimiter": "|"},
    "Whisper": _GPT2,
    "XLMRoberta": _ROBERTA,
    "XLNet": _ROBERTA | _spelled("<{role}>", "sep cls"),
}
_MASK_TAKES_SPACE = ("Camembert", "MBart", "MBart50", "MPNet", "Nllb", "XLNet")
_PAD_LEFT = ("CodeLlama", "Cohere", "Ergo", "Gemma", "Llama", "MistralCommon", "Siglip2", "XLNet")
_MAX_SENTINELS = 100_000


def name_tokens(settings: Settings, kind: str | None) -> dict[str, spec.AddedToken]:
    """The tokens by role, from the files and else from the class."""
    defaults = {role: special_token(token) for role, token in _DEFAULTS.get(kind or "", {}).items()}
    if kind in _MASK_TAKES_SPACE:
        defaults["mask"] = replace(defaults["mask"], lstrip=True, normalized=kind == "Nllb")
    return settings.named_tokens(defaults)


def with_sides(settings: Settings, kind: str | None, stored: spec.Spec | None = None) -> Settings:
    """Where the settings name no side, that of tokenizer.json counts, and then the class's."""
    truncate_left, pad_left = False, kind in _PAD_LEFT
    if stored and stored.truncation:
        truncate_left = stored.truncation.direction == "Left"
    if stored and stored.padding:
        pad_left = stored.padding.direction == "Left"
    return replace(
        settings,
        truncate_left=truncate_left if settings.truncate_left is None else settings.truncate_left,
        pad_left=pad_left if settings.pad_left is None else settings.pad_left,
    )


def sentinel_tokens(options: Fields, default: int = 100) -> list[str]:
    """T5's `<extra_id_N>` tokens."""
    count = check_integer(options.get("extra_ids", default), "extra_ids", high=_MAX_SENTINELS)
    return [f"<extra_id_{number}>" for number in range(count)]


def required_token(named: Mapping[str, spec.AddedToken], role: str) -> str:
    if role not in named:
        raise damaged(f"{role}_token is null or empty in the settings, but this class needs one")
    return named[role].content


# For one text and for a pair: the sequences A and B, and tokens by role or spelled out, each with
# `:type id` if that is not 0.
Layout = tuple[str, str]

BERT_LAYOUT = ("cls A sep", "cls A sep B:1 sep:1")
ROBERTA_LAYOUT = ("cls A sep", "cls A sep sep B sep")


def assemble(
    tokenizer: spec.Spec,
    settings: Settings,
    named: Mapping[str, spec.AddedToken],
    layout: Layout | None = None,
    extra_special: Sequence[spec.AddedToken] = (),
) -> spec.Spec:
    tokenizer = with_settings(tokenizer, settings, named, extra_special)
    return with_template(tokenizer, layout or _layout(settings, named), named)


def with_settings(
    tokenizer: spec.Spec,
    settings: Settings,
    named: Mapping[str, spec.AddedToken],
    extra_special: Sequence[spec.AddedToken] = (),
) -> spec.Spec:
    """`extra_special` are the class's own, which a list in tokenizer_config.json replaces."""
    has_role = {token.content for token in named.values()}
    held = {token.content: token for token in tokenizer.added_tokens}
    changed = [
        token
        for token in settings.added
        if token.content not in held or replace(held[token.content], id=token.id) != token
    ]
    listed = held.keys() | {token.content for token in changed}
    implied = [*named.values(), *settings.extra_special]
    implied += () if settings.lists_special else extra_special
    tokens = {
        token.content: replace(token, special=True) if token.content in has_role else token
        for token in (*changed, *(token for token in implied if token.content not in listed))
    }
    notes: list[Finding] = []
    added = number_tokens([*held.values(), *tokens.values()], tokenizer.model, notes)
    tokenizer = with_cleanup(replace(tokenizer, added_tokens=added), settings)
    return apply_settings(tokenizer.remarked(spec.Remarks(tuple(notes))), settings, named)


def with_template(
    tokenizer: spec.Spec, layout: Layout, named: Mapping[str, spec.AddedToken]
) -> spec.Spec:
    ids = {token.content: token.id for token in tokenizer.added_tokens}

    def part(word: str) -> spec.TemplateText | spec.TemplateToken:
        role, _, type_id = word.partition(":")
        if role in ("A", "B"):
            return spec.TemplateText("A" if role == "A" else "B", int(type_id or 0))
        token = required_token(named, role) if role in ROLE_ORDER else role
        token_id = (ids if token in ids else find_ids(tokenizer.model, [token])).get(token)
        if token_id is None:
            raise damaged(f"the token {token} is missing from the vocabulary")
        return spec.TemplateToken(token_id, token, int(type_id or 0))

    single, pair = (tuple(map(part, text.split())) for text in layout)
    template = spec.Template(single, pair)
    return replace(tokenizer, post_processors=(*tokenizer.post_processors, template))


def _layout(settings: Settings, named: Mapping[str, spec.AddedToken]) -> Layout:
    """For a class with no template of its own: `add_bos_token` and `add_eos_token` decide."""
    first, last = (
        [role] * (role in named and settings.options.flag(f"add_{role}_token", False))
        for role in ("bos", "eos")
    )
    single = " ".join([*first, "A", *last])
    return single, " ".join([single, *(f"{word}:1" for word in (*first, "B", *last))])
