"""Progress of a long call from Python, on standard error. A quick call shows nothing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from recommender.models.base import Progress
from recommender.wording import progress_bar

QUIET_SECONDS = 2.0
SECONDS_BETWEEN_BARS, SECONDS_BETWEEN_LINES = 0.25, 10.0


class Meter:
    """The step under way, and how much of it is done if it says."""

    def __init__(self) -> None:
        self.now: tuple[str, float | None] = ("starting", None)

    def step(self, name: str) -> Progress:
        def advance(fraction: float) -> None:
            self.now = name, fraction

        self.now = name, None
        return advance


@contextmanager
def metered(is_shown: bool) -> Iterator[Meter]:
    """A thread draws, so that the seconds go on through a step that reports nothing."""
    meter, ended = Meter(), threading.Event()
    drawer = threading.Thread(target=_draw, args=(meter, ended), daemon=True)
    if is_shown:
        drawer.start()
    try:
        yield meter
    finally:
        ended.set()
        if is_shown:
            drawer.join()


def _draw(meter: Meter, ended: threading.Event) -> None:
    """One line that is rewritten and then erased or, in a log, a new line now and then."""
    stream, started, width = sys.stderr, time.monotonic(), 0
    rewrites = stream.isatty() or "ipykernel" in sys.modules
    while not ended.wait(SECONDS_BETWEEN_BARS if rewrites else SECONDS_BETWEEN_LINES):
        if (seconds := time.monotonic() - started) >= QUIET_SECONDS:
            line = f"{progress_bar(*meter.now)} ({seconds:.0f} s)"
            width = max(width, len(line))
            print(f"\r{line:<{width}}" if rewrites else f"{line}\n", end="", file=stream, flush=True)
    if width and rewrites:
        print(f"\r{'':<{width}}\r", end="", file=stream, flush=True)
