"""The thread pool. Kernels release the GIL, so plain threads run them side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tokwidget.errors import TokwidgetError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread has its own word cache per tokenizer, so more would cost memory for little gain.
_MOST_BY_DEFAULT = 8


def thread_count() -> int:
    setting = os.environ.get("TOKWIDGET_THREADS")
    if not setting:
        return min(os.cpu_count() or 1, _MOST_BY_DEFAULT)
    if not setting.isdecimal() or int(setting) == 0:
        raise TokwidgetError(f"TOKWIDGET_THREADS is {setting!r}. Set it to a number from 1 up.")
    return int(setting)


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, reading only a few items ahead. An interrupt does not wait for running calls."""
    threads = thread_count()
    # A pool per call leaves no threads behind to be lost in a fork.
    pool = ThreadPoolExecutor(threads, thread_name_prefix="tokwidget")
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 3 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
