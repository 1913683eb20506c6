"""Downloads the tokenizer files of a Hugging Face Hub repository."""

import errno
from pathlib import Path

from tokwidget.formats.fields import Invalid
from tokwidget.formats.settings import SIDE_FILES
from tokwidget.formats.table import FORMATS

_WRITE_FAULTS = (errno.EACCES, errno.EROFS, errno.ENOSPC)


def download(repository: str, revision: str | None) -> Path:
    """The cached folder. Older vocabulary files are fetched only without a tokenizer.json."""
    folder = _snapshot(repository, revision, ["tokenizer.json", *SIDE_FILES])
    if (folder / "tokenizer.json").is_file():
        return folder
    whole = [name for row in FORMATS if not row.fetch for name in row.files + row.companions]
    return _snapshot(repository, revision, whole)


def _snapshot(repository: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import errors, snapshot_download
    from tqdm.auto import tqdm

    class Silent(tqdm):
        def __init__(self, *args: object, **options: object) -> None:
            super().__init__(*args, **{**options, "disable": True})  # type: ignore[call-overload]

    try:
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=patterns, tqdm_class=Silent
            )
        )
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _WRITE_FAULTS:
            raise Invalid(
                f"the Hub's cache cannot be written ({error.strerror}). "
                "Set HF_HOME to a writable folder with room, and restart Python."
            ) from None
        # The client reports network faults through whichever HTTP library its version uses.
        causes = (error, error.__cause__)
        if any(isinstance(cause, errors.GatedRepoError) for cause in causes):
            raise Invalid(
                "this Hub repository is gated. Accept its terms on the Hub, then log in with "
                "`hf auth login` or set HF_TOKEN."
            ) from None
        if any(isinstance(cause, errors.RevisionNotFoundError) for cause in causes):
            raise Invalid(f"the repository has no revision {revision!r}. Check it.") from None
        if any(isinstance(cause, errors.RepositoryNotFoundError) for cause in causes):
            raise Invalid(
                "there is no such file, folder, sample or Hub repository. Check the spelling; "
                "for a private repository, log in with `hf auth login`."
            ) from None
        raise Invalid(
            "there is no such file, folder or sample, and the Hub is unreachable or refused the "
            f"request ({type(error.__cause__ or error).__name__}), with no copy in its cache. "
            "Check the spelling, the connection and HF_HUB_OFFLINE."
        ) from None
