"""The header of a GGUF file on the Hub, by range requests, kept in the Hub's cache of assets."""

import hashlib
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from tokwidget.formats.gguf.header import Header

# For a body that breaks off, as in `hf_hub_download`.
_RESUMES = 5
_PAUSE_SECONDS = 1


def fetch_header(repository: str, filename: str, revision: str | None) -> Path:
    """A local file that starts as the Hub's does. The caller explains the Hub's errors."""
    import huggingface_hub as hub
    from huggingface_hub import errors

    folder = kept_folder(repository, revision, filename)
    path, commit_file = folder / PurePosixPath(filename).name, folder / "commit"
    whole = hub.try_to_load_from_cache(repository, filename, revision=revision)
    kept = path if path.is_file() else Path(whole) if isinstance(whole, str) else None
    try:
        # With a copy at hand, nobody wants to wait for retries.
        url = hub.hf_hub_url(repository, filename, revision=revision)
        found = hub.get_hf_file_metadata(url, retry_on_errors=kept is None)
    except (errors.EntryNotFoundError, errors.RevisionNotFoundError):
        raise
    except Exception:  # The client's network errors are those of whichever library it uses.
        if kept is None:
            raise
        return kept
    commit = found.commit_hash or ""
    if kept == path and commit and commit_file.is_file() and commit_file.read_text() == commit:
        return path
    url = hub.hf_hub_url(repository, filename, revision=commit or revision)
    data = Header(lambda start, count: _get(url, start, count), found.size or 0).data
    try:
        keep(path, data)
        keep(commit_file, commit.encode())
    except OSError:
        # A cache that cannot be written serves if it has this very header.
        for copy in (path, *([Path(whole)] if isinstance(whole, str) else [])):
            with suppress(OSError), copy.open("rb") as file:
                if file.read(len(data)) == data:
                    return copy
        raise
    return path


def kept_folder(repository: str, revision: str | None, inside: str) -> Path:
    """Where what was fetched for this path of the repository is kept for use offline."""
    from huggingface_hub import constants

    key = hashlib.sha256(f"{repository}@{revision}:{inside}".encode()).hexdigest()[:32]
    # Not `cached_assets_path`, which creates the folder even for a look.
    return Path(constants.HF_ASSETS_CACHE).expanduser() / "tokwidget" / "gguf" / key


def keep(path: Path, data: bytes) -> None:
    """Another process sees the whole file or none of it. The umask says who may read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(uuid.uuid4().hex)
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _get(url: str, start: int, count: int) -> bytes:
    """The client retries a request that fails. A body that breaks off is resumed here."""
    data = bytearray()
    for resumes_left in range(_RESUMES, -1, -1):
        with ExitStack() as stack:
            body = _body(stack, url, start + len(data), start + count)
            try:
                for received in body:
                    data += received
                    if len(data) >= count:
                        break
                break
            except Exception:  # As above.
                if not resumes_left:
                    raise
        time.sleep(_PAUSE_SECONDS)
    return bytes(data[:count])


def _body(stack: ExitStack, url: str, start: int, end: int) -> Iterator[bytes]:
    """The file from `start` on. The connection is open until `stack` closes."""
    from huggingface_hub import constants, utils

    headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    request = utils.http_stream_backoff(
        "GET",
        url,
        headers=utils.build_hf_headers(headers=headers),
        follow_redirects=True,
        timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT,
    )
    response = stack.enter_context(request)
    utils.hf_raise_for_status(response)
    # A mirror may ignore the range and send the file from its start.
    return _after(response.iter_bytes(), 0 if response.status_code == 206 else start)


def _after(body: Iterator[bytes], skipped: int) -> Iterator[bytes]:
    for received in body:
        yield received[max(skipped, 0) :]
        skipped -= len(received)
