"""Test data from outside the repository. A test that cannot get it skips, with the reason."""

import functools
import gzip
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
TOKENIZER_FILES = ["*token*.json", "vocab.*", "merges.txt", "*.model", "*config.json", "*.jinja"]


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}")
    return path


def hub(name):
    """The local folder with a Hub repository's tokenizer files."""
    folder = _download(name)
    if folder is None:
        pytest.skip(f"needs {name} from the Hugging Face Hub")
    return folder


@functools.cache
def _download(name):
    import huggingface_hub

    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=TOKENIZER_FILES))
    except OSError:
        return None


@functools.cache
def corpus(name):
    """`english`, `code` or `multilingual`, as documents of 4,000 characters."""
    text = gzip.decompress(shared(f"corpora/{name}.txt.gz").read_bytes()).decode()
    return [text[start : start + 4000] for start in range(0, len(text), 4000)]
