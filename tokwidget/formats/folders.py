"""Chooses a folder's tokenizer file, and hands a file to its format's reader."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from tokwidget import spec
from tokwidget.errors import TokwidgetError
from tokwidget.formats import files
from tokwidget.formats.classes import auto_tokenizer, catalog, pieces
from tokwidget.formats.classes.assembly import name_tokens, with_sides
from tokwidget.formats.classes.auto_tokenizer import Builder, against_auto
from tokwidget.formats.classes.catalog import auto_class, stated_class
from tokwidget.formats.fields import Invalid, brief, reading
from tokwidget.formats.format_table import (
    FORMATS,
    TOKENIZER_JSON,
    Format,
    identify,
    read_settings_alone,
)
from tokwidget.formats.overlay import overlay
from tokwidget.formats.sentencepiece import parse_sentencepiece
from tokwidget.formats.settings import (
    BACKEND,
    EMBEDDING_CONFIG,
    TOKEN_FILES,
    LoadRequest,
    Settings,
    read_model_configs,
    read_settings,
)
from tokwidget.formats.tokenizer_json.reading import read_tokenizer_json
from tokwidget.formats.tokenizer_json.writing import tokenizer_json_content


def read_folder(folder: Path, request: LoadRequest) -> spec.Spec:
    tokenizer = _read_as_stated(folder, request)
    embedding = dict(tokenizer.remarks.model_configs).get(EMBEDDING_CONFIG, {})
    if (
        embedding.get("do_lower_case") is not True
        or request.as_transformers
        or tokenizer.lowercases
    ):
        return tokenizer
    note = f"As in sentence-transformers, {EMBEDDING_CONFIG} has the text lower-cased first."
    lowered = replace(tokenizer, normalizers=(spec.Lowercase(), *tokenizer.normalizers))
    return lowered.noted("history", note)


def _read_as_stated(folder: Path, request: LoadRequest) -> spec.Spec:
    settings, whole = read_settings(folder), _find(folder, [TOKENIZER_JSON])
    read_model_configs(folder, settings, needed=whole is None)
    kind = auto_class(settings, request.repository, has_tekken=(folder / "tekken.json").is_file())
    if whole:
        return _read_whole(whole, kind, settings, request)
    own, path = _read_by_class(folder, settings, request)
    build: Builder | None = None
    if path and not _needs_class(identify(path)):
        kind = BACKEND
    elif kind == stated_class(settings):
        build = lambda: own  # noqa: E731
    elif kind == BACKEND and path and path.name == "tokenizer.model":
        file = parse_sentencepiece(files.read_bytes(path))
        build = partial(pieces.convert_pieces, file, settings, request.name)
    elif kind in catalog.FOLLOWED:
        build = partial(_read_as, kind, folder, settings, request)
    return against_auto(own, kind, build, request.as_transformers)


def read_file(path: Path, request: LoadRequest) -> spec.Spec:
    """A whole tokenizer is read alone. A part, such as vocab.json, needs the files beside it."""
    if path.name in TOKEN_FILES and _find(path.parent, FORMATS):
        return read_folder(path.parent, request)
    if request.as_transformers:
        raise Invalid("AutoTokenizer reads folders, not files. Pass the folder of this file.")
    return _read(identify(path), path, request)


def _read_whole(path: Path, kind: str, settings: Settings, request: LoadRequest) -> spec.Spec:
    request.refuse_rank_options()
    with reading(path):
        content = files.read_json(path)
        # The settings give an unknown token only to a model that names none.
        unknown = settings.named_tokens({}).get("unk")
        stored = read_tokenizer_json(
            content, request.name, unk_token=unknown.content if unknown else None
        )
        stages = (*stored.normalizers, *stored.pre_tokenizers, *(stored.decoders or ()))
        if kind == "Llama" and any(isinstance(stage, spec.ByteLevel) for stage in stages):
            kind = BACKEND
        settings = with_sides(settings, kind, stored)
        own = _with_side_files(auto_tokenizer.apply_options(stored, kind, settings), kind, settings)
    build: Builder | None = None
    if kind in auto_tokenizer.REBUILT:
        build = partial(auto_tokenizer.rebuild, stored, content, kind, settings)
    elif kind in catalog.FOLLOWED:
        build = partial(_read_as, kind, path.parent, settings, request)
    if kind == "Wav2Vec2CTC" and build:
        with suppress(TokwidgetError):
            # `save` puts such a copy beside the class's files, which say more.
            if tokenizer_json_content(built := build()) == content:
                return built
    return against_auto(own, kind, build, request.as_transformers)


def _with_side_files(stored: spec.Spec, kind: str, settings: Settings) -> spec.Spec:
    # Older folders leave their roles to the class, as BERT's leave `[PAD]` and `[MASK]`.
    special = {token.content for token in stored.added_tokens if token.special}
    named = name_tokens(settings, stated_class(settings))
    roles = {role: token.content for role, token in named.items() if token.content in special}
    stored = replace(stored, special_tokens={**roles, **stored.special_tokens})
    return overlay(stored, settings, "tokenizer.json", add_roles=kind in auto_tokenizer.REBUILT)


def _read_as(kind: str, folder: Path, settings: Settings, request: LoadRequest) -> spec.Spec:
    return _read_by_class(folder, replace(settings, class_name=kind), request)[0]


def _read_by_class(
    folder: Path, settings: Settings, request: LoadRequest
) -> tuple[spec.Spec, Path | None]:
    """The tokenizer without a tokenizer.json, and the file that it came from."""
    kind = stated_class(settings)
    rows = [row for row in FORMATS if row is not TOKENIZER_JSON]
    if of_class := [row for row in rows if kind in row.classes]:
        rows = of_class + [row for row in rows if not row.classes]
    if (path := _find(folder, rows)) is None:
        if not (kind or settings.options.values):
            raise Invalid(
                "there is no tokenizer.json, vocab.txt, vocab.json or .model file here. "
                "Pass the folder that holds the tokenizer's files."
            )
        request.refuse_rank_options()
        return read_settings_alone(settings, request.name), None
    with reading(path):
        row = identify(path)
        if kind is not None and not of_class and _needs_class(row):
            raise Invalid(
                f"the class {brief(f'{kind}Tokenizer')} is not supported without a tokenizer.json. "
                "Save one, or pass this file's path to read it without the class's own steps."
            )
        return _read(row, path, replace(request, settings=with_sides(settings, kind))), path


def _needs_class(row: Format) -> bool:
    """By its start, a vocab.json cannot be told from a tokenizer.json."""
    return bool(row.classes) or row is TOKENIZER_JSON


def _read(row: Format, path: Path, request: LoadRequest) -> spec.Spec:
    if not row.takes_pattern:
        request.refuse_rank_options()
    return row.read(path, request)


def _find(folder: Path, rows: Iterable[Format]) -> Path | None:
    for pattern in (pattern for row in rows for pattern in row.files + row.local_files):
        found = sorted(path for path in folder.glob(pattern) if path.is_file())
        found = [path for path in found if not path.name.startswith(".")]
        if len(found) > 1:
            raise Invalid(f"both {found[0].name} and {found[1].name} are here. Pass one's path.")
        if found:
            return found[0]
    return None
