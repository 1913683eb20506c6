"""llama.cpp's own tokenizer, from the library beside `llama-tokenize`.

It runs in a process of its own, since it aborts on a file that it dislikes, and needs a newer C++
library than pyarrow may have loaded. As a script, this file is that process.
"""

import atexit
import ctypes
import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path


def tokenize(path, texts, *, add_special=True, parse_special=True):
    return _ask("tokenize", path, texts, add_special, parse_special)


def detokenize(path, id_lists):
    return _ask("detokenize", path, id_lists)


def _ask(job, path, *arguments):
    process = _process()
    print(json.dumps([job, str(path), *arguments]), file=process.stdin, flush=True)
    if not (answer := process.stdout.readline()):
        _process.cache_clear()
        raise RuntimeError(f"llama.cpp failed on {path}")
    return json.loads(answer)


@functools.cache
def _process():
    import pytest

    if not (program := shutil.which("llama-tokenize")):
        pytest.skip("needs llama-tokenize on the PATH, from conda-forge's llama.cpp")
    library = Path(program).resolve().parent.parent / "lib" / "libllama.so"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, __file__, library], text=True, **pipes)
    atexit.register(process.communicate)
    return process


class _ModelParams(ctypes.Structure):
    _fields_ = (
        ("devices_and_callbacks", ctypes.c_uint64 * 8),
        ("vocab_only", ctypes.c_bool),
        ("other_flags", ctypes.c_bool * 7),
    )


class _Library:
    def __init__(self, path):
        self._llama = llama = ctypes.CDLL(path)
        llama.llama_model_default_params.restype = _ModelParams
        llama.llama_model_load_from_file.restype = ctypes.c_void_p
        llama.llama_model_get_vocab.restype = ctypes.c_void_p
        self._vocabs = {}

    def tokenize(self, path, texts, add_special, parse_special):
        for data in map(str.encode, texts):
            ids = (ctypes.c_int32 * (40 * len(data) + 8))()
            count = self._llama.llama_tokenize(
                self._vocab(path), data, len(data), ids, len(ids), add_special, parse_special
            )
            yield ids[:count]

    def detokenize(self, path, id_lists):
        for id_list in id_lists:
            ids = (ctypes.c_int32 * len(id_list))(*id_list)
            text = ctypes.create_string_buffer(256 * len(ids) + 1)
            count = self._llama.llama_detokenize(
                self._vocab(path), ids, len(ids), text, len(text), False, True
            )
            yield text[:count].decode(errors="replace")

    def _vocab(self, path):
        if path not in self._vocabs:
            params = self._llama.llama_model_default_params()
            params.vocab_only = True
            if not (model := self._llama.llama_model_load_from_file(path.encode(), params)):
                sys.exit(1)
            vocab = self._llama.llama_model_get_vocab(ctypes.c_void_p(model))
            self._vocabs[path] = ctypes.c_void_p(vocab)
        return self._vocabs[path]


if __name__ == "__main__":
    library = _Library(sys.argv[1])
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        print(json.dumps(list(getattr(library, job)(*arguments))), flush=True)
