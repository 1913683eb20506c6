"""Files that hold only a vocabulary, and leave the stages to a transformers class."""

from dataclasses import replace
from pathlib import Path

from tokwidget import spec
from tokwidget.formats import files
from tokwidget.formats.classes import (
    byte_pairs,
    catalog,
    characters,
    pieces,
    translation,
    word_lists,
)
from tokwidget.formats.classes.catalog import stated_class
from tokwidget.formats.fields import Fields, Invalid, reading
from tokwidget.formats.overlay import overlay
from tokwidget.formats.sentencepiece import check_unused, parse_sentencepiece, read_sentencepiece
from tokwidget.formats.settings import LoadRequest, Settings, read_model_configs, read_settings
from tokwidget.formats.vocab import check_vocab, read_merges

# The end of a vocabulary's file name -> that of its merges.
_MERGE_FILES = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}
# SentencePiece files by the names that Marian and the models from fairseq give them.
_RENUMBERED = ("target.spm", *translation.PIECE_FILES.values())


def read_piece_file(path: Path, request: LoadRequest) -> spec.Spec:
    file = parse_sentencepiece(files.read_bytes(path))
    settings = request.settings or Settings()
    if (kind := stated_class(settings) or "") in pieces.CLASSES:
        return pieces.read_pieces(file, kind, settings, request.name)
    if not request.as_transformers:
        check_unused(file, {token.content for token in settings.added})
    tokenizer = read_sentencepiece(file, request.name)
    if path.name in _RENUMBERED:
        note = (
            f"These are the ids of {path.name} itself, not the model's, which numbers the pieces "
            "otherwise. Load the model's whole folder to get those."
        )
        tokenizer = tokenizer.noted("reading", note)
    if settings.options.values or settings.model_type:
        tokenizer = pieces.without_class(tokenizer)
    return overlay(tokenizer, settings, path.name)


def read_text_file(path: Path, request: LoadRequest) -> spec.Spec:
    """A token on each line, or merges, which stand for the vocabulary beside them."""
    for vocab_name, merges_name in _MERGE_FILES.items():
        if path.name.endswith(merges_name):
            path = path.with_name(path.name.removesuffix(merges_name) + vocab_name)
            if not path.is_file():
                raise Invalid(f"merges need their vocabulary. Put {path.name} beside this file.")
            return read_json_vocabulary(files.read_json(path), path, request)
    lines = files.split_lines(files.read_text(path))
    settings = request.settings or _settings_beside(path)
    kind = stated_class(settings) or ""
    kind = kind if kind in word_lists.CLASSES else word_lists.guess_class(lines, settings)
    tokenizer = word_lists.read_word_list(lines, kind, settings, request.name)
    return _note_guess(tokenizer, kind, settings, path)


def read_json_vocabulary(content: object, path: Path, request: LoadRequest) -> spec.Spec:
    settings = request.settings or _settings_beside(path)
    kind, entries = stated_class(settings) or "", Fields(content)
    merges_path = path.with_name("merges.txt")
    for vocab_name, merges_name in _MERGE_FILES.items():
        if path.name.endswith(vocab_name):
            merges_path = path.with_name(path.name.removesuffix(vocab_name) + merges_name)
    if not kind and path.with_name(translation.PIECE_FILES["Marian"]).is_file():
        kind = "Marian"
    if kind in translation.CLASSES:
        tokenizer = translation.read_translation(entries, path.parent, kind, settings, request.name)
    elif kind in byte_pairs.CLASSES or (kind not in characters.CLASSES and merges_path.is_file()):
        vocab = check_vocab(entries)
        with reading(merges_path):
            lines = files.split_lines(files.read_text(merges_path))
            merges = read_merges([pair for line in lines if (pair := line.strip(" \t"))], vocab)
        kind = kind if kind in byte_pairs.CLASSES else byte_pairs.guess_class(vocab)
        model = spec.BPE(vocab, merges)
        tokenizer = byte_pairs.read_byte_pairs(model, kind, settings, request.name)
        tokenizer = tokenizer.noted("reading", *byte_pairs.missing_merges(model))
    else:
        if kind not in characters.CLASSES:
            kind = characters.guess_class(entries.values, settings)
        read = characters.read_vits if kind == "Vits" else characters.read_ctc
        tokenizer = read(entries.values, settings, request.name)
    return _note_guess(tokenizer, kind, settings, path)


def _settings_beside(path: Path) -> Settings:
    settings = read_settings(path.parent)
    read_model_configs(path.parent, settings)
    return settings


def _note_guess(tokenizer: spec.Spec, kind: str, settings: Settings, path: Path) -> spec.Spec:
    if kind == stated_class(settings):
        return tokenizer
    guess = (
        f"No file names a supported class, so {path.name} is read as {kind}Tokenizer reads it, "
        f"in {catalog.RELEASE}."
    )
    remarks = spec.Remarks((spec.note("reading", guess),)) + tokenizer.remarks
    return replace(tokenizer, remarks=remarks)
