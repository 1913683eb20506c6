"""Files, folders, names and live objects to a `Spec`."""

import difflib
import gc
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tokwidget import spec
from tokwidget.formats import hub
from tokwidget.formats.fields import Invalid, brief, check_text, reading
from tokwidget.formats.folder import read_file, read_folder
from tokwidget.formats.json_files import read_parsed
from tokwidget.formats.live import read_object
from tokwidget.formats.notes import describe_surprises
from tokwidget.formats.recognise import is_config
from tokwidget.formats.request import LoadRequest
from tokwidget.formats.table import SUFFIXES
from tokwidget.formats.tiktoken_ranks import PUBLISHED_NAMES
from tokwidget.samples import SAMPLES, sample_path

__all__ = ["is_config", "read"]

_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
# File names that say nothing of the tokenizer, which then takes its folder's name.
_GENERIC_STEMS = re.compile(
    r"tokenizer(_config)?|vocab|merges|encoder|spiece|spm|sentencepiece(\.bpe)?|special_tokens_map"
)
_LONGEST_PATH = 1024


def read(
    source: Any,
    *,
    name: str | None = None,
    revision: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> spec.Spec:
    """The description of whatever `tokwidget.load` is given."""
    for label, value in (("name", name), ("revision", revision), ("pattern", pattern)):
        if value is not None and not isinstance(value, str):
            raise TypeError(f"`{label}` must be a string, not {type(value).__name__}.")
    if special_tokens is not None and not isinstance(special_tokens, Mapping):
        raise TypeError("`special_tokens` must be a dict from token to id.")

    request = LoadRequest(name or _default_name(source), pattern, special_tokens)
    with reading(_label(source)), _collector_paused():
        check_text(pattern or "", "`pattern`")
        tokenizer = _read_source(source, revision, request)
    return tokenizer.remarked(spec.Remarks(tuple(describe_surprises(tokenizer))))


def _read_source(source: Any, revision: str | None, request: LoadRequest) -> spec.Spec:
    if isinstance(source, str | os.PathLike):
        path = _locate(source, revision)
        return read_folder(path, request) if path.is_dir() else read_file(path, request)
    request.refuse_rank_options()
    _refuse_revision(revision)
    if isinstance(source, Mapping):
        return read_parsed(source, request.name)
    return read_object(source, request.name)


def _locate(source: str | os.PathLike[str], revision: str | None) -> Path:
    text = os.fspath(source)
    if not text or len(text) > _LONGEST_PATH or text.lstrip().startswith("{"):
        raise Invalid("this is no path or name. For JSON text, pass `json.loads(text)`.")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's method raises on `~nobody`)
    with suppress(OSError, ValueError):
        if path.is_file() or path.is_dir():
            _refuse_revision(revision)
            return path
    if source in SAMPLES:
        _refuse_revision(revision)
        return sample_path(text)
    if source in PUBLISHED_NAMES:
        raise Invalid(
            "this tiktoken encoding is not bundled. Pass the path of its rank file, "
            f"or `tiktoken.get_encoding({text!r})`."
        )
    if "/" not in text and (close := difflib.get_close_matches(text.lower(), SAMPLES, 1, 0.75)):
        raise Invalid(f"there is no such file, folder or sample. Did you mean {close[0]!r}?")
    if isinstance(source, str) and _HUB_NAME.fullmatch(text) and not text.endswith(SUFFIXES):
        return hub.download(text, revision)
    if text.startswith(("http://", "https://")):
        raise Invalid("addresses are not fetched. Pass a Hub name, as `owner/name`, or a path.")
    advice = "Check the path."
    with suppress(OSError, ValueError):
        neighbours = [entry.name for entry in path.parent.iterdir()]
        if close := difflib.get_close_matches(path.name, neighbours, 1):
            advice = f"Did you mean {close[0]!r}?"
    raise Invalid(f"there is no such file or folder. {advice}")


def _refuse_revision(revision: str | None) -> None:
    if revision is not None:
        raise Invalid("`revision` applies only to a Hub name. Leave it out.")


def _label(source: object) -> str:
    """How an error names the source."""
    if isinstance(source, str | os.PathLike):
        text = os.fspath(source)
        return text if 0 < len(text) < 300 and text.isprintable() else brief(text)
    return "The config" if isinstance(source, Mapping) else f"The {type(source).__name__} object"


def _default_name(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        source = getattr(source, "name_or_path", None) or getattr(source, "name", None)
    if not isinstance(source, str | os.PathLike):
        return "tokenizer"
    path = Path(os.path.abspath(source))  # noqa: PTH100 (links in the Hub's cache lead to hashes)
    if path.suffix in SUFFIXES:
        path = path.parent if _GENERIC_STEMS.fullmatch(path.stem) else path.with_suffix("")
    if path.parent.name == "snapshots":
        return path.parent.parent.name.rpartition("--")[2]
    return path.name.encode(errors="replace").decode() or "tokenizer"


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes a list per merge, and no cycle; collecting meanwhile would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
