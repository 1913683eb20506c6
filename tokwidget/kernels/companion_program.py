"""What the companion runs: `python companion_program.py MARKER PARENT_ID`."""

import gc
import importlib.util
import os
import sys
import threading
import time
from pathlib import Path


def run_jobs() -> None:
    """Tiny jobs that need the usual kernels, in the reverse of the order in which users do.

    The two processes thus meet in the middle, and compile next to nothing twice.
    """
    import tokwidget as tw
    from tokwidget.spec import BYTE_TO_CHAR

    bpe = {"type": "BPE", "vocab": {char: n for n, char in enumerate(BYTE_TO_CHAR)}, "merges": []}
    word_piece = {"type": "WordPiece", "vocab": {"?": 0}, "unk_token": "?"}
    unigram = {"type": "Unigram", "vocab": [["?", 0]], "unk_id": 0}
    # This split needs no pattern, whose kernel is among the first that the user's process compiles.
    steps = [
        {"type": "FixedLength", "length": 1},
        {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
    ]
    byte_level = {"model": bpe, "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
    tw.stats(byte_level, ["a"], progress=False)
    tw.load({"model": word_piece, "normalizer": {"type": "NFD"}}).encode("é")
    tw.stats({"model": word_piece, "pre_tokenizer": steps[0]}, ["a"], progress=False)
    prefixed = {"model": unigram, "normalizer": {"type": "Prepend", "prepend": "a"}}
    tw.load(prefixed).encode("a").char_to_token(0)


def _end_with(parent: int) -> None:
    """For a parent that is killed. One that ends in order stops this process itself."""
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(0.2)
    os._exit(0)


def _import_own_package() -> None:
    """By its file, since it may lie in the working folder, which is not on the path."""
    found = importlib.util.spec_from_file_location(
        "tokwidget", Path(__file__).parents[1] / "__init__.py"
    )
    assert found and found.loader
    sys.modules["tokwidget"] = package = importlib.util.module_from_spec(found)
    found.loader.exec_module(package)


if __name__ == "__main__":
    gc.disable()
    threading.Thread(target=_end_with, args=[int(sys.argv[2])], daemon=True).start()
    _import_own_package()
    run_jobs()
    Path(sys.argv[1]).touch()
