"""From what `load` is given (a name, a folder, a file, an object) to its format's reader."""

import difflib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from tokwidget import spec
from tokwidget.formats import tiktoken_ranks
from tokwidget.formats.fields import Invalid, brief, check_text, reading
from tokwidget.formats.folders import read_file, read_folder
from tokwidget.formats.format_table import SUFFIXES, read_parsed
from tokwidget.formats.hub import Repository
from tokwidget.formats.live_objects import read_object
from tokwidget.formats.overlay import split_special, usage_notes
from tokwidget.formats.settings import LoadRequest
from tokwidget.samples import SAMPLES, sample_path


class Location(NamedTuple):
    """A source's file or folder on this machine."""

    path: Path
    # For a Hub name: the repository, and notes on what was got from it.
    repository: str = ""
    notes: tuple[str, ...] = ()


def locate(source: Any, revision: str | None = None) -> Location | None:
    """Downloads what is not here yet. None for a source that has no files."""
    if revision is not None and not isinstance(revision, str):
        raise TypeError(f"`revision` must be a string, not {type(revision).__name__}.")
    with reading(label(source)):
        is_name = isinstance(source, str | os.PathLike)
        path = find_local(source) if is_name else None
        if is_name and path is None and source not in tiktoken_ranks.NAMES:
            name, inside = split_hub_name(source)
            repository = Repository(name, revision)
            return Location(repository.download(inside), name, tuple(sorted(set(repository.notes))))
        if revision is not None:
            raise Invalid("`revision` applies only to a Hub name. Leave it out.")
    return Location(path) if path else None


def read(
    source: Any,
    location: Location | None = None,
    *,
    name: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    as_transformers: bool = False,
    split_special_tokens: bool | None = None,
) -> spec.Spec:
    """The description of whatever `tokwidget.load` is given. `location` saves a search."""
    if pattern is not None and not isinstance(pattern, str):
        raise TypeError(f"`pattern` must be a string, not {type(pattern).__name__}.")
    if special_tokens is not None and not isinstance(special_tokens, Mapping):
        raise TypeError("`special_tokens` must be a dict from token to id.")
    if as_transformers not in (True, False) or split_special_tokens not in (True, False, None):
        raise TypeError("`as_transformers` and `split_special_tokens` must be True or False.")

    location = location or locate(source)
    name = name or default_name(source)
    request = LoadRequest(name, pattern, special_tokens, as_transformers)
    with reading(label(source)):
        check_text(pattern or "", "`pattern`")
        tokenizer = _read_source(source, location, request)
    if split_special_tokens is not None:
        tokenizer = split_special(tokenizer, bool(split_special_tokens))
    elif tokenizer.config.get("split_special_tokens"):
        tokenizer = split_special(tokenizer, True)
    return tokenizer.noted("usage", *usage_notes(tokenizer))


def _read_source(source: Any, location: Location | None, request: LoadRequest) -> spec.Spec:
    if location:
        path, request = location.path, replace(request, repository=location.repository)
        tokenizer = read_folder(path, request) if path.is_dir() else read_file(path, request)
        return tokenizer.noted("reading", *location.notes)
    is_name = isinstance(source, str | os.PathLike)
    request.refuse_rank_options()
    # A live transformers object is its own reference already.
    if request.as_transformers and not hasattr(source, "save_pretrained"):
        raise Invalid("`as_transformers` applies only to a folder or a Hub name. Leave it out.")
    if isinstance(source, Mapping):
        return read_parsed(source, request.name)
    return read_object(tiktoken_ranks.get_encoding(source) if is_name else source, request.name)


_HUB_WORD = r"\w[\w.-]{0,95}"
_HUB_NAME = re.compile(rf"({_HUB_WORD}(?:/{_HUB_WORD})?)((?:/[^/.\0][^/\0]*)*)/?", re.ASCII)
# File names that say nothing of the tokenizer, which then takes its folder's name.
_GENERIC_STEMS = re.compile(
    r"tokenizer(_config)?|vocab|merges|encoder|spiece|spm|sentencepiece(\.bpe)?|special_tokens_map"
    r"|source|tekken"
)
_LONGEST_PATH = 1024


def find_local(source: str | os.PathLike[str]) -> Path | None:
    """A file, a folder or a sample."""
    text = os.fspath(source)
    if not text or len(text) > _LONGEST_PATH or text.lstrip().startswith("{"):
        raise Invalid("this is no path or name. For JSON text, pass `json.loads(text)`.")
    path = _expanded(text)
    with suppress(OSError, ValueError):
        if path.is_file() or path.is_dir():
            return path
    return sample_path(text) if source in SAMPLES else None


def split_hub_name(source: str | os.PathLike[str]) -> tuple[str, PurePosixPath]:
    """The repository and the path inside it, for a source that is nothing local."""
    text = os.fspath(source)
    path = _expanded(text)
    if "/" not in text and (close := difflib.get_close_matches(text.lower(), SAMPLES, 1, 0.75)):
        raise Invalid(f"there is no such file, folder or sample. Did you mean {close[0]!r}?")
    match = _HUB_NAME.fullmatch(text) if isinstance(source, str) else None
    # A path into a folder that exists is a misspelt path.
    if match and not match[1].endswith(SUFFIXES) and not (match[2] and os.path.isdir(match[1])):  # noqa: PTH112 (never raises)
        return match[1], PurePosixPath(match[2].lstrip("/"))
    if text.startswith(("http://", "https://")):
        raise Invalid("addresses are not fetched. Pass a Hub name, as `owner/name`, or a path.")
    advice = "Check the path."
    with suppress(OSError, ValueError):
        neighbours = [entry.name for entry in path.parent.iterdir()]
        if close := difflib.get_close_matches(path.name, neighbours, 1):
            advice = f"Did you mean {close[0]!r}?"
    raise Invalid(f"there is no such file or folder. {advice}")


def label(source: object) -> str:
    """How an error names the source."""
    if isinstance(source, str | os.PathLike):
        text = os.fspath(source)
        return text if 0 < len(text) < 300 and text.isprintable() else brief(text)
    return "The config" if isinstance(source, Mapping) else f"The {type(source).__name__} object"


def default_name(source: object) -> str:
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


def _expanded(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except (RuntimeError, ValueError):  # no such user, or none could have that name
        return Path(text)
