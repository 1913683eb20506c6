"""The formats. A new one is a file with its reader, and a row in `FORMATS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath

from tokwidget import spec
from tokwidget.formats import files, gguf, json_kinds, tekken, tiktoken_ranks
from tokwidget.formats.classes import (
    byte_pairs,
    characters,
    pieces,
    translation,
    vocabulary_files,
    word_lists,
)
from tokwidget.formats.classes.catalog import stated_class
from tokwidget.formats.classes.vocabulary_files import read_json_vocabulary
from tokwidget.formats.fields import Invalid
from tokwidget.formats.sentencepiece import holds_sentencepiece
from tokwidget.formats.settings import LoadRequest, Settings, parse_settings
from tokwidget.formats.tekken import read_tekken
from tokwidget.formats.tokenizer_json.reading import read_tokenizer_json


def read_json_file(path: Path, request: LoadRequest) -> spec.Spec:
    content = files.read_json(path)
    if path.name != "tokenizer.json" and (request.settings or json_kinds.is_vocabulary(content)):
        return read_json_vocabulary(content, path, request)
    return read_parsed(content, request.name)


def read_parsed(content: object, name: str) -> spec.Spec:
    if json_kinds.is_settings(content):
        return read_settings_alone(parse_settings(content), name)
    if json_kinds.is_tekken(content):
        return read_tekken(content, name)
    return read_tokenizer_json(content, name)


def read_settings_alone(settings: Settings, name: str) -> spec.Spec:
    """Only CTC and ByT5 configs say enough to tokenize without a vocabulary."""
    kind = stated_class(settings)
    if kind == "ByT5":
        return characters.read_byt5(settings, name)
    if kind == "Wav2Vec2CTC" or (kind is None and "word_delimiter" in settings.roles):
        return characters.read_ctc(None, settings, name)
    raise Invalid(
        "this holds a tokenizer's settings, but no vocabulary. Pass a folder that also has its "
        "tokenizer.json, or its vocab.json, vocab.txt or .model file."
    )


# Files that are not supported are recognised, so that the error says what they are.
_OWN_LIBRARY = "a format that is not supported. Use it with its own library."
_WEIGHTS = "which holds weights and no tokenizer. Pass the folder with the tokenizer's files."


def _lines(line: bytes) -> bytes:
    return rb"(?:%b\r?\n){3}" % line


# How a file starts -> what it is.
_KINDS = {
    rb"minbpe v\d": f"a minbpe model, {_OWN_LIBRARY}",
    rb"#version: ?0\.[12]": "a list of merges, such as subword-nmt's codes, and has no ids. Pass "
    "the model's tokenizer.json, or its folder with vocab.json and merges.txt.",
    rb"\d+ \d+\r?\n" + _lines(rb"\d+ \d+"): f"a YouTokenToMe model, {_OWN_LIBRARY}",
    rb"(?:\d+ \d+\r?\n)?\S+(?: -?\d\.\d+(?:e-?\d+)?){8}": f"a list of word vectors, {_WEIGHTS}",
    rb"# Output from Morfessor": f"a Morfessor model, {_OWN_LIBRARY}",
    _lines(rb"\d+ b?['\"].*['\"] \d+"): f"an RWKV vocabulary, {_OWN_LIBRARY}",
    _lines(rb"\S+ \S+ \d+"): f"a file of fastBPE codes, {_OWN_LIBRARY}",
    _lines(rb"\S+\t-?\d[\d.e-]*"): "a list of pieces and scores, such as SentencePiece's .vocab. "
    "It does not say how to cut text: pass the .model file that was saved with it.",
    _lines(rb"\S+ \d+(?: #fairseq:overwrite)?"): "a list of words and counts, such as fairseq's "
    "dict.txt. It does not say how to cut text: pass the model's tokenizer.json or .model file.",
    rb"(?s:.)\0\0\0\0\0\0\0\x05\0\0\0<unk>": "llama2.c's tokenizer.bin, which is not supported. "
    "Pass the tokenizer.model that it was made from.",
    rb"(?:lmgg|fmgg|tjgg)[^\n]{0,4}\0": "a GGML model, the format before GGUF. Convert it to GGUF.",
    rb"(?s:.{4})\0\0\0\0\{\s*\"": f"a safetensors file, {_WEIGHTS}",
    rb"PK\x03\x04(?s:.{26,200})/data\.pkl": f"a PyTorch checkpoint, {_WEIGHTS}",
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code and so is never opened. If it "
    "holds a tokenizer, unpickle it yourself and pass the object.",
    rb"\x08[\x03-\x0f]\x12": f"an ONNX model, {_WEIGHTS}",
    rb"(?s:.{4})TFL3": f"a TensorFlow Lite model, {_WEIGHTS}",
    rb"\x89HDF": f"an HDF5 file, {_WEIGHTS}",
    rb"\x93NUMPY": f"a NumPy array, {_WEIGHTS}",
    rb"\xba\x16\x4f\x2f": f"a fastText model, {_OWN_LIBRARY}",
    rb"(?s:.{257})ustar[\0 ][0 ]": "a tar archive, as a NeMo model is. Unpack it, and pass the "
    "tokenizer's files.",
}


def holds_foreign(start: bytes) -> bool:
    return not files.holds_json(start) and _kind_of(start) is not None


def read_foreign(path: Path, request: LoadRequest) -> spec.Spec:
    # A vocabulary's merges can start like several of these, and are told apart by their name.
    if path.name.endswith(("merges.txt", "vocab.bpe")):
        return vocabulary_files.read_text_file(path, request)
    raise Invalid(f"this is {_kind_of(files.read_start(path))}")


def _kind_of(start: bytes) -> str | None:
    start = start.removeprefix(b"\xef\xbb\xbf")
    return next((kind for mark, kind in _KINDS.items() if re.match(mark, start)), None)


@dataclass(frozen=True)
class Format:
    # Its names in a folder or a Hub repository, the best first.
    files: tuple[str, ...]
    # Whether a file that starts with these bytes is one. None if it has no mark of its own.
    holds: Callable[[bytes], bool] | None
    read: Callable[[Path, LoadRequest], spec.Spec]
    # The transformers classes that build their stages around such a file. Empty if it needs none.
    classes: tuple[str, ...] = ()
    # Further names in a folder, too vague to download: model weights may have them.
    local_files: tuple[str, ...] = ()
    # The files that it needs beside it.
    companions: tuple[str, ...] = ()
    # Whether `pattern=` and `special_tokens=` apply.
    takes_pattern: bool = False
    # Gets enough of a Hub file, by repository, file name and revision, in place of all of it.
    fetch: Callable[[str, str, str | None], Path] | None = None


TOKENIZER_JSON = Format(("tokenizer.json",), files.holds_json, read_json_file)
_WORD_LIST = Format(
    ("vocab.txt", "*-vocab.txt"), None, vocabulary_files.read_text_file, word_lists.CLASSES
)

# In a folder the first row with a file wins. By content the last one that holds does, so a row
# stands below any that it is a special case of.
FORMATS = (
    TOKENIZER_JSON,
    Format(
        ("vocab.json", "encoder.json", "*-vocab.json"),
        None,
        read_json_file,
        byte_pairs.CLASSES + characters.CLASSES + translation.CLASSES,
        companions=("*merges.txt", "vocab.bpe", *translation.PIECE_FILES.values()),
    ),
    _WORD_LIST,
    Format((), holds_foreign, read_foreign),
    Format(("tekken.json", "tekken*.json"), tekken.holds_tekken, tekken.read_tekken_file),
    Format(
        ("tokenizer.model", "spiece.model", "spm.model", "sentencepiece*.model", "source.spm"),
        holds_sentencepiece,
        vocabulary_files.read_piece_file,
        pieces.CLASSES,
        local_files=("*.model",),
    ),
    Format(
        ("tiktoken.model", "*.tiktoken"),
        tiktoken_ranks.holds_ranks,
        tiktoken_ranks.read_rank_file,
        takes_pattern=True,
    ),
    Format(("*.gguf",), gguf.holds_gguf, gguf.read_gguf, fetch=gguf.fetch_header),
)
SUFFIXES = tuple({PurePath(name).suffix: None for row in FORMATS for name in row.files})


def identify(path: Path) -> Format:
    """By the file's first bytes, or else by its suffix, so that the right reader refuses it."""
    start = files.read_start(path)
    for row in reversed(FORMATS):
        if row.holds and row.holds(start):
            return row
    files.refuse_failed_download(start)
    by_suffix = (
        row for row in FORMATS for name in row.files if path.match(f"*{Path(name).suffix}")
    )
    return next(by_suffix, _WORD_LIST)
