"""Files to bytes, text and JSON, and the errors for files that hold something else."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

from tokwidget.formats.fields import Invalid

MAX_FILE_BYTES = 256 * 2**20
_START_BYTES = 4096
# While `save` replaces a folder's files, the old ones are in <DRAFT_PREFIX>.../<OLD_FILES>.
DRAFT_PREFIX, OLD_FILES = ".saving-", "old"

_POINTER = re.compile(r"version https://git-lfs|/annex/objects/")
_ERROR_PAGE = re.compile(
    r"\s*(<!--.*?-->\s*)*+((<\?xml[^>]*>\s*)?(<!doctype\s+html|<html[\s>])|<\?xml[^>]*>\s*<Error>"
    r'|\{\s*"error":\s*"[^"]*"\s*\}\s*$|invalid username or password\.\s*$'
    r"|(\d{3}:? )?(entry |repository )?(not found|forbidden|unauthorized)\s*$)",
    re.IGNORECASE | re.DOTALL,
)
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")
# What a copy from a web page leaves: a file name above, a code fence, bars around every line.
_HEADING = re.compile(r'\s*+(?:[\w./\\ -]+\.json:?\s++)?(?:```\w*\s++)?(?=(\| *)?\{[\s|:-]*+["}])')
_TABLE_RULE = re.compile(r"^[ \t]*\|[ :|]*-[ :|-]*\|[ \t\r]*$", re.M)
_TABLE_ROW = re.compile(r"^[ \t]*\|(.*?)\|(?: *\|)?[ \t\r]*$", re.M)


def interrupted_saves(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{DRAFT_PREFIX}*/{OLD_FILES}"))


def read_start(path: Path) -> bytes:
    with _opened(path) as file:
        return file.read(_START_BYTES)


def read_bytes(path: Path) -> bytes:
    with _opened(path) as file:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Invalid(
                f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB. "
                "Pass the tokenizer's file, not the model's weights."
            )
        data = file.read()
    refuse_failed_download(data)
    return data


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise Invalid(f"cannot read the file ({error.strerror}). Check the path.") from None


def failed_download(head: bytes) -> Literal["pointer", "error page"] | None:
    """What a file that starts so holds in place of its content."""
    start = opening(head)
    return (
        "pointer" if _POINTER.match(start) else "error page" if _ERROR_PAGE.match(start) else None
    )


def refuse_failed_download(data: bytes) -> None:
    start, failure = opening(data), failed_download(data)
    if not start or (start.isspace() and len(data) < 1024):
        raise Invalid("the file is empty. Download or save it again.")
    if failure == "pointer":
        raise Invalid(
            "this is a git-annex or Git LFS pointer, not the file. Fetch that, as with "
            "`git lfs pull`, or load by Hub name."
        )
    if failure:
        raise Invalid(
            "this is a saved HTML page or a server's error. Download the raw file, or load by Hub "
            "name."
        )
    if data.startswith(_ARCHIVES):
        raise Invalid("this is a compressed archive. Unpack it, and pass the tokenizer's files.")


def opening(data: bytes) -> str:
    """Enough of the start, as text, to tell what kind of file this is."""
    return data[:_START_BYTES].decode(json.detect_encoding(data), errors="replace")


def decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if error.end == len(error.object):
            raise _truncated() from None
        raise Invalid(
            f"byte {error.start:,} is not UTF-8 text. Pass a tokenizer file saved as UTF-8."
        ) from None


def read_text(path: Path) -> str:
    return _plain_line_ends(decode(read_bytes(path)))


def _plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Only CR and LF end a line: the other Unicode line breaks occur in tokens."""
    return _plain_line_ends(text).removesuffix("\n").split("\n")


def holds_json(data: bytes) -> bool:
    start = opening(data)
    return bool(_HEADING.match(start)) or start.strip() == "{"


def read_json(path: Path) -> Any:
    return parse_json(decode(read_bytes(path)))


def parse_json(text: str, parse_float: Callable[[str], Any] = str.encode) -> Any:
    """By default a fraction stays as the bytes of its digits, for `scores` to round."""
    if heading := _HEADING.match(text):
        text = "\n" * heading[0].count("\n") + text[heading.end() :]
        if heading[1]:
            text = _TABLE_ROW.sub(r"\1", _TABLE_RULE.sub("", text))
        if "```" in heading[0]:
            text = text.rstrip().removesuffix("```")
    try:
        return json.loads(text, parse_float=parse_float)
    except json.JSONDecodeError as error:
        cut_short = re.fullmatch(r"[\w.+\\-]{0,12}[\s\0]*", text[error.pos :])
        if error.msg.startswith("Unterminated") or (cut_short and error.msg != "Extra data"):
            raise _truncated() from None
        raise Invalid(
            f"invalid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Correct that, or download the file again."
        ) from None
    except RecursionError:
        raise Invalid("the JSON is nested too deeply. Pass a tokenizer's file.") from None
    except ValueError:
        raise Invalid("the JSON holds an absurdly large number. Correct that.") from None


def _truncated() -> Invalid:
    return Invalid("the file ends too early, as a truncated download does. Download it again.")
