"""Downloads the tokenizer files of a Hugging Face Hub repository, or of a folder in one."""

import errno
import glob
import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tokwidget import wording
from tokwidget.errors import TokwidgetError
from tokwidget.formats.classes import auto_tokenizer, catalog
from tokwidget.formats.classes.catalog import auto_class
from tokwidget.formats.fields import Invalid
from tokwidget.formats.format_table import FORMATS, SUFFIXES, TOKENIZER_JSON
from tokwidget.formats.gguf.hub_header import keep, kept_folder
from tokwidget.formats.settings import (
    CONFIG,
    EMBEDDING_CONFIG,
    MODEL_CONFIGS,
    SIDE_FILES,
    SPELLINGS_FILE,
    TOKEN_FILES,
    read_model_configs,
    read_settings,
)

_WRITE_FAULTS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
# A cache that lacks one of these gives another tokenizer. The others are the model's.
_DECISIVE = {*TOKENIZER_JSON.files, *SIDE_FILES} - {*MODEL_CONFIGS, SPELLINGS_FILE} | {
    EMBEDDING_CONFIG
}
_MODEL_FILES = [name for row in FORMATS if row.fetch for name in row.files]
_VOCABULARIES = [name for row in FORMATS if not row.fetch for name in row.files + row.companions]


@dataclass
class Repository:
    name: str
    revision: str | None
    # What the user should know about the files that were got.
    notes: list[str] = field(default_factory=list)

    def download(self, inside: PurePosixPath) -> Path:
        """The local copy of a folder or a file."""
        with self._explaining_faults(), _without_empty_warning():
            is_file = any(suffix in SUFFIXES for suffix in inside.suffixes)
            path = self._file(inside) if is_file else self._folder(inside)
        if not path.exists():
            raise self._no_tokenizer()
        return path

    def _file(self, path: PurePosixPath) -> Path:
        row = next((row for row in FORMATS if any(map(path.match, row.files))), None)
        if row and row.fetch:
            return row.fetch(self.name, str(path), self.revision)
        names = [glob.escape(path.name)]
        # A file with a mark of its own is read alone.
        if not (row and row.holds):
            names += [*SIDE_FILES, *(name for row in FORMATS for name in row.companions)]
            is_part = path.name in TOKEN_FILES or not row
            names += _VOCABULARIES if is_part else []
        return self._snapshot(path.parent, names) / path.name

    def _folder(self, inside: PurePosixPath) -> Path:
        from huggingface_hub import errors

        try:
            folder, has_tokenizer = self._own_files(inside)
        except errors.LocalEntryNotFoundError:
            # Offline, a folder in which nothing was found leaves no trace in the client's cache.
            if not self._kept_listing(inside).is_file():
                raise
            folder, has_tokenizer = None, False
        found = folder if has_tokenizer else self._further_in(inside) or folder
        if found is None:
            raise self._no_tokenizer()
        if has_tokenizer and not (found / CONFIG).is_file() and self._may_have(inside / CONFIG):
            raise self._half_cached(found, CONFIG)
        return found

    def _own_files(self, inside: PurePosixPath) -> tuple[Path, bool]:
        """The folder, and whether it has a tokenizer.

        Older vocabulary files are fetched only where a tokenizer.json does not replace them.
        """
        folder = self._snapshot(inside, [*TOKENIZER_JSON.files, *SIDE_FILES])
        if _holds(folder, TOKENIZER_JSON.files):
            settings = read_settings(folder)
            read_model_configs(folder, settings, needed=False)
            kind = auto_class(settings, self.name, has_tekken=(folder / "tekken.json").is_file())
            if kind in auto_tokenizer.REBUILT or kind not in catalog.FOLLOWED:
                return folder, True
        folder = self._snapshot(inside, _VOCABULARIES)
        return folder, _holds(folder, _VOCABULARIES) or _holds(folder, TOKEN_FILES)

    def _further_in(self, inside: PurePosixPath) -> Path | None:
        """A model file in the folder; else its one subfolder with a tokenizer, or a model there."""
        listed = self._listing(inside)
        # Every quantisation has the tokenizer, in its first part. A projector has none.
        models = [p for p in listed if any(map(p.match, _MODEL_FILES)) and "mmproj" not in p.name]
        beside = [path for path in models if path.parent == inside]
        folders = {p.parent for p in listed if any(map(p.match, _VOCABULARIES))} - {inside}
        if folders and not beside:
            first, *others = sorted(folders)
            if others:
                names = wording.listed(map(str, [first, *others]))
                raise Invalid(
                    f"there are tokenizers in the folders {names}. "
                    f"Name one, as in {f'{self.name}/{first}'!r}."
                )
            self.notes.append(f"The tokenizer in the repository's folder {first} was read.")
            return self._own_files(first)[0]
        if len(found := sorted(beside or models)) > 1:
            first = found[0].relative_to(inside)
            self.notes.append(f"Of {len(found)} model files, {first} was read.")
        return self._file(found[0]) if found else None

    def _listing(self, inside: PurePosixPath) -> list[PurePosixPath]:
        """The files under a folder, at any depth. Offline, those that it had last time."""
        from huggingface_hub import list_repo_files

        kept = self._kept_listing(inside)
        try:
            names = list_repo_files(self.name, revision=self.revision)
        except Exception:  # The client's network errors are those of whichever library it uses.
            if not kept.is_file():
                raise
            names = json.loads(kept.read_bytes())
        else:
            names = [name for name in names if inside in PurePosixPath(name).parents]
            with suppress(OSError):
                keep(kept, json.dumps(names).encode())
        return list(map(PurePosixPath, names))

    def _may_have(self, path: PurePosixPath) -> bool:
        """Offline, the client passes a cache off as whole if it never listed the repository."""
        from huggingface_hub import try_to_load_from_cache

        # It answers with a marker if an earlier download found that there is no such file.
        if try_to_load_from_cache(self.name, str(path), revision=self.revision) is not None:
            return False
        try:
            return path in self._listing(path.parent)
        except Exception:  # As above.
            return True

    def _half_cached(self, folder: Path, name: str) -> Invalid:
        return Invalid(
            f"the Hub's cache lacks {name}, which would change the result, and it cannot be "
            "fetched. Load the repository once with a connection and a writable cache. To do "
            f"without that file, load {folder}."
        )

    def _kept_listing(self, inside: PurePosixPath) -> Path:
        return kept_folder(self.name, self.revision, f"{inside}/") / "files.json"

    def _no_tokenizer(self) -> Invalid:
        return Invalid(f"the repository {self.name} has no tokenizer there. Check the path.")

    def _snapshot(self, inside: PurePosixPath, names: list[str]) -> Path:
        """A cache that cannot be added to, offline or read-only, serves if it has enough."""
        from huggingface_hub import errors, snapshot_download
        from tqdm.auto import tqdm

        class Silent(tqdm):
            def __init__(self, *args: object, **options: object) -> None:
                super().__init__(*args, **{**options, "disable": True})  # type: ignore[call-overload]

        def get(names: Iterable[str], *, cached: bool) -> Path:
            folder = snapshot_download(
                self.name,
                revision=self.revision,
                allow_patterns=[str(PurePosixPath(glob.escape(str(inside)), n)) for n in names],
                tqdm_class=Silent,
                local_files_only=cached,
            )
            return Path(folder, inside)

        try:
            return get(names, cached=False)
        except OSError as error:
            if (
                not isinstance(error, errors.LocalEntryNotFoundError)
                and error.errno not in _WRITE_FAULTS
            ):
                raise
            try:
                folder = get([], cached=True)
            except errors.LocalEntryNotFoundError:
                raise error from error.__cause__
        for name in sorted(_DECISIVE.intersection(names)):
            try:
                get([name], cached=True)
            except errors.LocalEntryNotFoundError:
                raise self._half_cached(folder, name) from None
        return folder

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except TokwidgetError:
            raise
        # The client reports network faults through whichever HTTP library its version uses.
        except Exception as error:
            raise Invalid(self._explain(error)) from None

    def _explain(self, error: Exception) -> str:
        from huggingface_hub import errors

        def caused_by(kind: type[Exception]) -> bool:
            return isinstance(error, kind) or isinstance(error.__cause__, kind)

        if isinstance(error, OSError) and error.errno in _WRITE_FAULTS:
            return (
                f"the Hub's cache cannot be written ({error.strerror}). "
                "Set HF_HOME to a writable folder with room, and restart Python."
            )
        if caused_by(errors.GatedRepoError):
            return (
                "this Hub repository is gated. Accept its terms on the Hub, then log in with "
                "`hf auth login` or set HF_TOKEN."
            )
        if caused_by(errors.RevisionNotFoundError):
            return f"the repository has no revision {self.revision!r}. Check it."
        if caused_by(errors.RepositoryNotFoundError):
            return (
                "there is no such file, folder, sample or Hub repository. Check the spelling; "
                "for a private repository, log in with `hf auth login`."
            )
        if caused_by(errors.RemoteEntryNotFoundError):
            return f"the repository {self.name} has no such file. Check the path."
        response = getattr(error.__cause__, "response", None) or getattr(error, "response", None)
        if (status := getattr(response, "status_code", 0)) in (429, *range(500, 600)):
            return f"the Hub is busy or failing (HTTP {status}), and no copy is cached. Try later."
        return (
            "there is no such file, folder or sample, and the Hub is unreachable or refused the "
            f"request ({type(error.__cause__ or error).__name__}), with no copy in its cache. "
            "Check the spelling, the connection and HF_HUB_OFFLINE."
        )


@contextmanager
def _without_empty_warning() -> Iterator[None]:
    """The client warns when no name matches, but most of the names asked for are only guesses."""

    def keep(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith("No files matched")

    logger = logging.getLogger("huggingface_hub._snapshot_download")
    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)


def _holds(folder: Path, names: Iterable[str]) -> bool:
    return any(path.is_file() for name in names for path in folder.glob(name))
