"""A damaged cache, an error or an interrupt leaves the process usable."""

import os
import subprocess
import sys
import threading

import pytest

import tokwidget as tw
from tokwidget.kernels.companion import WARM_UP
from tokwidget.pipeline.bulk.threads import thread_count, thread_limit

TWO_KERNELS = """
import numpy as np
from tokwidget.kernels.alignment import number_chars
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


def test_a_companion_compiles_what_this_process_never_asked_for(tmp_path):
    code = f"""
import os, pathlib, time
os.cpu_count = lambda: 2
exec({TWO_KERNELS!r})
while not list(pathlib.Path({str(tmp_path)!r}).rglob("pair_table-*.kernel")):
    time.sleep(0.1)"""
    python(code, NUMBA_CACHE_DIR=tmp_path, TOKWIDGET_THREADS=2)
    assert len(list(tmp_path.rglob("*.warmed"))) == 1


def test_the_companions_jobs_run_to_their_end():
    command = [sys.executable, "-c", WARM_UP + "print('done')", *sys.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read().strip() == b"done"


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


def test_a_thread_limit_caps_the_setting_while_it_lasts(monkeypatch):
    monkeypatch.setenv("TOKWIDGET_THREADS", "6")
    with thread_limit(2):
        assert thread_count() == 2
    with thread_limit(9):
        assert thread_count() == 6
    assert thread_count() == 6
