"""A damaged cache, an error or an interrupt leaves the process usable."""

import os
import subprocess
import sys
import threading

import pytest

import tokwidget as tw
from tokwidget.pipeline.bulk.threads import thread_count, thread_limit


def python(code, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, timeout=300, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_damaged_kernel_cache_is_rebuilt(tmp_path):
    code = "import tokwidget as tw; print(tw.load('protein-wordpiece').encode('M K T').ids)"
    first = python(code, NUMBA_CACHE_DIR=tmp_path)
    emptied, flipped, *_ = sorted(tmp_path.rglob("*.kernel"), key=lambda path: path.stat().st_size)
    emptied.write_bytes(b"")
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 1
    flipped.write_bytes(data)
    mending, mended = (python(code, NUMBA_CACHE_DIR=tmp_path) for _ in range(2))
    assert first.stdout == mending.stdout == mended.stdout == "[25, 17, 2, 6, 24]\n"
    assert "compiling" in mending.stderr
    assert "compiling" not in mended.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_costs_only_the_cache(tmp_path):
    code = """
import resource, tokwidget as tw
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
print(tw.load('protein-wordpiece').encode('M K T').ids)"""
    done = python(code, NUMBA_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1)
    assert done.stdout == "[25, 17, 2, 6, 24]\n"
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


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
