"""Progress on standard error: a line for each event and, in a terminal, a live bar for the step under way."""

import logging
import shutil
import sys
import threading

from recommender.wording import progress_bar

from .output import note

ERASE_LINE = "\r\x1b[K"
_screen = threading.Lock()


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not (getattr(record, "is_progress", False) and sys.stderr.isatty()):  # there, the bar says it
            with _screen:
                _draw("")
                note(record.getMessage())


_console = _Console()


def show_library_log() -> None:
    log = logging.getLogger("recommender")
    log.setLevel(logging.INFO)
    log.addHandler(_console)


def show_bar(name: str, fraction: float | None = None) -> None:
    """Show the step under way, until the next line or bar takes its place."""
    with _screen:
        _draw(progress_bar(name, fraction))


def clear_bar() -> None:
    with _screen:
        _draw("")


def _draw(line: str) -> None:
    if sys.stderr.isatty():
        print(ERASE_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
