"""A progress bar that exists only once the work has proved long."""

import time
from typing import Any

QUIET_SECONDS = 2.0


class ProgressBar:
    """tqdm's own `delay` would still open a widget, and import its libraries, for every call."""

    def __init__(self, title: str | None, total: int | None, unit: str) -> None:
        """Without a title it never shows."""
        self._title, self._total, self._unit = title, total, unit
        self._start = time.monotonic()
        self.done = 0.0
        self._bar: Any = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, advance: float) -> None:
        self.done += advance
        is_over = round(self.done) == self._total
        if self._bar is not None:
            self._bar.update(int(self.done) - self._bar.n)
        elif self._title and not is_over and time.monotonic() - self._start >= QUIET_SECONDS:
            from tqdm.auto import tqdm

            self._bar = tqdm(
                desc=self._title,
                total=self._total,
                initial=int(self.done),
                unit=self._unit,
                unit_scale=True,
                leave=False,
            )
