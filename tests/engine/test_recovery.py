"""The user's process stays usable, also after a damaged cache, an error, an interrupt or a fork."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numba
import pytest

import tokwidget as tw
from resources import ROOT
from tokwidget.kernels import companion, jit
from tokwidget.pipeline.bulk import threads
from tokwidget.pipeline.bulk.threads import thread_count, thread_limit

TWO_KERNELS = """
import numpy as np
from tokwidget.kernels.fates import number_chars
from tokwidget.kernels.fates import read_chars
text, offsets = np.frombuffer("aé".encode(), np.uint8), np.array([0, 3], np.int32)
chars, source = np.empty(2, np.int32), np.empty(3, np.int32)
read_chars(text, chars)
number_chars(text, offsets, source, np.empty(2, np.int32))
print(chars.tolist(), source.tolist())
"""


def python(code, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, timeout=300, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_damaged_kernel_cache_is_rebuilt(tmp_path):
    def run():
        return python(TWO_KERNELS, NUMBA_CACHE_DIR=tmp_path, TOKWIDGET_THREADS=1)

    first = run()
    emptied, flipped, *_ = tmp_path.rglob("*.kernel")
    emptied.write_bytes(b"")
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 1
    flipped.write_bytes(data)
    mending, mended = run(), run()
    assert first.stdout == mending.stdout == mended.stdout == "[97, 233] [0, 4, 4]\n"
    assert "compiling" in mending.stderr
    assert "compiling" not in mended.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_costs_only_the_cache(tmp_path):
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))" + TWO_KERNELS
    done = python(code, NUMBA_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1, TOKWIDGET_THREADS=1)
    assert done.stdout == "[97, 233] [0, 4, 4]\n"
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_compilation_is_announced_in_place_of_the_printed_line(tmp_path):
    code = f"""
import gc
from tokwidget.kernels.compiling import announcing
with announcing(lambda: print("wait")):
    exec({TWO_KERNELS!r})
print(gc.isenabled())"""
    done = python(code, NUMBA_CACHE_DIR=tmp_path, TOKWIDGET_THREADS=1)
    assert (done.stdout, done.stderr) == ("wait\nwait\n[97, 233] [0, 4, 4]\nTrue\n", "")


def test_a_companion_compiles_other_kernels_and_runs_no_file_of_the_working_folder(tmp_path):
    for name in ("threading", "numpy", "json", "pandas", "sitecustomize"):
        (tmp_path / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code = f"""
import os, pathlib, time
import numba
os.sched_getaffinity = lambda _: {{0, 1}}
os.chdir({str(tmp_path)!r})
os.environ["PYTHONPATH"] = "."
exec({TWO_KERNELS!r})
while not list(pathlib.Path().rglob("pair_table-*.kernel")):
    time.sleep(0.1)"""
    python(code, NUMBA_CACHE_DIR=tmp_path, TOKWIDGET_THREADS=2)
    assert not (tmp_path / "ran").exists()
    # It was cut short, so its work does not count as done.
    assert [path.suffix for path in tmp_path.rglob("*ed")] == [".started"]


def test_the_companions_jobs_run_to_their_end(tmp_path):
    command = [sys.executable, "-P", companion.PROGRAM, tmp_path / "done", str(os.getpid())]
    subprocess.run(command, check=True)
    assert (tmp_path / "done").exists()


def test_a_companion_starts_only_while_it_can_help(tmp_path):
    def started(cores=2):
        """Runs a short process, and gives the marker of each companion that it starts."""
        code = f"""
import os, sys
os.sched_getaffinity = lambda _: set(range({cores}))
sys.addaudithook(lambda event, call: event == "subprocess.Popen" and print(*call[1], sep="\\n"))
exec({TWO_KERNELS!r})"""
        lines = python(code, NUMBA_CACHE_DIR=tmp_path, TOKWIDGET_THREADS="").stdout.splitlines()
        return [Path(line) for line in lines if line.startswith(str(tmp_path))]

    def lose_a_kernel():
        next(tmp_path.rglob("*read_chars*.kernel")).unlink()

    assert not started(cores=1)
    assert started(), "the first process with a core to spare"
    assert not started(), "it was cut short, but this process has all that it needs"
    lose_a_kernel()
    (marker,) = started()
    marker.touch()
    lose_a_kernel()
    assert not started(), "a companion has done all its jobs"


def test_only_a_tested_numba_gets_the_lean_compiler(tmp_path):
    code = f"""
import numba, sys
numba.version_info = numba.version_info._replace(short=(0, 999))
exec({TWO_KERNELS!r})
print("tokwidget.kernels.lean_compiler" in sys.modules)"""
    done = python(code, NUMBA_CACHE_DIR=tmp_path, TOKWIDGET_THREADS=1)
    assert done.stdout == "[97, 233] [0, 4, 4]\nFalse\n"
    colab = re.search(r"numba==(\d+)\.(\d+)", (ROOT / ".ci/colab.txt").read_text())
    assert tuple(map(int, colab.groups())) in jit.LEAN_ON


def test_other_numba_code_still_compiles():
    tw.load("french-bpe")
    generated = {}
    exec("def f(x): return x + 1", generated)
    assert numba.njit(generated["f"])(1) == 2


def test_without_the_jit_there_is_a_clear_error():
    code = """
import tokwidget as tw
try:
    tw.load("french-bpe")
except tw.TokwidgetError as error:
    print(error)"""
    assert python(code, NUMBA_DISABLE_JIT=1).stdout.startswith("NUMBA_DISABLE_JIT is set")


def test_a_numba_whose_private_names_have_moved_compiles_in_memory(tmp_path):
    moved = """
from numba.core import caching, ccallback, codegen
del caching.FunctionCache, codegen.JITCodeLibrary"""
    done = python(moved + TWO_KERNELS, NUMBA_CACHE_DIR=tmp_path, TOKWIDGET_THREADS=1)
    assert done.stdout == "[97, 233] [0, 4, 4]\n"
    assert not list(tmp_path.rglob("*.kernel"))


def test_a_kernel_that_numba_cannot_compile_names_the_way_out():
    from tokwidget.kernels.fates import read_chars

    with pytest.raises(numba.TypingError) as caught:
        read_chars(None, None)
    assert "Install a numba from" in caught.value.__notes__[0]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_during_a_compilation_does_not_hang(tmp_path):
    code = f"""
import os, signal, threading
from tokwidget.kernels.compiling import announcing
is_compiling = threading.Event()
with announcing(is_compiling.set):
    threading.Thread(target=exec, args=[{TWO_KERNELS!r}, {{}}]).start()
    is_compiling.wait()
    if not os.fork():
        signal.alarm(100)
        exec({TWO_KERNELS!r})
        os._exit(0)
    assert os.wait()[1] == 0"""
    python(code, NUMBA_CACHE_DIR=tmp_path, TOKWIDGET_THREADS=1)


def test_a_failed_run_leaves_no_thread_to_hang_a_fork():
    with pytest.raises(tw.TokwidgetError):
        tw.stats("french-bpe", ["oh la " * 300] * 3000 + [5])
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("tokwidget")]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_after_an_interrupt_inherits_no_held_lock():
    code = """
import os, threading, time
from tokwidget.pipeline.bulk.threads import ordered_map
lock, is_held = threading.Lock(), threading.Event()
def work(_):
    with lock:
        is_held.set()
        time.sleep(0.5)
def items():
    yield 1
    is_held.wait()
    raise KeyboardInterrupt
try:
    list(ordered_map(work, items()))
except KeyboardInterrupt:
    if not os.fork():
        os._exit(lock.locked())
    print(os.wait()[1])"""
    assert python(code).stdout == "0\n"


def test_a_spare_thread_exceeds_neither_a_setting_nor_a_limit(monkeypatch):
    monkeypatch.delenv("TOKWIDGET_THREADS", raising=False)
    for cores, expected in [(1, 1), (2, 3), (64, 9)]:
        monkeypatch.setattr(threads, "usable_cores", lambda cores=cores: cores)
        assert thread_count(spare=1) == expected
    with thread_limit(2):
        assert thread_count(spare=1) == 2
    monkeypatch.setenv("TOKWIDGET_THREADS", "4")
    assert thread_count(spare=1) == 4


def test_a_thread_limit_caps_the_setting_while_it_lasts(monkeypatch):
    monkeypatch.setenv("TOKWIDGET_THREADS", "6")
    with thread_limit(2):
        assert thread_count() == 2
    with thread_limit(9):
        assert thread_count() == 6
    assert thread_count() == 6
