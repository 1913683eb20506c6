"""From whatever the user holds to tokenizers."""

import itertools
import os
from collections.abc import Iterator, Mapping, ValuesView
from dataclasses import replace
from typing import Any

from tokwidget.errors import TokwidgetError
from tokwidget.formats.json_kinds import is_config
from tokwidget.formats.sources import default_name, locate, read
from tokwidget.kernels.compiling import collector_paused
from tokwidget.pipeline.bulk.threads import ordered_map
from tokwidget.spec import Remarks, Spec
from tokwidget.tokenizer import recently_loaded
from tokwidget.tokenizer.differences import describe_difference
from tokwidget.tokenizer.internal import Internals
from tokwidget.tokenizer.public import Tokenizer, internals


def load(
    source: Any,
    *,
    name: str | None = None,
    revision: str | None = None,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    as_transformers: bool = False,
    split_special_tokens: bool | None = None,
) -> Tokenizer:
    """Loads a tokenizer. A name or path that was loaded lately is read again only if it changed.

    Args:
        source: A file, a folder, one of `SAMPLES`, a tiktoken encoding's name or a Hub name
            (`owner/name`, or `owner/name/path/inside`), tried in that order; a parsed config; or
            a live `tokenizers`, `transformers`, `tiktoken` or `sentencepiece` object.
        name: What to call it in views and tables.
        revision: The branch, tag or commit of a Hub repository.
        pattern: The split pattern for a tiktoken rank file that is no published encoding.
        special_tokens: The special tokens and their ids for such a file.
        as_transformers: Build what `AutoTokenizer` builds from the folder, even where its
            tokenizer.json says otherwise.
        split_special_tokens: Whether special tokens typed in a text count as plain text. By
            default the source decides.
    """
    if name is not None and not isinstance(name, str):
        raise TypeError(f"name must be a str, not {type(name).__name__}.")
    options: dict[str, Any] = {
        "revision": revision,
        "pattern": pattern,
        "special_tokens": special_tokens,
        "split_special_tokens": split_special_tokens,
    }
    if as_transformers:
        options["as_transformers"] = as_transformers
    if not isinstance(source, Tokenizer):
        # Collecting would double the time that a file with many merges takes.
        with collector_paused():
            return Tokenizer(_load(source, name, **options))
    if given := [option for option, value in options.items() if value is not None]:
        raise TokwidgetError(f"{source.name} is loaded already, so {given[0]}= cannot apply to it.")
    return source if name is None else _renamed(source, name)


def load_several(sources: Any) -> dict[str, Tokenizer]:
    """Loads one source, a list of them, or a dict of them by name. Repeated names get a suffix."""
    named: list[tuple[str | None, Any]]
    if isinstance(sources, Mapping) and not is_config(sources):
        named = [(str(name), source) for name, source in sources.items()]
    else:
        are_several = isinstance(sources, list | tuple | Iterator | ValuesView)
        named = [(None, source) for source in (sources if are_several else [sources])]
    # Threads wait for the Hub and for the disk side by side.
    each = ordered_map if sum(_is_name(source) for _, source in named) > 1 else map
    with collector_paused():
        loaded = list(each(lambda pair: load(pair[1], name=pair[0]), named))
    if not loaded:
        raise TokwidgetError("There are no tokenizers. Give at least one.")
    by_name: dict[str, Tokenizer] = {}
    for tokenizer in loaded:
        suffixed = (f"{tokenizer.name} ({number})" for number in itertools.count(2))
        name = next(n for n in itertools.chain([tokenizer.name], suffixed) if n not in by_name)
        by_name[name] = _renamed(tokenizer, name)
    return by_name


def _load(source: Any, name: str | None, revision: str | None, **options: Any) -> Internals:
    location = locate(source, revision)

    def build() -> Internals:
        return _build(read(source, location, name=name, **options))

    if not _is_name(source):
        return build()
    if isinstance(options["special_tokens"], Mapping):
        options["special_tokens"] = dict(options["special_tokens"])
    path = location.path.absolute() if location else None
    key = source if path is None else path, location, repr(options)
    internal = recently_loaded.reuse(key, path, build)
    loaded = internal.fresh(name or default_name(source))
    # Offered code goes into saved pages, where a path must not stand.
    is_path = not isinstance(source, str) or os.path.lexists(source) or source.startswith("~")
    if not is_path and all(value is None for value in (revision, *options.values())):
        loaded.source = source
    return loaded


def _is_name(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _build(spec: Spec) -> Internals:
    builds = spec.remarks.auto_tokenizers
    internal = Internals(replace(spec, remarks=replace(spec.remarks, auto_tokenizers=())))
    advice = "Load with `as_transformers=True` to get its ids."
    notes = (describe_difference(internal, build, advice) for build in builds)
    internal.spec = internal.spec.remarked(Remarks(tuple(filter(None, notes))))
    return internal


def _renamed(tok: Tokenizer, name: str) -> Tokenizer:
    return tok if name == tok.name else Tokenizer(internals(tok).named(name))
