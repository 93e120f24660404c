"""A folder for fetched rows, which must not outlive the process."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SWEEP = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def cleared_afterwards(folder: Path) -> Iterator[Path]:
    """Another process removes the folder when its pipe closes, and so even if this one is killed."""
    command = [sys.executable, "-I", "-S", "-c", _SWEEP, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
