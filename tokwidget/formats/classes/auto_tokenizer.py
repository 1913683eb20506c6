"""What transformers' AutoTokenizer builds from a folder, beside what its files say."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.formats.classes import byte_pairs, catalog, pieces, word_lists
from tokwidget.formats.classes.assembly import name_tokens, required_token, with_settings
from tokwidget.formats.classes.catalog import (
    CODES,
    MISTRAL_COMMON,
    REMOTE,
    stated_class,
    with_class_name,
)
from tokwidget.formats.fields import Fields, Invalid
from tokwidget.formats.overlay import with_cleanup
from tokwidget.formats.settings import BACKEND, CONFIG, Settings
from tokwidget.formats.tokenizer_json.scores import read_scores
from tokwidget.formats.vocab import find_ids, model_ids, special_token, token_ids

_LIVE = "load the object that `AutoTokenizer.from_pretrained` returns"
# What AutoTokenizer does that cannot be followed, and the way to its ids.
_OTHER_WAYS = {
    REMOTE: ("may run the repository's own code", _LIVE),
    MISTRAL_COMMON: ("reads tekken.json if `mistral-common` is installed", "load that file"),
}

Builder = Callable[[], spec.Spec]


def against_auto(own: spec.Spec, kind: str, build: Builder | None, follow: bool) -> spec.Spec:
    """`own` with what AutoTokenizer builds among its remarks, or with `follow` that build itself.

    Args:
        kind: The class that AutoTokenizer takes.
        build: Builds what that class does. None if tokwidget cannot, or the files are not its own.
    """
    act, way_out = _OTHER_WAYS.get(kind, (f"takes the class {kind}Tokenizer", _LIVE))
    if build is None and (kind == BACKEND or kind in catalog.FOLLOWED):
        if follow:
            raise Invalid(
                "AutoTokenizer builds nothing from these files that tokwidget can follow. "
                "Leave `as_transformers` out."
            )
        return own
    try:
        built = build() if build else None
    except TokwidgetError:
        if follow:
            raise
        built = None
    if built is None:
        cause = f"AutoTokenizer of {catalog.RELEASE} {act}, which tokwidget cannot follow here"
        if follow:
            raise Invalid(f"{cause}. Leave `as_transformers` out, or {way_out}.")
        return own.noted("auto_tokenizer", f"{cause}, so its ids may differ. For those, {way_out}.")
    if follow:
        return built
    return own if built is own else own.remarked(spec.Remarks(auto_tokenizers=(built,)))


# These keep the vocabulary of a tokenizer.json, and build their own stages.
REBUILT = (BACKEND, "Bert", "MPNet", *byte_pairs.CLASSES, *pieces.CLASSES)
# The other classes replace the file's template with their own.
_KEEP_TEMPLATE = ("Albert", "Cohere", "Gemma", "GPT2", "Llama", "Qwen2", "Qwen3_5")
# The special tokens that a class adds when no file lists any.
_EXTRA_SPECIAL = {
    "Camembert": ["<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"],
    "Nllb": CODES["Nllb"],
    "XLNet": ["<eop>", "<eod>"],
}


def apply_options(stored: spec.Spec, kind: str, settings: Settings) -> spec.Spec:
    """A tokenizer.json under those options that transformers 4 and 5 both apply over it.

    An option that the config leaves out counts with the default of the class, as it does there.
    """
    if kind not in REBUILT:
        return stored
    tokenizer = stored
    if kind == stated_class(settings):
        tokenizer = _with_class_options(stored, kind, settings)
    if "added_tokens_decoder" in settings.options:
        listed = {token.content: token for token in settings.added}
        added = (
            replace(new := listed.get(t.content, t), id=t.id, special=t.special or new.special)
            for t in stored.added_tokens
        )
        tokenizer = replace(tokenizer, added_tokens=tuple(added))
    tokenizer = with_cleanup(tokenizer, settings)
    parts = {
        "normalizer": "normalizers",
        "pre-tokenizer": "pre_tokenizers",
        "post-processor": "post_processors",
        "added tokens": "added_tokens",
    }
    changed = [name for name, part in parts.items() if vars(tokenizer)[part] != vars(stored)[part]]
    note = (
        f"As in transformers, the options of {CONFIG} and its class change the "
        f"{' and the '.join(changed)} of tokenizer.json."
    )
    return tokenizer.noted("history", note) if changed else tokenizer


def _with_class_options(stored: spec.Spec, kind: str, settings: Settings) -> spec.Spec:
    """Version 4 sets an option only in a stage that stands alone. Version 5 builds all anew."""
    options = settings.options
    match kind, stored.normalizers, stored.pre_tokenizers:
        case "Bert" | "MPNet", (spec.BertNormalizer() as own,), _:
            stated = word_lists.normalizer(options, options.flag("do_lower_case", True))
            stated = replace(stated, clean_text=own.clean_text)
            if kind == "MPNet":
                stated = replace(stated, handle_chinese_chars=own.handle_chinese_chars)
            return replace(stored, normalizers=(stated,))
        case "GPT2" | "GPTNeoX" | "Whisper" | "Roberta" | "Deberta", _, (spec.ByteLevel() as own,):
            prefixed = options.flag("add_prefix_space", False)
            stored = replace(stored, pre_tokenizers=(replace(own, add_prefix_space=prefixed),))
            if kind == "Roberta" and stored.post_processors:
                trims = [spec.TrimOffsets(prefixed)] * options.flag("trim_offsets", True)
                stored = replace(stored, post_processors=(*trims, *_of_type(stored, spec.Template)))
        case "Cohere", _, (*splits, spec.ByteLevel() as own) if options.flag(
            "add_prefix_space", False
        ):
            return replace(stored, pre_tokenizers=(*splits, replace(own, add_prefix_space=True)))
        case "Llama", _, _ if not options.flag("add_prefix_space", True):
            return _without_prefix(stored)
        case _ if kind in CODES:
            code = pieces.source_language(kind, options)
            bare = replace(stored, post_processors=_of_type(stored, spec.TrimOffsets))
            if code in token_ids(stored, [code]):
                with suppress(Invalid):
                    return pieces.with_language(bare, kind, settings)
    return stored


def _of_type(tokenizer: spec.Spec, kind: type) -> tuple[spec.PostProcessor, ...]:
    return tuple(stage for stage in tokenizer.post_processors if isinstance(stage, kind))


def _without_prefix(stored: spec.Spec) -> spec.Spec:
    return replace(
        stored,
        normalizers=tuple(n for n in stored.normalizers if not isinstance(n, spec.Prepend)),
        pre_tokenizers=tuple(
            replace(stage, prepend_scheme="never") if isinstance(stage, spec.Metaspace) else stage
            for stage in stored.pre_tokenizers
        ),
        decoders=stored.decoders
        and tuple(d for d in stored.decoders if not isinstance(d, spec.StripDecoder)),
    )


def rebuild(stored: spec.Spec, content: object, kind: str, settings: Settings) -> spec.Spec:
    """`stored` was read from `content`, the file's JSON, with no settings."""
    options = {**settings.options.values, "add_bos_token": None, "add_eos_token": None}
    added = settings.added
    if "added_tokens_decoder" not in settings.options:
        by_id = {token.id: token for token in (*added, *stored.added_tokens)}
        added = [by_id[token_id] for token_id in sorted(by_id)]
    own = replace(settings, options=Fields(options, settings.options.where), added=added)
    if kind == BACKEND:
        pad = {"pad": special_token(stored.padding.pad_token)} if stored.padding else {}
        # transformers applies no stored length.
        bare = replace(stored, truncation=None, padding=None)
        tokenizer = with_settings(bare, own, own.named_tokens(pad))
    else:
        tokenizer = _build(stored, content, kind, own)
    if kind in _KEEP_TEMPLATE and stored.post_processors:
        tokenizer = replace(tokenizer, post_processors=stored.post_processors)
    return replace(tokenizer, config=with_class_name(settings))


def _build(stored: spec.Spec, content: object, kind: str, settings: Settings) -> spec.Spec:
    model, name = stored.model, stored.name
    if kind in word_lists.CLASSES:
        return word_lists.read_word_pieces(model_ids(model), kind, settings, name)
    if kind in byte_pairs.CLASSES:
        return byte_pairs.read_byte_pairs(_bare_merges(model), kind, settings, name)
    charsmaps = (step.charsmap for step in stored.normalizers if isinstance(step, spec.Precompiled))
    extra = [] if settings.extra_special else _EXTRA_SPECIAL.get(kind, [])
    return pieces.build_pieces(
        _bare_merges(model)
        if kind in pieces.BPE_CLASSES
        else _rescored(model, content, kind, settings),
        next(charsmaps, b""),
        kind,
        settings,
        name,
        list(map(special_token, extra)),
    )


def _bare_merges(model: spec.Model) -> spec.BPE:
    vocab = model_ids(model)
    return spec.BPE(vocab, model.merges if isinstance(model, spec.BPE) else spec.NO_MERGES)


def _rescored(model: spec.Model, content: object, kind: str, settings: Settings) -> spec.Unigram:
    """Python parses the scores, and rounds them otherwise than `tokenizers` does."""
    if not isinstance(model, spec.Unigram):
        raise Invalid("that class needs a Unigram model, which tokenizer.json does not hold.")
    entries = Fields(content).child("model").items("vocab")
    scores = read_scores([score for _, score in entries], exact=True)
    named, unk_id = name_tokens(settings, kind), pieces.UNKNOWN_IDS.get(kind)
    if unk_id is None:
        unk_id = settings.options.id("unk_id", int(kind == "DebertaV2"))
        if kind != "XLNet":
            unknown = required_token(named, "unk")
            unk_id = find_ids(model, [unknown]).get(unknown, unk_id)
    model = spec.Unigram(model.pieces, scores, unk_id)
    if kind == "MBart50" and not find_ids(model, CODES[kind]):
        return pieces.arrange_pieces(model, kind, settings.options, named)
    return model
