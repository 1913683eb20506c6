"""A folder of tokenizer files, or one file with those beside it."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.formats import files, recognise, sentencepiece_model, tiktoken_ranks
from tokwidget.formats.classes import byte_pairs, characters, pieces, word_lists
from tokwidget.formats.classes.names import stated_class
from tokwidget.formats.classes.roles import name_tokens
from tokwidget.formats.fields import Fields, Invalid, brief, reading
from tokwidget.formats.models import check_vocab, read_merges
from tokwidget.formats.overlay import add_listed_tokens, apply_settings
from tokwidget.formats.settings import (
    CONFIG,
    Settings,
    parse_settings,
    read_model_config,
    read_settings,
)
from tokwidget.formats.tokenizer_json import read_tokenizer_json

_WORD_LISTS = ("vocab.txt", "*-vocab.txt")
_VOCABULARIES = ("vocab.json", "encoder.json", "*-vocab.json")
_MODELS = ("tokenizer.model", "spiece.model", "*.model", "*.tiktoken")
_ANY_VOCABULARY = _VOCABULARIES + _WORD_LISTS + _MODELS
_FILES_BY_CLASS = {
    **dict.fromkeys(word_lists.CLASSES, _WORD_LISTS),
    **dict.fromkeys(byte_pairs.CLASSES + characters.CLASSES, _VOCABULARIES),
    **dict.fromkeys(pieces.CLASSES, _MODELS),
}
# The end of a vocabulary's file name -> that of its merges.
_MERGE_FILES = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}
_SIDE_FILES = (CONFIG, "special_tokens_map.json", "added_tokens.json")


@dataclass(frozen=True)
class LoadRequest:
    """What the caller says about a source."""

    name: str
    pattern: str | None = None
    special_tokens: Mapping[str, int] | None = None

    def refuse_rank_options(self) -> None:
        if self.pattern is not None or self.special_tokens is not None:
            raise Invalid(
                "`pattern` and `special_tokens` apply only to a tiktoken rank file. Leave them out."
            )


def read_folder(folder: Path, request: LoadRequest) -> spec.Spec:
    settings = read_settings(folder)
    if (path := folder / "tokenizer.json").is_file():
        request.refuse_rank_options()
        named = settings.named_tokens({})
        unk_token = named["unk"].content if "unk" in named else None
        with reading(path):
            content = files.read_json(path)
            tokenizer = read_tokenizer_json(content, request.name, unk_token=unk_token)
        return _overlay(_add_class_roles(tokenizer, folder, settings), settings, path)

    read_model_config(folder, settings)
    kind = stated_class(settings)
    patterns = _FILES_BY_CLASS.get(kind or "", _ANY_VOCABULARY)
    found = _find(folder, patterns)
    if found is None:
        if not (kind or settings.options.values):
            raise Invalid(
                "there is no tokenizer.json, vocab.txt, vocab.json or .model file here. "
                "Pass the folder that holds the tokenizer's files."
            )
        request.refuse_rank_options()
        return read_settings_alone(settings, request.name)
    with reading(found):
        data = files.read_bytes(found)
        if kind is not None and kind not in _FILES_BY_CLASS and not _holds_ranks(data):
            raise Invalid(
                f"the class {brief(f'{kind}Tokenizer')} is not supported without a tokenizer.json. "
                "Save one, or pass this file's path to read it without the class's own steps."
            )
        return _read_vocabulary_file(found, data, settings, request)


def read_file(path: Path, request: LoadRequest) -> spec.Spec:
    """By its content. Only a file that is no whole tokenizer brings in those beside it."""
    if path.name in _SIDE_FILES and _find(path.parent, ("tokenizer.json", *_ANY_VOCABULARY)):
        return read_folder(path.parent, request)
    data = files.read_bytes(path)
    if sentencepiece_model.holds_sentencepiece(data) or _holds_ranks(data):
        return _read_vocabulary_file(path, data, Settings(), request)
    if files.holds_json(data) or path.suffix == ".json":
        content = files.parse_json(files.decode(data))
        if path.name == "tokenizer.json" or not recognise.is_vocabulary(content):
            request.refuse_rank_options()
            return read_parsed(content, request.name)
    for vocab_name, merges_name in _MERGE_FILES.items():
        if path.name.endswith(merges_name):
            path = path.with_name(path.name.removesuffix(merges_name) + vocab_name)
            if not path.is_file():
                raise Invalid(f"merges need their vocabulary. Put {path.name} beside this file.")
            data = files.read_bytes(path)
    settings = read_settings(path.parent)
    read_model_config(path.parent, settings)
    return _read_vocabulary_file(path, data, settings, request)


def read_parsed(content: object, name: str) -> spec.Spec:
    if recognise.is_settings(content):
        return read_settings_alone(parse_settings(content), name)
    return read_tokenizer_json(content, name)


def read_settings_alone(settings: Settings, name: str) -> spec.Spec:
    """Only CTC and ByT5 configs say enough to cut text without a vocabulary."""
    kind = stated_class(settings)
    if kind == "ByT5":
        return characters.read_byt5(settings, name)
    if kind == "Wav2Vec2CTC" or (kind is None and "word_delimiter" in settings.roles):
        return characters.read_ctc(None, settings, name)
    needed = f" or {_FILES_BY_CLASS[kind][0]}" if kind in _FILES_BY_CLASS else ""
    raise Invalid(
        "this holds a tokenizer's settings, but no vocabulary. "
        f"Pass a folder that also has its tokenizer.json{needed}."
    )


def _find(folder: Path, patterns: Collection[str]) -> Path | None:
    for pattern in patterns:
        found = sorted(path for path in folder.glob(pattern) if path.is_file())
        found = [path for path in found if not path.name.startswith(".")]
        if len(found) > 1:
            raise Invalid(f"both {found[0].name} and {found[1].name} are here. Pass one's path.")
        if found:
            return found[0]
    return None


def _holds_ranks(data: bytes) -> bool:
    return tiktoken_ranks.holds_ranks(files.opening(data))


def _add_class_roles(tokenizer: spec.Spec, folder: Path, settings: Settings) -> spec.Spec:
    """Older folders leave their roles to the class, as BERT's leave `[PAD]` and `[MASK]`."""
    # A tokenizer.json does not need the model's config, so a faulty one is no reason to refuse.
    with suppress(TokwidgetError):
        read_model_config(folder, settings)
    special = {token.content for token in tokenizer.added_tokens if token.special}
    named = name_tokens(settings, stated_class(settings))
    roles = {role: token.content for role, token in named.items() if token.content in special}
    return replace(tokenizer, special_tokens={**roles, **tokenizer.special_tokens})


def _overlay(tokenizer: spec.Spec, settings: Settings, path: Path) -> spec.Spec:
    tokenizer = add_listed_tokens(tokenizer, settings, path.name)
    return apply_settings(tokenizer, settings, settings.named_tokens({}))


def _read_vocabulary_file(
    path: Path, data: bytes, settings: Settings, request: LoadRequest
) -> spec.Spec:
    name, stated = request.name, stated_class(settings) or ""
    if _holds_ranks(data):
        text, specials = files.decode(data), request.special_tokens
        if specials is None and settings.added:
            specials = {}
        return _overlay(
            tiktoken_ranks.read_rank_file(text, name, request.pattern, specials), settings, path
        )
    request.refuse_rank_options()
    if sentencepiece_model.holds_sentencepiece(data) or path.suffix == ".model":
        file = sentencepiece_model.parse_sentencepiece(data)
        if stated in pieces.CLASSES:
            return pieces.read_pieces(file, stated, settings, name)
        tokenizer = sentencepiece_model.read_sentencepiece(file, name)
        if settings.options.values or settings.model_type:
            tokenizer = pieces.without_class(tokenizer)
        return _overlay(tokenizer, settings, path)
    if files.holds_json(data) or path.suffix == ".json":
        kind, tokenizer = _read_json_vocabulary(path, data, settings, name)
    else:
        lines = files.split_lines(files.decode(data))
        kind = stated if stated in word_lists.CLASSES else word_lists.guess_class(lines, settings)
        tokenizer = word_lists.read_word_list(lines, kind, settings, name)
    if kind == stated:
        return tokenizer
    guess = f"No file names a supported class, so {path.name} is read as {kind}Tokenizer reads it."
    return replace(tokenizer, remarks=spec.Remarks((guess,)) + tokenizer.remarks)


def _read_json_vocabulary(
    path: Path, data: bytes, settings: Settings, name: str
) -> tuple[str, spec.Spec]:
    """The class that was used, and the tokenizer."""
    kind = stated_class(settings) or ""
    content = Fields(files.parse_json(files.decode(data)))
    merges_path = path.with_name("merges.txt")
    for vocab_name, merges_name in _MERGE_FILES.items():
        if path.name.endswith(vocab_name):
            merges_path = path.with_name(path.name.removesuffix(vocab_name) + merges_name)
    if kind in byte_pairs.CLASSES or (kind not in characters.CLASSES and merges_path.is_file()):
        vocab = check_vocab(content)
        with reading(merges_path):
            lines = files.split_lines(files.read_text(merges_path))
            model = spec.BPE(
                vocab, read_merges([line for line in lines if line.strip(" \t")], vocab)
            )
        kind = kind if kind in byte_pairs.CLASSES else byte_pairs.guess_class(vocab)
        return kind, byte_pairs.read_byte_pairs(model, kind, settings, name)
    kind = kind if kind in characters.CLASSES else characters.guess_class(content.values, settings)
    read = characters.read_vits if kind == "Vits" else characters.read_ctc
    return kind, read(content.values, settings, name)
